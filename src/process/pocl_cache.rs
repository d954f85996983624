//! PoCL compiles through files in its cache folder, and lists no device if it cannot write there.

use std::env;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::console::{Printable, log};
use crate::output::TEMPORARY_PREFIX;

const VARIABLE: &str = "POCL_CACHE_DIR";
/// Enough for the files of the largest program.
const MIN_FREE_BYTES: u64 = 32 << 20;

/// Why PoCL cannot use its cache, if it cannot.
pub(crate) fn fault() -> Option<String> {
    let folder = folder()?;
    let error = probe(&folder).err()?;
    Some(format!("the cache {} cannot be written: {error}", folder.printable()))
}

/// Points PoCL to a temporary folder, which lasts as long as the result.
pub(super) fn replace_if_unusable() -> Option<TempDir> {
    let fault = fault()?;
    let temporary = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempdir().ok()?;
    probe(temporary.path()).ok()?;
    // SAFETY: `prepare` runs while the process has one thread, so no other reads the environment.
    unsafe { env::set_var(VARIABLE, temporary.path()) };
    log!("note: {fault}; programs are compiled afresh each time");
    Some(temporary)
}

/// Where PoCL looks. Its folder on Windows is not checked.
fn folder() -> Option<PathBuf> {
    if cfg!(windows) {
        return None;
    }
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let root = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    variable(VARIABLE).or(root.map(|root| root.join("pocl").join("kcache")))
}

/// Tries to write in the folder. It makes none, as there may be no PoCL.
fn probe(folder: &Path) -> io::Result<()> {
    let folder = std::path::absolute(folder)?;
    let nearest = folder.ancestors().find(|path| path.exists()).unwrap_or(&folder);
    // A quota shows only when something is written.
    tempfile::tempfile_in(nearest)?.write_all(&[0; 4096])?;
    match fs4::available_space(nearest) {
        Ok(free) if free < MIN_FREE_BYTES => Err(ErrorKind::StorageFull.into()),
        _ => Ok(()),
    }
}
