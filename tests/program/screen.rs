//! A real window, driven by `xdotool`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use image::{Rgb, RgbImage};

use crate::test_dir::TestDir;

/// Long enough for a busy CPU device to compile.
const TIMEOUT: Duration = Duration::from_secs(120);

/// Whether `holds` comes true before patience runs out.
pub fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !holds() {
        if start.elapsed() > TIMEOUT {
            return false;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    true
}

/// A child process that is killed on drop.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Screen {
    pub display: String,
    _server: Option<Process>,
}

impl Screen {
    /// An X server of the test's own.
    pub fn start() -> Self {
        let mut server = Command::new("Xvfb")
            .args([
                "-displayfd",
                "1",
                "-screen",
                "0",
                "1024x768x24",
                "-nolisten",
                "tcp",
                "-noreset",
            ])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map(Process)
            .expect("install xvfb; scripts/test does");
        let number = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next();
        Self { display: format!(":{}", number.unwrap().unwrap()), _server: Some(server) }
    }

    pub fn of_user() -> Self {
        Self { display: std::env::var("DISPLAY").expect("an X display"), _server: None }
    }

    pub fn tool(&self, program: &str, arguments: &str) -> Vec<u8> {
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).env("DISPLAY", &self.display);
        command.output().expect("install the X tools; scripts/test does").stdout
    }

    pub fn xdotool(&self, arguments: &str) -> String {
        String::from_utf8(self.tool("xdotool", arguments)).unwrap().trim().to_owned()
    }
}

pub struct Window<'a> {
    viewer: Process,
    screen: &'a Screen,
    dir: &'a TestDir,
    pub id: String,
}

impl<'a> Window<'a> {
    pub fn open(screen: &'a Screen, dir: &'a TestDir, command: &mut Command) -> Self {
        Self::open_titled(screen, dir, command, "samples.*isolume$")
    }

    pub fn open_titled(
        screen: &'a Screen,
        dir: &'a TestDir,
        command: &mut Command,
        title: &str,
    ) -> Self {
        command.env("DISPLAY", &screen.display).stderr(File::create(dir.path("stderr")).unwrap());
        let viewer = Process(command.spawn().unwrap());
        let mut window = Self { viewer, screen, dir, id: String::new() };
        // The user's display may show another viewer.
        let own =
            format!("search --all --onlyvisible --pid {} --name {title}", window.viewer.0.id());
        let search = || screen.xdotool(&own);
        window.await_that("the window has that title", |_| !search().is_empty());
        window.id = search();
        window.input(&format!("windowfocus --sync {}", window.id));
        window
    }

    /// Runs `xdotool`, with `@` standing for the window.
    pub fn input(&self, actions: &str) {
        self.screen.xdotool(&actions.replace('@', &self.id));
    }

    /// Clicks with the pauses of a hand, in which the panel sees each step.
    pub fn click(&self, [x, y]: [u32; 2]) {
        self.input(&format!("mousemove --window @ {x} {y} sleep 0.2 click 1 sleep 0.4"));
    }

    #[track_caller]
    pub fn await_words(&mut self, words: &str) {
        self.await_that(words, |window| window.stderr().contains(words));
    }

    pub fn title(&self) -> String {
        self.screen.xdotool(&format!("getwindowname {}", self.id))
    }

    pub fn stderr(&self) -> String {
        fs::read_to_string(self.dir.path("stderr")).unwrap()
    }

    pub fn screenshot(&self) -> RgbImage {
        let dump = self.screen.tool("xwd", &format!("-silent -id {}", self.id));
        let header = |word: usize| u32::from_be_bytes(dump[4 * word..][..4].try_into().unwrap());
        let (width, height, pixel_bytes, row_bytes) =
            (header(4), header(5), header(11) / 8, header(12));
        let pixels = &dump[dump.len() - (height * row_bytes) as usize..];
        RgbImage::from_fn(width, height, |x, y| {
            let at = (y * row_bytes + x * pixel_bytes) as usize;
            Rgb([pixels[at + 2], pixels[at + 1], pixels[at]])
        })
    }

    #[track_caller]
    pub fn await_that(&mut self, what: &str, mut holds: impl FnMut(&Self) -> bool) {
        let mut is_true = false;
        eventually(|| {
            is_true = holds(self);
            is_true || self.viewer.0.try_wait().unwrap().is_some()
        });
        assert!(is_true, "never: {what}\n{}", self.stderr());
    }

    /// The processor time that the viewer has used, in clock ticks.
    pub fn ticks(&self) -> u64 {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.viewer.0.id())).unwrap();
        stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    }

    #[track_caller]
    pub fn await_rest(&mut self) {
        self.await_that("it uses under 1% of a core", |window| {
            let before = window.ticks();
            std::thread::sleep(Duration::from_secs(2));
            window.ticks() - before < 2
        });
    }

    /// Quits, discards any changes, and expects a clean end.
    pub fn quit(self) {
        self.input("key ctrl+q key ctrl+d");
        self.await_end();
    }

    pub fn await_end(mut self) {
        assert!(eventually(|| self.viewer.0.try_wait().unwrap().is_some()), "{}", self.stderr());
        assert!(self.viewer.0.wait().unwrap().success(), "{}", self.stderr());
    }
}
