//! Compiled programs on disk.
//!
//! An entry is a checksum, then the driver's binary. Drivers crash on damaged binaries, so one
//! that fails its checksum is never shown to them.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::Device;

/// Beyond this many entries the oldest are deleted.
pub(super) const MAX_ENTRIES: usize = 256;

/// Everything that a binary depends on, as a file name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key(String);

impl Key {
    pub fn new(source: &str, options: &str, device: &Device) -> Self {
        let parts = [source, options, &device.name, &device.driver, &device.platform_version];
        Self(Sha256::digest(parts.join("\0")).iter().map(|byte| format!("{byte:02x}")).collect())
    }

    fn checksum(&self, binary: &[u8]) -> [u8; 32] {
        Sha256::new().chain_update(&self.0).chain_update(binary).finalize().into()
    }
}

#[derive(Debug)]
pub(super) struct Cache {
    pub folder: PathBuf,
}

impl Cache {
    pub fn of_user() -> Option<Self> {
        Some(Self { folder: dirs::cache_dir()?.join("isolume").join("programs") })
    }

    pub fn load(&self, key: &Key) -> Option<Vec<u8>> {
        let entry = fs::read(self.folder.join(&key.0)).ok()?;
        let (checksum, binary) = entry.split_first_chunk()?;
        (*checksum == key.checksum(binary)).then(|| binary.to_vec())
    }

    pub fn store(&self, key: &Key, binary: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut entry = tempfile::NamedTempFile::new_in(&self.folder)?;
        entry.write_all(&key.checksum(binary))?;
        entry.write_all(binary)?;
        entry.persist(self.folder.join(&key.0))?;
        self.evict()
    }

    fn evict(&self) -> io::Result<()> {
        let mut entries: Vec<_> = fs::read_dir(&self.folder)?
            .flatten()
            .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
            .collect();
        entries.sort_unstable();
        entries.iter().rev().skip(MAX_ENTRIES).try_for_each(|(_, path)| fs::remove_file(path))
    }
}
