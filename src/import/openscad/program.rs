//! Runs the user's `openscad`.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};
use std::{env, fs};

use sha2::{Digest, Sha256};

use crate::console::Printable;
use crate::import::data_format::{MeshFormat, Reason};
use crate::import::loader::{MAX_FILE_BYTES, read_file};
use crate::import::mesh;
use crate::scene::assets::Mesh;
use crate::shared::shared;

pub(super) const MAX_CSG_BYTES: usize = 256 << 20;
/// The most lines of OpenSCAD's that are passed on from one run.
const MAX_MESSAGES: usize = 100;
/// So many meshes are kept for later values of a design's variables.
const KEPT_MESHES: usize = 1024;
/// Where it is looked for, unless `ISOLUME_OPENSCAD` names it.
const PLACES: [&str; 3] = [
    "openscad",
    "/Applications/OpenSCAD.app/Contents/MacOS/OpenSCAD",
    r"C:\Program Files\OpenSCAD\openscad.com",
];
pub(super) const MISSING: &str = "OpenSCAD is needed for that, and is not installed: install the package `openscad`, or get it \
    from openscad.org; ISOLUME_OPENSCAD can name its program";

pub(super) struct Flattened {
    pub csg: Result<String, Reason>,
    /// The other files that the design uses.
    pub files: Vec<PathBuf>,
    pub warnings: Vec<String>,
    pub echoes: Vec<String>,
}

impl Flattened {
    pub fn of(csg: Result<String, Reason>) -> Self {
        Self { csg, files: Vec::new(), warnings: Vec::new(), echoes: Vec::new() }
    }
}

/// What a run has written, if anything, and said.
struct Outcome {
    output: Option<Vec<u8>>,
    /// The files that it has read, as a rule for `make`.
    rule: String,
    log: String,
}

