//! Turns mouse and keyboard events into commands.

use std::time::{Duration, Instant};

use nalgebra::vector;
use winit::event::{KeyEvent, MouseButton, MouseScrollDelta, WindowEvent};
use winit::keyboard::{KeyCode, ModifiersState, PhysicalKey};

use super::command::{Command, Effect, Move, Source};
use super::keys;
use super::layout::Layout;
use crate::math::{Vec2, Vec3};

const TOUCHPAD_PIXELS_PER_NOTCH: f64 = 40.0;
/// A pinch by this share of the size is a notch.
const PINCH_PER_NOTCH: f64 = 0.12;
/// How far the pointer may move during a click, in logical pixels.
const CLICK_SLACK: f64 = 3.0;
const DOUBLE_CLICK: Duration = Duration::from_millis(350);
const BOOST: f64 = 3.0;

/// The keys that fly, by their place on the keyboard, whatever is printed on them.
const FLIGHT_KEYS: [(KeyCode, Vec3); 6] = [
    (KeyCode::KeyD, vector![1.0, 0.0, 0.0]),
    (KeyCode::KeyA, vector![-1.0, 0.0, 0.0]),
    (KeyCode::KeyE, vector![0.0, 1.0, 0.0]),
    (KeyCode::KeyQ, vector![0.0, -1.0, 0.0]),
    (KeyCode::KeyW, vector![0.0, 0.0, 1.0]),
    (KeyCode::KeyS, vector![0.0, 0.0, -1.0]),
];

/// What the meaning of an event depends on.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    pub layout: Layout,
    pub is_flying: bool,
    /// Whether the panel has taken the event.
    pub is_taken: bool,
}

#[derive(Debug)]
struct Press {
    button: MouseButton,
    /// Where the last drag ended, or else where it was pressed.
    at: Vec2,
    is_drag: bool,
}

#[derive(Debug, Default)]
pub(super) struct Controls {
    /// The pointer's position, in device pixels.
    pointer: Vec2,
    press: Option<Press>,
    last_click: Option<(Vec2, Instant)>,
    modifiers: ModifiersState,
    held: [bool; FLIGHT_KEYS.len()],
}

impl Controls {
    pub fn is_dragging(&self) -> bool {
        self.press.is_some()
    }

    pub fn interpret(&mut self, event: &WindowEvent, setting: Setting) -> Option<Command> {
        let Setting { layout, is_taken, .. } = setting;
        let (height, slack) = (f64::from(layout.picture().1.height), CLICK_SLACK * layout.scale);
        let place = (self.pointer - layout.middle()) / height;
        match *event {
            WindowEvent::CloseRequested => Some(Effect::Quit.into()),
            WindowEvent::DroppedFile(ref path) => {
                Some(Effect::Open(Source::File(path.clone())).into())
            }
            WindowEvent::KeyboardInput { ref event, is_synthetic: false, .. } => {
                self.key(event, setting)
            }
            WindowEvent::ModifiersChanged(modifiers) => {
                self.modifiers = modifiers.state();
                Some(self.steering())
            }
            WindowEvent::Focused(false) => {
                (self.press, self.held) = Default::default();
                Some(self.steering())
            }
            WindowEvent::MouseWheel { delta, .. } if !is_taken => {
                let notches = match delta {
                    MouseScrollDelta::LineDelta(_, lines) => lines.into(),
                    MouseScrollDelta::PixelDelta(pixels) => pixels.y / TOUCHPAD_PIXELS_PER_NOTCH,
                };
                (notches != 0.0).then_some(Move::Wheel { place, notches }.into())
            }
            WindowEvent::PinchGesture { delta, .. } if !is_taken => {
                Some(Move::Wheel { place, notches: delta / PINCH_PER_NOTCH }.into())
            }
            WindowEvent::CursorMoved { position, .. } => {
                self.pointer = vector![position.x, position.y];
                let press = self.press.as_mut()?;
                let drag = self.pointer - press.at;
                if drag.norm() <= if press.is_drag { 0.0 } else { slack } {
                    return None;
                }
                (press.at, press.is_drag) = (self.pointer, true);
                let orbits = press.button == MouseButton::Left && !self.modifiers.shift_key();
                Some(
                    if orbits { Move::Orbit(drag / height) } else { Move::Pan(drag / height) }
                        .into(),
                )
            }
            WindowEvent::MouseInput { state, button, .. } if state.is_pressed() => {
                self.press =
                    (!is_taken).then_some(Press { button, at: self.pointer, is_drag: false });
                self.is_dragging().then_some(Move::Grab(place).into())
            }
            WindowEvent::MouseInput { button, .. } => {
                self.press
                    .take_if(|press| press.button == button)
                    .filter(|press| !press.is_drag && button == MouseButton::Left)?;
                let is_near = |(at, time): (Vec2, Instant)| {
                    (at - self.pointer).norm() <= slack && time.elapsed() < DOUBLE_CLICK
                };
                let is_double = self.last_click.is_some_and(is_near);
                self.last_click = (!is_double).then(|| (self.pointer, Instant::now()));
                Some(if is_double { Move::Centre(place).into() } else { Command::Inspect(place) })
            }
            _ => None,
        }
    }

    fn key(
        &mut self,
        event: &KeyEvent,
        Setting { is_flying, is_taken, .. }: Setting,
    ) -> Option<Command> {
        let is_command = self.modifiers.control_key() || self.modifiers.super_key();
        let is_pressed = event.state.is_pressed();
        match FLIGHT_KEYS.iter().position(|&(key, _)| event.physical_key == PhysicalKey::Code(key))
        {
            _ if is_pressed && is_taken => None,
            Some(key) if !is_pressed || (is_flying && !is_command) => {
                self.held[key] = is_pressed;
                Some(self.steering())
            }
            // The desktop's shortcuts, such as Alt+Tab, are not ours.
            _ if is_pressed && !self.modifiers.alt_key() => {
                keys::command(event, is_command, self.modifiers.shift_key())
            }
            _ => None,
        }
    }

    fn steering(&self) -> Command {
        let ways = FLIGHT_KEYS
            .iter()
            .zip(self.held)
            .filter(|(_, is_held)| *is_held)
            .map(|((_, way), _)| way);
        Move::Steer(ways.sum::<Vec3>() * if self.modifiers.shift_key() { BOOST } else { 1.0 })
            .into()
    }
}
