//! What the examples have in common: flags, a window, a link, and the self-check's verdict.

#![allow(dead_code, reason = "no example uses all of it")]

pub mod draw;

use std::time::Instant;

use clap::Parser;
use isolume::Error;
use isolume::interop::{Link, LinkOptions, Route, Window};

const CHECKED_FRAMES: u32 = 20;

#[derive(Parser)]
struct Flags {
    /// Check each of a few frames, and end; the exit code is 0 if all were right
    #[arg(long)]
    check: bool,
    /// A number or part of a name from `isolume devices` [default: the best GPU]
    #[arg(long)]
    device: Option<String>,
    /// shared, external or copy [default: the best that works]
    #[arg(long)]
    route: Option<Route>,
}

pub struct Demo {
    pub link: Link,
    pub window: Window,
    pub is_checking: bool,
    /// The first is 1.
    pub frame: u32,
    start: Instant,
}

impl Demo {
    pub fn open(title: &str) -> Result<Self, Error> {
        let flags = Flags::parse();
        let window = Window::open(title, [600, 450])?;
        let mut options = LinkOptions::default();
        (options.device, options.route) = (flags.device, flags.route);
        let link = Link::open(window.gl(), &options)?;
        Ok(Self { link, window, is_checking: flags.check, frame: 0, start: Instant::now() })
    }

    /// Shows the last frame, and says whether to make another.
    pub fn next_frame(&mut self) -> Result<bool, Error> {
        if self.frame > 0 {
            self.window.swap()?;
        }
        self.frame += 1;
        Ok(self.window.next_frame()? && !(self.is_checking && self.frame > CHECKED_FRAMES))
    }

    /// In seconds. A check's frames are the same on every run.
    pub fn time(&self) -> f32 {
        if self.is_checking { self.frame as f32 / 10.0 } else { self.start.elapsed().as_secs_f32() }
    }

    /// Says what a check has shown, given the route that its objects took.
    pub fn conclude(&self, route: Route) {
        if self.is_checking {
            let (device, renderer) = (self.link.device_name(), self.window.gl().renderer());
            println!(
                "{} frames were right, by `{route}` from {device} to {renderer}",
                self.frame - 1
            );
        }
    }
}
