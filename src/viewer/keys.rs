//! What each key does, and the list of that for people.

use nalgebra::vector;
use winit::event::KeyEvent;
use winit::keyboard::{Key, PhysicalKey};

use super::command::{Command, Dialog, Effect, Move};
use crate::math::Vec3;
use crate::render::Shading;
use crate::scene::edits::Track;

/// An arrow key turns as far as a drag of this many window heights.
const KEY_DRAG: f64 = 1.0 / 36.0;
const TIME_STEP: f64 = 0.04;
const EXPOSURE_STEP: f64 = 0.25;

pub(super) const KEYS: &[(&str, &[(&str, &str)])] = &[
    (
        "Camera",
        &[
            ("drag", "orbit about the point under the pointer"),
            ("right or Shift drag", "pan"),
            ("wheel", "zoom towards it"),
            ("double click", "centre on it"),
            ("arrows, + -", "orbit and zoom by the target"),
            ("A, Home", "frame all"),
            ("X Y Z", "look along an axis; with Shift, from behind"),
            ("O", "orthographic or perspective"),
            ("R", "back to the file's camera"),
            ("F", "fly: W A S D, E up, Q down, Shift faster"),
        ],
    ),
    (
        "Scene",
        &[
            ("Space", "play or pause"),
            (", .", "step the time"),
            ("K, Delete", "key the camera now; delete the keys here"),
            ("Ctrl+Z", "undo; with Shift, redo"),
            ("1 2 3", "classic, preview or path shading"),
            ("P", "next pass"),
            ("[ ]", "exposure"),
            ("click", "inspect a shape, and open its material"),
            ("M", "measure between two clicks"),
            ("C", "cut the shapes open"),
        ],
    ),
    (
        "Keep",
        &[
            ("Ctrl+S", "save the changes to the file"),
            ("Ctrl+C", "copy the render command"),
            ("S, F12", "screenshot, as SCENE-001.png"),
        ],
    ),
    (
        "Window",
        &[
            ("Tab", "hide or show the panel"),
            ("Ctrl+O", "open a file"),
            ("G", "gallery"),
            ("?, F1", "this list"),
            ("Esc", "close a list, or leave a mode"),
            ("Ctrl+Q", "quit"),
        ],
    ),
];

/// The list of keys, for a terminal.
pub(crate) fn help() -> String {
    let group = |(title, keys): &(&str, &[(&str, &str)])| {
        keys.iter()
            .fold(format!("{title}:"), |text, (key, action)| format!("{text}\n  {key:21}{action}"))
    };
    KEYS.iter().map(group).collect::<Vec<_>>().join("\n\n")
}

/// The command of a key that has been pressed. `is_command` says whether Ctrl or ⌘ is down.
pub(super) fn command(event: &KeyEvent, is_command: bool, is_shifted: bool) -> Option<Command> {
    let side = |axis| Move::LookFrom(Vec3::ith(axis, if is_shifted { -1.0 } else { 1.0 })).into();
    let name = name(event)?;
    let repeats = match (is_command, name.as_str()) {
        (true, "z") if !is_shifted => Some(Move::Undo.into()),
        (true, "z" | "y") => Some(Move::Redo.into()),
        (true, _) => None,
        (_, "ArrowLeft") => Some(Move::Turn(vector![-KEY_DRAG, 0.0]).into()),
        (_, "ArrowRight") => Some(Move::Turn(vector![KEY_DRAG, 0.0]).into()),
        (_, "ArrowUp") => Some(Move::Turn(vector![0.0, -KEY_DRAG]).into()),
        (_, "ArrowDown") => Some(Move::Turn(vector![0.0, KEY_DRAG]).into()),
        (_, "+" | "=") => Some(Move::Zoom(1.0).into()),
        (_, "-") => Some(Move::Zoom(-1.0).into()),
        (_, ",") => Some(Command::StepTime(-TIME_STEP)),
        (_, ".") => Some(Command::StepTime(TIME_STEP)),
        (_, "[") => Some(Command::StepExposure(-EXPOSURE_STEP)),
        (_, "]") => Some(Command::StepExposure(EXPOSURE_STEP)),
        _ => None,
    };
    if repeats.is_some() || event.repeat {
        return repeats;
    }
    Some(match (is_command, name.as_str()) {
        // Q alone is for flying.
        (true, "q") => Effect::Quit.into(),
        (true, "s") => Effect::Save.into(),
        (true, "o") => Command::ToggleDialog(Dialog::Open),
        (true, "d") => Command::Discard,
        (true, "c") => Effect::CopyCommand.into(),
        (true, _) => return None,
        (_, "s" | "F12") => Effect::Screenshot.into(),
        (_, "a" | "Home") => Move::FrameAll.into(),
        (_, "x") => side(0),
        (_, "y") => side(1),
        (_, "z") => side(2),
        (_, "f") => Move::ToggleFlight.into(),
        (_, "o") => Command::ToggleOrthographic,
        (_, "r") => Command::ResetCamera,
        (_, "Space") => Command::TogglePlay,
        (_, "1") => Command::SetShading(Shading::Classic),
        (_, "2") => Command::SetShading(Shading::Preview),
        (_, "3") => Command::SetShading(Shading::Path),
        (_, "p") => Command::NextPass,
        (_, "k") => Command::AddKey(Track::Camera),
        (_, "Delete") => Command::DeleteKeys,
        (_, "m") => Command::ToggleRuler,
        (_, "c") => Command::ToggleSection,
        (_, "Tab") => Command::TogglePanel,
        (_, "g") => Command::ToggleDialog(Dialog::Gallery),
        (_, "?" | "F1") => Command::ToggleDialog(Dialog::Keys),
        (_, "Escape") => Command::Dismiss,
        _ => return None,
    })
}

/// A character in lower case, or a key's name. A letter of another alphabet counts as the Latin one
/// in its place.
fn name(event: &KeyEvent) -> Option<String> {
    match (&event.logical_key, event.physical_key) {
        (Key::Named(key), _) => Some(format!("{key:?}")),
        (Key::Character(text), _) if text.is_ascii() => Some(text.to_lowercase()),
        (_, PhysicalKey::Code(code)) => {
            Some(format!("{code:?}").strip_prefix("Key")?.to_lowercase())
        }
        _ => None,
    }
}
