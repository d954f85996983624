//! Each way in which editors save.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::scene::Bindings;
use crate::viewer::watch::Watch;
use crate::viewer::worker::Waker;

/// Longer than a file is left to settle, and shorter than a mistake is forgiven.
const MID_SAVE: Duration = Duration::from_millis(60);

struct Editor {
    folder: tempfile::TempDir,
    watch: Watch,
}

fn version(number: u32) -> String {
    format!("param version {number}\nsphere 1")
}

impl Editor {
    fn open(prepare: impl FnOnce(&dyn Fn(&str) -> PathBuf)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        prepare(&|name| folder.path().join(name));
        let watch = Watch::start(&folder.path().join("scene.kdl"), &Waker::default()).unwrap();
        Self { folder, watch }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The version that is read next, or else the error.
    fn next(&self) -> Result<u32, String> {
        let start = Instant::now();
        while start.elapsed() < Duration::from_secs(30) {
            if let Some(reload) = self.watch.take() {
                let scene = reload.scene.map_err(|error| error.to_string())?;
                return Ok(scene.sliders(&Bindings::default()).params[0].own as u32);
            }
            sleep(Duration::from_millis(1));
        }
        panic!("nothing was read");
    }
}

#[test]
fn a_save_is_one_reading_and_no_error_whatever_steps_it_takes() {
    let editor = Editor::open(|path| fs::write(path("scene.kdl"), version(0)).unwrap());
    let path = editor.path("scene.kdl");
    assert_eq!(editor.next(), Ok(0));

    fs::write(editor.path("scene.kdl~"), version(1)).unwrap();
    fs::rename(editor.path("scene.kdl~"), &path).unwrap();
    assert_eq!(editor.next(), Ok(1));

    let mut truncated = File::create(&path).unwrap();
    sleep(MID_SAVE);
    truncated.write_all(version(2).as_bytes()).unwrap();
    assert_eq!(editor.next(), Ok(2));

    fs::remove_file(&path).unwrap();
    sleep(MID_SAVE);
    fs::write(&path, version(3)).unwrap();
    assert_eq!(editor.next(), Ok(3));

    // An autosave that changes nothing does not restart the picture.
    fs::write(&path, version(3)).unwrap();
    sleep(2 * MID_SAVE);
    fs::write(&path, version(4)).unwrap();
    assert_eq!(editor.next(), Ok(4));
}

#[test]
fn saves_that_never_pause_are_still_read_and_so_are_their_mistakes() {
    for (text, is_good) in [(version(1), true), ("spere 1".to_owned(), false)] {
        let editor = Editor::open(|path| fs::write(path("scene.kdl"), version(0)).unwrap());
        assert_eq!(editor.next(), Ok(0));
        let reload = (0..5000).find_map(|_| {
            fs::write(editor.path("draft"), &text).unwrap();
            fs::rename(editor.path("draft"), editor.path("scene.kdl")).unwrap();
            sleep(Duration::from_millis(5));
            editor.watch.take()
        });
        assert_eq!(reload.unwrap().scene.is_ok(), is_good);
    }
}

#[test]
fn an_included_file_is_followed_before_its_folder_exists_and_after_that_is_replaced() {
    let editor =
        Editor::open(|path| fs::write(path("scene.kdl"), "include \"a/b/part.kdl\"").unwrap());
    assert!(editor.next().unwrap_err().contains("part.kdl"));
    for number in 1..3 {
        fs::create_dir_all(editor.path("a/b")).unwrap();
        fs::write(editor.path("a/b/part.kdl"), version(number)).unwrap();
        assert_eq!(editor.next(), Ok(number));
        fs::write(editor.path("a/b/part.kdl"), "spere 1").unwrap();
        assert!(editor.next().unwrap_err().contains("1 │ spere 1"));
        fs::remove_dir_all(editor.path("a")).unwrap();
        assert!(editor.next().unwrap_err().contains("scene.kdl:1"));
    }
}

#[test]
fn a_link_is_followed_to_its_target_even_while_that_is_gone() {
    let editor = Editor::open(|path| {
        fs::create_dir(path("elsewhere")).unwrap();
        fs::write(path("elsewhere/real.kdl"), version(0)).unwrap();
        symlink("elsewhere/real.kdl", path("scene.kdl")).unwrap();
    });
    assert_eq!(editor.next(), Ok(0));
    fs::remove_file(editor.path("elsewhere/real.kdl")).unwrap();
    assert!(editor.next().is_err());
    fs::write(editor.path("elsewhere/real.kdl"), version(1)).unwrap();
    assert_eq!(editor.next(), Ok(1));
}

#[test]
fn a_link_to_a_folder_is_followed_when_it_is_pointed_elsewhere() {
    let editor = Editor::open(|path| {
        for number in 1..3 {
            fs::create_dir(path(&format!("v{number}"))).unwrap();
            fs::write(path(&format!("v{number}/part.kdl")), version(number)).unwrap();
        }
        symlink("v1", path("parts")).unwrap();
        fs::write(path("scene.kdl"), "include \"parts/part.kdl\"").unwrap();
    });
    assert_eq!(editor.next(), Ok(1));
    symlink("v2", editor.path("next")).unwrap();
    fs::rename(editor.path("next"), editor.path("parts")).unwrap();
    assert_eq!(editor.next(), Ok(2));
    fs::write(editor.path("v2/part.kdl"), version(3)).unwrap();
    assert_eq!(editor.next(), Ok(3));
}
