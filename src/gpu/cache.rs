//! What is slow to make, on disk: compiled programs and baked meshes.
//!
//! An entry is a checksum, then its bytes. Drivers crash on damaged binaries, and kernels on damaged
//! indices, so one that fails its checksum is never handed out.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use rayon::prelude::*;
use sha2::{Digest, Sha256};

/// Beyond either of these limits in one folder, the oldest entries are deleted.
const MAX_ENTRIES: usize = 256;
const MAX_BYTES: u64 = 2 << 30;
/// A checksum is taken over pieces of this size, so that all cores share a large mesh.
const PIECE_BYTES: usize = 1 << 20;

/// Everything that an entry depends on, as a file name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key(String);

impl Key {
    pub fn new<const COUNT: usize>(parts: [&[u8]; COUNT]) -> Self {
        Self(Sha256::digest(parts.join(&0)).iter().map(|byte| format!("{byte:02x}")).collect())
    }

    fn checksum(&self, bytes: &[u8]) -> [u8; 32] {
        let pieces: Vec<[u8; 32]> =
            bytes.par_chunks(PIECE_BYTES).map(|piece| Sha256::digest(piece).into()).collect();
        Sha256::new().chain_update(&self.0).chain_update(pieces.as_flattened()).finalize().into()
    }
}

#[derive(Debug)]
pub(crate) struct Cache {
    pub folder: PathBuf,
}

impl Cache {
    pub fn of_user(name: &str) -> Option<Self> {
        Some(Self { folder: dirs::cache_dir()?.join("isolume").join(name) })
    }

    pub fn has(&self, key: &Key) -> bool {
        self.folder.join(&key.0).exists()
    }

    pub fn load(&self, key: &Key) -> Option<Vec<u8>> {
        let mut entry = fs::read(self.folder.join(&key.0)).ok()?;
        let (checksum, bytes) = entry.split_first_chunk()?;
        let is_whole = *checksum == key.checksum(bytes);
        entry.drain(..size_of_val(checksum));
        is_whole.then_some(entry)
    }

    /// A cache that cannot be written costs time and nothing else.
    pub fn store(&self, key: &Key, bytes: &[u8]) {
        let _ = self.write(key, bytes).and_then(|()| self.evict());
    }

    fn write(&self, key: &Key, bytes: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut entry = tempfile::NamedTempFile::new_in(&self.folder)?;
        entry.write_all(&key.checksum(bytes))?;
        entry.write_all(bytes)?;
        entry.persist(self.folder.join(&key.0))?;
        Ok(())
    }

    fn evict(&self) -> io::Result<()> {
        let describe = |entry: fs::DirEntry| {
            let about = entry.metadata().ok()?;
            Some((about.modified().ok()?, about.len(), entry.path()))
        };
        let mut entries: Vec<_> =
            fs::read_dir(&self.folder)?.flatten().filter_map(describe).collect();
        entries.sort_unstable();
        let mut total = 0;
        for (newer, (_, bytes, path)) in entries.iter().rev().enumerate() {
            total += bytes;
            if newer >= MAX_ENTRIES || (newer > 0 && total > MAX_BYTES) {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache() -> (tempfile::TempDir, Cache) {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().to_owned() };
        (folder, cache)
    }

    #[test]
    fn a_damaged_entry_is_never_handed_out() {
        let ((folder, cache), key) = (cache(), Key::new([]));
        cache.store(&key, b"binary");
        assert_eq!(cache.load(&key).unwrap(), b"binary");

        let path = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
        let whole = fs::read(&path).unwrap();
        let flipped = [&whole[..whole.len() - 1], b"Y"].concat();
        for damaged in [&[][..], &whole[..10], &whole[..whole.len() - 1], &flipped] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(cache.load(&key), None);
        }
    }

    #[test]
    fn the_cache_stops_growing() {
        let (folder, cache) = cache();
        let large = fs::File::create(folder.path().join("large")).unwrap();
        large.set_len(MAX_BYTES).and_then(|()| large.set_modified(std::time::UNIX_EPOCH)).unwrap();
        for number in 0..MAX_ENTRIES + 5 {
            cache.store(&Key::new([&number.to_le_bytes()]), b"binary");
            assert_eq!(fs::read_dir(&folder).unwrap().count(), MAX_ENTRIES.min(number + 1));
        }
    }
}
