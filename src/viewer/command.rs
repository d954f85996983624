//! All that a person can ask for, by mouse, key or panel.

use std::path::{Path, PathBuf};

use crate::import::builtin::Builtin;
use crate::math::{Vec2, Vec3};
use crate::render::{Pass, Shading};
use crate::scene::Scene;
use crate::scene::edits::{Field, Track, Value};
use crate::scene::graph::{Lens, Section};

/// Places and drags are in heights of the picture, rightwards and downwards. A place is measured
/// from the middle.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Command {
    Move(Move),
    ResetCamera,
    /// `None` goes back to the file's value.
    SetParam(String, Option<f64>),
    /// Sets a value of a material or a light. `None` goes back to the file's.
    SetValue(Field, Option<Value>),
    /// Keys what the camera or the slider now is, at the present time.
    AddKey(Track),
    /// Moves the key at this place in its track to this time.
    MoveKey(Track, usize, f64),
    DeleteKey(Track, usize),
    /// Deletes every key at the present time.
    DeleteKeys,
    /// Chooses the picture's aspect; `None` is the window's.
    SetFrame(Option<f64>),
    SetTime(f64),
    StepTime(f64),
    SetLength(f64),
    TogglePlay,
    SetShading(Shading),
    SetPass(Pass),
    NextPass,
    SetSamples(u32),
    /// Sets the parts of the lens that are given.
    SetLens(Lens),
    StepExposure(f64),
    ToggleOrthographic,
    Inspect(Vec2),
    FocusOnPick,
    ToggleRuler,
    ToggleSection,
    SetSection(Section),
    TogglePanel,
    ToggleDialog(Dialog),
    Dismiss,
    /// Lets an effect go on that has been held up by unsaved changes.
    Discard,
    Run(Effect),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Move {
    /// Takes hold of what is there, for the drags that follow.
    Grab(Vec2),
    Orbit(Vec2),
    Pan(Vec2),
    Wheel {
        place: Vec2,
        notches: f64,
    },
    /// `Turn` and `Zoom` move the camera about its target.
    Turn(Vec2),
    Zoom(f64),
    Centre(Vec2),
    FrameAll,
    /// Looks at the target from the side that this unit vector points to.
    LookFrom(Vec3),
    SetFov(f64),
    Undo,
    Redo,
    ToggleFlight,
    /// Flies rightwards, upwards and forwards, at this many times the flight's speed.
    Steer(Vec3),
}

/// What reaches beyond the view.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Effect {
    Open(Source),
    Save,
    CopyCommand,
    Screenshot,
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dialog {
    Keys,
    Gallery,
    Open,
}

/// Where a scene comes from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Source {
    File(PathBuf),
    Builtin(Builtin),
    /// A stream, which can be read only once. `-` is standard input.
    Stream(PathBuf),
}

impl Source {
    /// A built-in scene's is the one in the project.
    pub fn path(&self) -> PathBuf {
        match self {
            Self::File(path) | Self::Stream(path) => path.clone(),
            Self::Builtin(builtin) => Path::new("scenes").join(builtin.name).with_extension("kdl"),
        }
    }

    /// Where the Open dialog starts. It is empty for the current folder.
    pub fn folder(&self) -> PathBuf {
        let Self::File(path) = self else { return PathBuf::new() };
        path.parent().map(Path::to_owned).unwrap_or_default()
    }

    pub fn name(&self) -> String {
        match self {
            Self::Stream(_) => "stdin".to_owned(),
            _ => self.path().file_name().unwrap_or_default().to_string_lossy().into_owned(),
        }
    }

    /// What the files that are made from it are named after.
    pub fn stem(&self) -> String {
        Path::new(&self.name()).file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }
}

impl Command {
    /// The place in the picture that the command must pick at, if any.
    pub fn place(&self) -> Option<Vec2> {
        match *self {
            Self::Inspect(place)
            | Self::Move(Move::Grab(place) | Move::Centre(place) | Move::Wheel { place, .. }) => {
                Some(place)
            }
            _ => None,
        }
    }
}

impl Effect {
    pub fn leaves_scene(&self) -> bool {
        match self {
            Self::Open(source) => Scene::is_named_like_one(&source.path()),
            other => *other == Self::Quit,
        }
    }
}

impl From<Move> for Command {
    fn from(movement: Move) -> Self {
        Self::Move(movement)
    }
}

impl From<Effect> for Command {
    fn from(effect: Effect) -> Self {
        Self::Run(effect)
    }
}
