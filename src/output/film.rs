//! MP4, by way of the `ffmpeg` program.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use tempfile::NamedTempFile;

use super::{cannot_write, failure, temporary_in};
use crate::error::Result;

/// Players take what has no tags for another colour space.
const COLORS: &str = "-vf scale=out_color_matrix=bt709,format=yuv420p -colorspace bt709 \
    -color_primaries bt709 -color_trc iec61966-2-1";

/// A film that is being encoded. Dropping it abandons it.
pub(crate) struct Film {
    encoder: Child,
    feeder: Option<(Sender<PathBuf>, JoinHandle<io::Result<()>>)>,
    log: File,
    temporary: Option<NamedTempFile>,
    path: PathBuf,
}

impl Film {
    /// It is written in `scratch` until it is whole.
    pub fn start(path: &Path, scratch: &Path, fps: f64, note: &str) -> Result<Self> {
        Self::spawn(path, scratch, fps, note).map_err(|error| match error.kind() {
            ErrorKind::NotFound => cannot_write(
                path,
                "ffmpeg is missing; install it, or write frames with -o out/####.png",
            ),
            _ => failure(path, &error),
        })
    }

    fn spawn(path: &Path, scratch: &Path, fps: f64, note: &str) -> io::Result<Self> {
        let (temporary, log) = (temporary_in(scratch)?, tempfile::tempfile_in(scratch)?);
        // Without the prefix, a name with a colon would be a protocol.
        let mut target = OsString::from("file:");
        target.push(temporary.path());
        let mut encoder = Command::new("ffmpeg")
            .args(
                format!("-v error -y -f image2pipe -c:v png -framerate {fps} -i - {COLORS}")
                    .split_whitespace(),
            )
            .args([
                "-crf",
                "16",
                "-movflags",
                "+faststart",
                "-metadata",
                &format!("comment={note}"),
            ])
            .args(["-f".into(), "mp4".into(), target])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(log.try_clone()?)
            .spawn()?;
        let (mut input, (frames, inbox)) = (encoder.stdin.take().expect("it is piped"), channel());
        let feed = move || {
            inbox
                .into_iter()
                .try_for_each(|frame| io::copy(&mut File::open(frame)?, &mut input).map(drop))
        };
        let feeder = Some((frames, std::thread::Builder::new().spawn(feed)?));
        Ok(Self { encoder, feeder, log, temporary: Some(temporary), path: path.to_owned() })
    }

    /// Queues a PNG as the next frame. If the encoder has ended, [`Self::finish`] says why.
    pub fn add(&self, frame: PathBuf) {
        let _ = self.feeder.as_ref().map(|(frames, _)| frames.send(frame));
    }

    pub fn finish(mut self) -> Result<()> {
        self.end().map_err(|error| failure(&self.path, &error))
    }

    fn end(&mut self) -> io::Result<()> {
        let (frames, feeder) = self.feeder.take().expect("a film ends once");
        drop(frames);
        let fed = feeder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let (status, mut log) = (self.encoder.wait()?, Vec::new());
        self.log.rewind().and_then(|()| self.log.read_to_end(&mut log))?;
        // It passes over a damaged frame with a message, and still succeeds.
        if !status.success() || !log.is_empty() {
            return Err(io::Error::other(format!(
                "ffmpeg says: {}",
                String::from_utf8_lossy(&log).trim()
            )));
        }
        fed?;
        let file = self.temporary.take().expect("a film ends once");
        file.as_file().sync_all()?;
        Ok(file.persist(&self.path).map(drop)?)
    }
}

impl Drop for Film {
    fn drop(&mut self) {
        // It has ended already, unless the film is abandoned.
        let _ = self.encoder.kill().and_then(|()| self.encoder.wait());
    }
}
