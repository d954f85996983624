//! MP4, by way of the `ffmpeg` program.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use image::RgbaImage;
use tempfile::NamedTempFile;

use super::{Destination, cannot_write, encode_png, failure};
use crate::error::Result;

/// With none named, an ffmpeg that lacks this one takes MPEG-4 Part 2, which browsers do not play.
const ENCODER: &str = "libx264";
const REMEDY: &str = "or write frames with -o out/####.png";
/// Players take what has no tags for another colour space.
const COLORS: &str = "-vf scale=out_color_matrix=bt709,format=yuv420p -colorspace bt709 \
    -color_primaries bt709 -color_trc iec61966-2-1";

/// A film that is being encoded. Dropping it abandons it.
pub(crate) struct VideoEncoder {
    encoder: Child,
    feeder: Option<(Sender<PathBuf>, JoinHandle<io::Result<()>>)>,
    log: File,
    temporary: Option<NamedTempFile>,
    destination: Destination,
    path: PathBuf,
}

impl VideoEncoder {
    /// Encodes one small frame, to find what would stop a film before any time goes into it.
    pub fn check_encoder(path: &Path) -> Result<()> {
        let trial = || {
            let mut frame = Cursor::new(Vec::new());
            encode_png(&RgbaImage::new(16, 16), false, None, &mut frame)?;
            let mut encoder =
                ffmpeg(1.0).args(["-f", "null", "-"]).stderr(Stdio::piped()).spawn()?;
            // An ffmpeg that has left already says why.
            let _ = encoder.stdin.take().map(|mut input| input.write_all(frame.get_ref()));
            encoder.wait_with_output()
        };
        let reason = match trial() {
            Ok(outcome) if outcome.status.success() => return Ok(()),
            Ok(outcome) => format!(
                "ffmpeg cannot encode H.264 with {ENCODER}; install one that can, {REMEDY}. It says: {}",
                String::from_utf8_lossy(&outcome.stderr).trim()
            ),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                format!("ffmpeg is missing; install it, {REMEDY}")
            }
            Err(error) => format!("ffmpeg does not start: {error}"),
        };
        Err(cannot_write(path, &reason))
    }

    /// Starts `ffmpeg`. The video is written in `scratch` until it is whole.
    pub fn start(path: &Path, scratch: &Path, fps: f64, note: &str) -> Result<Self> {
        Self::spawn(path, scratch, fps, note).map_err(|error| failure(path, &error))
    }

    fn spawn(path: &Path, scratch: &Path, fps: f64, note: &str) -> io::Result<Self> {
        let destination = Destination::of(path, scratch)?;
        let (temporary, log) = (destination.temporary()?, tempfile::tempfile_in(scratch)?);
        // Without the prefix, a name with a colon would be a protocol.
        let mut target = OsString::from("file:");
        target.push(temporary.path());
        let mut encoder = ffmpeg(fps)
            .args(["-movflags", "+faststart", "-metadata", &format!("comment={note}")])
            .args(["-f".into(), "mp4".into(), target])
            .stderr(log.try_clone()?)
            .spawn()?;
        let (mut input, (frames, inbox)) = (encoder.stdin.take().expect("it is piped"), channel());
        let feed = move || {
            inbox
                .into_iter()
                .try_for_each(|frame| io::copy(&mut File::open(frame)?, &mut input).map(drop))
        };
        let feeder = Some((frames, std::thread::Builder::new().spawn(feed)?));
        Ok(Self {
            encoder,
            feeder,
            log,
            temporary: Some(temporary),
            destination,
            path: path.to_owned(),
        })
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
        // `ffmpeg` passes over a damaged frame with a message, and still succeeds.
        if !status.success() || !log.is_empty() {
            return Err(io::Error::other(format!(
                "ffmpeg says: {}",
                String::from_utf8_lossy(&log).trim()
            )));
        }
        fed?;
        let file = self.temporary.take().expect("a film ends once");
        file.as_file().sync_all()?;
        self.destination.replace_with(file)
    }
}

/// Encodes the PNGs on its standard input. The caller adds where to.
fn ffmpeg(fps: f64) -> Command {
    let input = format!("-v error -y -f image2pipe -c:v png -framerate {fps} -i -");
    let mut command = Command::new("ffmpeg");
    command.args(format!("{input} {COLORS} -c:v {ENCODER} -crf 16").split_whitespace());
    command.stdin(Stdio::piped()).stdout(Stdio::null());
    command
}

impl Drop for VideoEncoder {
    fn drop(&mut self) {
        // `ffmpeg` has ended already, unless the video is abandoned.
        let _ = self.encoder.kill().and_then(|()| self.encoder.wait());
    }
}
