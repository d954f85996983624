//! A scratch folder to run the program in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use image::RgbImage;

pub struct TestDir(tempfile::TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl TestDir {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let dir = Self(tempfile::tempdir().unwrap());
        for (name, text) in files {
            dir.write(name, text);
        }
        dir
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn picture(&self, name: &str) -> RgbImage {
        image::open(self.path(name)).unwrap().into_rgb8()
    }

    /// `isolume` with these space-separated arguments, and no display.
    pub fn command(&self, arguments: &str) -> Command {
        // The variable lets the tests run on a machine that did not build them.
        let program = std::env::var_os("ISOLUME_UNDER_TEST");
        let mut command = Command::new(program.unwrap_or(env!("CARGO_BIN_EXE_isolume").into()));
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        command
    }

    /// A shell script in which `isolume` is the program.
    pub fn shell(&self, script: &str) -> Command {
        let (program, mut shell) = (self.command("").get_program().to_owned(), Command::new("sh"));
        shell.args(["-c", &script.replace("isolume ", "\"$0\" ")]).arg(program).current_dir(self);
        shell
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn render(&self, arguments: &str) -> RgbImage {
        self.run(&format!("render {arguments} -o rendered.png")).succeeded();
        self.picture("rendered.png")
    }
}

impl AsRef<Path> for TestDir {
    fn as_ref(&self) -> &Path {
        self.0.path()
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.code, Some(0), "{self:?}");
        self
    }

    #[track_caller]
    pub fn failed_with(&self, code: i32, words: &str) {
        assert!(self.code == Some(code) && self.stderr.contains(words), "{self:?}");
        assert_eq!(self.stdout, "");
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// The share of pixels that differ by more than 16/255 in any channel.
pub fn share_that_differs(a: &RgbImage, b: &RgbImage) -> f64 {
    assert_eq!(a.dimensions(), b.dimensions());
    let differs = |(a, b): &(&[u8], &[u8])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 16);
    a.chunks(3).zip(b.chunks(3)).filter(differs).count() as f64 / a.pixels().len() as f64
}