pub(super) fn folder_of(design: &Path) -> &Path {
    design.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// It runs in the design's folder, so that paths in its output start from there. Any `text` stands for the
/// design's own.
fn run(
    design: &Path,
    text: Option<&str>,
    output: &str,
    limit: usize,
    arguments: &[&str],
) -> Result<Outcome, Reason> {
    let failed = |error: std::io::Error| format!("cannot run OpenSCAD: {error}");
    let scratch = tempfile::tempdir().map_err(failed)?;
    let [input, output, rule] = ["input", output, "rule"].map(|name| scratch.path().join(name));
    fs::write(&input, text.unwrap_or_default()).map_err(failed)?;
    let name = design.file_name().unwrap_or_default();
    let named = env::var_os("ISOLUME_OPENSCAD");
    let named = named.map(|own| {
        std::path::absolute(&own).ok().filter(|path| path.exists()).map_or(own, OsString::from)
    });
    for program in named.map_or(PLACES.map(OsString::from).into(), |own| vec![own]) {
        let mut command = Command::new(program);
        command.arg("-o").arg(&output).arg("-d").arg(&rule).args(arguments);
        command.arg(if text.is_some() { PathBuf::from("-") } else { Path::new(".").join(name) });
        let ended = match command
            .current_dir(folder_of(design))
            .stdin(fs::File::open(&input).map_err(failed)?)
            .output()
        {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            ended => ended.map_err(failed)?,
        };
        let output = match read_file(&output, limit) {
            Err(error) if error.kind() == ErrorKind::FileTooLarge => {
                return Err(format!("OpenSCAD makes more than {} MiB of it", limit >> 20));
            }
            output => output.ok().filter(|_| ended.status.success()),
        };
        let log = String::from_utf8_lossy(&[ended.stderr, ended.stdout].concat())
            .replace("<stdin>", &name.to_string_lossy());
        let log = if log.trim().is_empty() && output.is_none() {
            format!("OpenSCAD has ended with {}", ended.status)
        } else {
            log
        };
        return Ok(Outcome { output, rule: fs::read_to_string(rule).unwrap_or_default(), log });
    }
    Err(MISSING.to_owned())
}

impl Outcome {
    fn lines(&self) -> impl Iterator<Item = &str> {
        self.log.lines().filter(|line| !line.trim().is_empty())
    }

    fn warnings(&self) -> Vec<String> {
        let warnings = self.lines().filter_map(|line| {
            ["WARNING: ", "DEPRECATED: "].iter().find_map(|lead| line.strip_prefix(lead))
        });
        warnings.take(MAX_MESSAGES).map(|line| line.printable()).collect()
    }

    fn failure(&self) -> Reason {
        self.lines()
            .filter(|line| !line.starts_with("ECHO"))
            .take(MAX_MESSAGES)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

/// Any `text` stands for the design's own, and `time` is `$t`.
pub(super) fn flatten(design: &Path, text: Option<&str>, time: f64) -> Flattened {
    // With `$preview` left alone, a design would give what it shows in OpenSCAD's preview.
    let arguments = ["-D", "$preview=false", "-D", &format!("$t={time}")];
    let arguments = if time == 0.0 { &arguments[..2] } else { &arguments };
    let outcome = match run(design, text, "design.csg", MAX_CSG_BYTES, arguments) {
        Ok(outcome) => outcome,
        Err(reason) => return Flattened::of(Err(reason)),
    };
    let echoes = outcome.lines().filter(|line| line.starts_with("ECHO")).take(MAX_MESSAGES);
    let used = outcome
        .rule
        .lines()
        .skip(1)
        .map(|line| line.trim().trim_end_matches(" \\").replace("\\ ", " "));
    // After a mistake there is no rule, but the message names the file that has it.
    let blamed = outcome.lines().filter_map(|line| {
        Some(
            line.rsplit_once(" in file ")?.1.rsplit_once(", line ")?.0.trim_matches('"').to_owned(),
        )
    });
    let mut files: Vec<_> = used.chain(blamed).map(|name| folder_of(design).join(name)).collect();
    files.retain(|file| file.canonicalize().ok() != design.canonicalize().ok() && !file.is_dir());
    files.sort();
    files.dedup();
    let output =
        outcome.output.as_ref().filter(|_| !outcome.lines().any(|line| line.starts_with("ERROR")));
    let csg = output
        .map(|bytes| String::from_utf8_lossy(bytes).into_owned())
        .ok_or_else(|| outcome.failure());
    Flattened {
        csg,
        files,
        warnings: outcome.warnings(),
        echoes: echoes.map(str::to_owned).collect(),
    }
}

/// What OpenSCAD makes of a piece of code.
pub(super) struct Meshed {
    /// `None` if that is empty.
    pub mesh: Option<Arc<Mesh>>,
    pub warnings: Vec<String>,
}

/// Asks OpenSCAD for meshes, each only once.
pub(super) struct Mesher {
    pub folder: PathBuf,
    /// The `use` of each font that the design brings.
    preamble: String,
    /// The digest of all the files that code may name.
    files: [u8; 32],
    kept: Mutex<HashMap<[u8; 32], Arc<Meshed>>>,
}

impl Mesher {
    pub fn new(design: &Path, files: &[PathBuf], digest: [u8; 32]) -> Self {
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or(path.to_owned());
        let is_font = |file: &&PathBuf| {
            file.extension()
                .is_some_and(|own| ["ttf", "otf"].iter().any(|it| own.eq_ignore_ascii_case(it)))
        };
        let fonts = files.iter().filter(is_font).map(|file| absolute(file).display().to_string());
        let preamble = fonts
            .filter(|name| !name.contains(['>', '\n']))
            .map(|name| format!("use <{name}>\n"))
            .collect();
        Self {
            folder: absolute(folder_of(design)),
            preamble,
            files: digest,
            kept: Mutex::default(),
        }
    }

    pub fn mesh(&self, code: &str) -> Result<Arc<Meshed>, Reason> {
        let digest = Sha256::new().chain_update(self.files).chain_update(code).finalize().into();
        let meshed = shared(digest, || {
            let failed =
                |error: std::io::Error| format!("cannot write a file for OpenSCAD: {error}");
            let scratch = tempfile::tempdir().map_err(failed)?;
            let part = scratch.path().join("part.scad");
            fs::write(&part, self.preamble.clone() + code).map_err(failed)?;
            let mut outcome = run(&part, None, "part.stl", MAX_FILE_BYTES, &[])?;
            let mesh = match outcome.output.take() {
                Some(bytes) => mesh::read(MeshFormat::Stl, bytes).ok().map(Arc::new),
                None if outcome.log.contains("top level object is empty") => None,
                None => return Err(outcome.failure()),
            };
            // CGAL may fail on one child, and OpenSCAD then goes on without it.
            let errors = outcome
                .lines()
                .filter(|line| line.starts_with("ERROR"))
                .map(|line| line.printable());
            Ok(Meshed {
                mesh,
                warnings: errors.take(MAX_MESSAGES).chain(outcome.warnings()).collect(),
            })
        })?;
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        if kept.len() >= KEPT_MESHES {
            kept.clear();
        }
        kept.insert(digest, meshed.clone());
        Ok(meshed)
    }
}
