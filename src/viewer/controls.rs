//! From mouse and keyboard events to what the user wants.

use nalgebra::{Vector2, vector};
use winit::event::{ElementState, KeyEvent, MouseButton, MouseScrollDelta, WindowEvent};
use winit::keyboard::{Key, NamedKey};

pub(crate) const HELP: &str = "\
Controls:
  drag, or arrow keys            orbit
  right, middle or Shift drag    pan
  wheel, or + and -              zoom
  R                              reset the camera
  S                              save the picture as SCENE-001.png in the current folder
  Q or Esc                       quit";

/// An arrow key orbits as far as a drag of this many window heights.
const KEY_DRAG: f64 = 1.0 / 36.0;
const TOUCHPAD_PIXELS_PER_NOTCH: f64 = 40.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Command {
    Orbit(Vector2<f64>),
    Pan(Vector2<f64>),
    Zoom(f64),
    Reset,
    Save,
    Quit,
}

#[derive(Debug, Default)]
pub(super) struct Controls {
    pointer: Option<Vector2<f64>>,
    held: Option<MouseButton>,
    shift: bool,
}

impl Controls {
    /// `height` is the window's, in the pixels that events use.
    pub fn interpret(&mut self, event: &WindowEvent, height: u32) -> Option<Command> {
        match *event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => return Some(Command::Quit),
            WindowEvent::KeyboardInput { ref event, is_synthetic: false, .. } => return key(event),
            WindowEvent::MouseWheel { delta, .. } => {
                return Some(Command::Zoom(match delta {
                    MouseScrollDelta::LineDelta(_, lines) => lines.into(),
                    MouseScrollDelta::PixelDelta(pixels) => pixels.y / TOUCHPAD_PIXELS_PER_NOTCH,
                }));
            }
            WindowEvent::CursorMoved { position, .. } => {
                let now = vector![position.x, position.y];
                let drag = (now - self.pointer.replace(now)?) / f64::from(height);
                return match self.held.filter(|_| drag != Vector2::zeros())? {
                    MouseButton::Left if !self.shift => Some(Command::Orbit(drag)),
                    _ => Some(Command::Pan(drag)),
                };
            }
            WindowEvent::MouseInput { state, button, .. } => {
                self.held = state.is_pressed().then_some(button)
            }
            WindowEvent::ModifiersChanged(modifiers) => self.shift = modifiers.state().shift_key(),
            WindowEvent::Focused(false) => self.held = None,
            _ => {}
        }
        None
    }
}

fn key(event: &KeyEvent) -> Option<Command> {
    if event.state != ElementState::Pressed {
        return None;
    }
    Some(match event.logical_key.as_ref() {
        Key::Named(NamedKey::ArrowLeft) => Command::Orbit(vector![-KEY_DRAG, 0.0]),
        Key::Named(NamedKey::ArrowRight) => Command::Orbit(vector![KEY_DRAG, 0.0]),
        Key::Named(NamedKey::ArrowUp) => Command::Orbit(vector![0.0, -KEY_DRAG]),
        Key::Named(NamedKey::ArrowDown) => Command::Orbit(vector![0.0, KEY_DRAG]),
        Key::Character("+" | "=") => Command::Zoom(1.0),
        Key::Character("-") => Command::Zoom(-1.0),
        Key::Character("r" | "R") => Command::Reset,
        Key::Character("s" | "S") if !event.repeat => Command::Save,
        Key::Character("q" | "Q") | Key::Named(NamedKey::Escape) => Command::Quit,
        _ => return None,
    })
}
