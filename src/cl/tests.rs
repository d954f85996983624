use std::fs;

use super::cache::{Cache, Key, MAX_ENTRIES};
use super::{Buffer, Device, Error};
use crate::testing::queue;

fn cache() -> (tempfile::TempDir, Cache) {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache { folder: folder.path().to_owned() };
    (folder, cache)
}

#[test]
fn the_key_covers_source_options_device_and_driver() {
    let device = Device::choose(None).unwrap();
    let key = Key::new("source", "options", &device);
    let (mut renamed, mut updated) = (device.clone(), device.clone());
    renamed.name += "!";
    updated.driver += "!";
    assert_eq!(key, Key::new("source", "options", &device));
    assert_ne!(key, Key::new("source!", "options", &device));
    assert_ne!(key, Key::new("source", "options!", &device));
    assert_ne!(key, Key::new("source", "options", &renamed));
    assert_ne!(key, Key::new("source", "options", &updated));
}

#[test]
fn a_damaged_entry_is_never_handed_out() {
    let (folder, cache) = cache();
    let key = Key::new("", "", &Device::choose(None).unwrap());
    cache.store(&key, b"binary").unwrap();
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
    let ((folder, cache), device) = (cache(), Device::choose(None).unwrap());
    for number in 0..MAX_ENTRIES + 5 {
        cache.store(&Key::new(&number.to_string(), "", &device), b"binary").unwrap();
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), MAX_ENTRIES);
}

#[test]
fn a_failed_build_carries_the_compilers_log() {
    let error = queue().context().program("kernel void k() { no_such_thing = 1; }").unwrap_err();
    assert!(matches!(&error, Error::Build { log } if log.contains("no_such_thing")), "{error}");
}

#[test]
fn a_failed_call_is_named_with_its_status() {
    let error = Buffer::<u8>::new(queue().context(), 1 << 60).unwrap_err().to_string();
    assert!(error.contains("clCreateBuffer") && error.contains("memory is short"), "{error}");
}
