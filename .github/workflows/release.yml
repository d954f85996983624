name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # An old system, so that the program runs with an old C library.
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu, ending: tar.gz }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, ending: zip }
          - { os: macos-latest, target: aarch64-apple-darwin, ending: tar.gz }
          - { os: macos-latest, target: x86_64-apple-darwin, ending: tar.gz }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      NAME: isolume-${{ matrix.target }}
      ENDING: ${{ matrix.ending }}
      # With this, Windows users need no Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v4
      - run: rustup target add "$TARGET"
      - run: cargo install --locked --path . --target "$TARGET" --root installed
      - name: Pack the program with its examples and manual
        run: |
          mkdir "$NAME"
          cp -r installed/bin/* scenes docs screenshots README.md CHANGELOG.md LICENSE-* "$NAME"
          if [[ $ENDING == zip ]]; then 7z a "$NAME.zip" "$NAME"; else tar czf "$NAME.tar.gz" "$NAME"; fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.NAME }}
          path: ${{ env.NAME }}.${{ matrix.ending }}

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --title "$GITHUB_REF_NAME" isolume-*
        env:
          GH_TOKEN: ${{ github.token }}
