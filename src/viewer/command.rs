//! All that a person can ask for, by mouse, key or panel.

use std::path::{Path, PathBuf};

use crate::import::builtin::Builtin;
use crate::math::{Vec2, Vec3};
use crate::render::{Pass, Shading};
use crate::scene::Scene;
use crate::scene::model::{Lens, Section};

/// Places and drags are in heights of the window, rightwards and downwards. A place is measured
/// from the middle.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Command {
    Move(Move),
    ResetCamera,
    /// `None` goes back to the file's value.
    SetParam(String, Option<f64>),
    SetTime(f64),
    StepTime(f64),
    SetLength(f64),
    TogglePlay,
    SetShading(Shading),
    SetPass(Pass),
    NextPass,
    SetSamples(u32),
    /// What it leaves out stays.
    SetLens(Lens),
    StepExposure(f64),
    ToggleOrthographic,
    Inspect(Vec2),
    FocusOnPick,
    ToggleTape,
    ToggleSection,
    SetSection(Section),
    TogglePanel,
    ToggleSheet(Sheet),
    Dismiss,
    /// Lets an errand go on that has been held up by unsaved changes.
    Discard,
    Run(Errand),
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
    /// These two go by the target.
    Turn(Vec2),
    Zoom(f64),
    Centre(Vec2),
    FrameAll,
    /// From the side that this unit vector points to.
    LookFrom(Vec3),
    SetFov(f64),
    Undo,
    Redo,
    ToggleFlight,
    /// Rightwards, upwards and forwards, at this many times the pace.
    Steer(Vec3),
}

/// What reaches beyond the view.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Errand {
    Open(Source),
    Save,
    CopyCommand,
    Screenshot,
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sheet {
    Keys,
    Gallery,
}

/// Where a scene comes from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Source {
    File(PathBuf),
    Builtin(Builtin),
    /// It can be read only once. `-` is standard input.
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
    /// Where it has to know what the picture shows.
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

impl Errand {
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

impl From<Errand> for Command {
    fn from(errand: Errand) -> Self {
        Self::Run(errand)
    }
}
