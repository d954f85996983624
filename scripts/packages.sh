# shellcheck shell=bash
# Installs what is missing on Debian and Ubuntu, and names it elsewhere. Sourced by the scripts.

# A linker, the OpenCL loader, and what a window needs.
RUN_PACKAGES=(gcc libc6-dev ocl-icd-libopencl1 libgl1 libegl1 libgl1-mesa-dri libglx-mesa0
    libegl-mesa0 libxkbcommon-x11-0 libx11-xcb1 libxcursor1 libxi6)

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

install_missing() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu. If something is missing, install your system's" \
            "counterparts of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    echo "Installing with apt-get: ${missing[*]}" >&2
    ((EUID == 0)) || as_root=(sudo)
    # One unreachable package source should not stop the others from being used.
    "${as_root[@]}" apt-get update -qq >&2 || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --yes --no-install-recommends "${missing[@]}" >&2
}

install_for_running() {
    if ! command -v cargo >/dev/null; then
        echo "Rust is missing: install it from https://rustup.rs" >&2
        exit 1
    fi
    install_missing "${RUN_PACKAGES[@]}"
}

# Puts Intel's OpenCL runtime for x86 CPUs in the folder $1, with an intel.icd that names it.
install_intel_runtime() {
    [[ -f $1/intel.icd ]] && return
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check --no-cache-dir \
        intel-opencl-rt==2026.2.1 intel-cmplr-lib-rt==2026.2.1
    echo "$1/lib/libintelocl.so" >"$1/intel.icd"
}
