//! What is drawn over the picture. It reads the state, and changes it only by commands.

mod browser;
mod dialogs;
mod graph;
mod lanes;
mod looks;
mod marks;
mod notices;
mod rows;
mod sections;
mod status;
mod theme;

use std::collections::VecDeque;
use std::time::Instant;

use egui::{Context, Event, Order, RawInput, TextureHandle, ViewportId, pos2};
use winit::event::WindowEvent;
use winit::window::Window;

pub(super) use status::Status;

use super::command::{Command, Dialog};
use super::progressive::Timing;
use super::state::ViewerState;
use crate::console::log;
use crate::error::Result;
use crate::interop::{GlWindow, Overlay};
use crate::math::Size;
use browser::Browser;
use notices::Toast;

pub(super) struct Panel {
    context: Context,
    input: egui_winit::State,
    overlay: Overlay,
    thumbnails: Vec<TextureHandle>,
    browser: Option<Browser>,
    toast: Option<Toast>,
    pointer: egui::Pos2,
    was_under_pointer: bool,
    /// The pointer's last move, if that was over the picture alone.
    pending_events: Option<WindowEvent>,
    is_file_hovering: bool,
    is_invalid: bool,
    /// When it has to be painted again, even if nothing happens.
    alarm: Option<Instant>,
}

/// What the parts of the panel read, and the commands that they give.
struct UiContext<'a> {
    state: &'a ViewerState,
    status: &'a Status,
    timings: &'a VecDeque<Timing>,
    commands: Vec<Command>,
    /// Why what was typed is not used.
    input_error: Option<String>,
}

impl UiContext<'_> {
    fn push(&mut self, command: impl Into<Command>) {
        self.commands.push(command.into());
    }

    fn push_on(&mut self, response: egui::Response, hint: &str, command: impl Into<Command>) {
        if response.on_hover_text(hint).clicked() {
            self.push(command);
        }
    }
}

impl Panel {
    pub fn new(GlWindow { gl, window, .. }: &GlWindow) -> Result<Self> {
        let (context, overlay) = (theme::context(), Overlay::new(gl)?);
        let (scale, largest) = (window.scale_factor() as f32, overlay.largest_texture());
        let input = egui_winit::State::new(
            context.clone(),
            ViewportId::ROOT,
            &**window,
            Some(scale),
            None,
            Some(largest),
        );
        Ok(Self {
            context,
            input,
            overlay,
            thumbnails: Vec::new(),
            browser: None,
            toast: None,
            pointer: egui::Pos2::ZERO,
            was_under_pointer: false,
            pending_events: None,
            is_file_hovering: false,
            is_invalid: true,
            alarm: None,
        })
    }

    pub fn alarm(&self) -> Option<Instant> {
        self.alarm
    }

    pub fn invalidate(&mut self) {
        self.is_invalid = true;
    }

    pub fn is_stale(&self, now: Instant) -> bool {
        self.is_invalid || self.alarm.is_some_and(|alarm| alarm <= now)
    }

    pub fn tell(&mut self, text: String, is_error: bool) {
        self.toast = Some(Toast::new(text, is_error));
        self.invalidate();
    }

    pub fn copy(&mut self, text: String) {
        self.input.set_clipboard_text(text);
    }

    /// Returns whether the event is the panel's alone. `is_dragging` says that the picture is being
    /// dragged.
    pub fn receive(&mut self, window: &Window, event: &WindowEvent, is_dragging: bool) -> bool {
        let (is_heard, is_taken) = match event {
            WindowEvent::CursorMoved { position, .. } => {
                self.pointer = pos2(position.x as f32, position.y as f32);
                let is_over = !is_dragging && self.is_under_pointer();
                // A pointer that crosses the picture alone should cost no frames.
                let is_heard = std::mem::replace(&mut self.was_under_pointer, is_over)
                    || is_over
                    || self.context.egui_is_using_pointer();
                self.pending_events = (!is_heard).then(|| event.clone());
                (is_heard, false)
            }
            WindowEvent::MouseInput { .. } => {
                self.catch_up(window);
                (true, self.is_under_pointer())
            }
            WindowEvent::MouseWheel { .. } | WindowEvent::PinchGesture { .. } => {
                (self.is_under_pointer(), self.is_under_pointer())
            }
            WindowEvent::KeyboardInput { event, .. } => {
                let is_typing = self.context.text_edit_focused();
                (is_typing || !event.state.is_pressed(), is_typing)
            }
            WindowEvent::HoveredFile(_)
            | WindowEvent::HoveredFileCancelled
            | WindowEvent::DroppedFile(_) => {
                self.is_file_hovering = matches!(event, WindowEvent::HoveredFile(_));
                (true, false)
            }
            _ => (true, false),
        };
        if is_heard && self.input.on_window_event(window, event).repaint {
            self.invalidate();
        }
        is_taken
    }

    /// Whether the panel is under the pointer. It is asked anew each time, as parts come and go
    /// under a pointer that is still.
    fn is_under_pointer(&self) -> bool {
        let layer = self.context.layer_id_at(self.pointer / self.context.pixels_per_point());
        layer.is_some_and(|layer| layer.order != Order::Background)
    }

    fn catch_up(&mut self, window: &Window) {
        if let Some(event) = self.pending_events.take() {
            // It changes nothing that is drawn.
            let _ = self.input.on_window_event(window, &event);
        }
    }

    pub fn has_unseen_click(&self) -> bool {
        self.input.egui_input().events.iter().any(is_click)
    }

    /// Up to the first press or release of a button. A slider takes the pointer's last place in a
    /// frame, so it would miss a quick tap, and would follow a move that came after the release.
    fn take_input(&mut self, window: &Window) -> RawInput {
        if self.is_under_pointer() {
            self.catch_up(window);
        }
        let mut input = self.input.take_egui_input(window);
        let click = input.events.iter().position(is_click);
        let later = click.map_or(Vec::new(), |click| input.events.split_off(click + 1));
        self.is_invalid = !later.is_empty();
        self.input.egui_input_mut().events = later;
        input
    }

    pub fn paint(
        &mut self,
        window: &Window,
        size: Size,
        state: &ViewerState,
        status: &Status,
        timings: &VecDeque<Timing>,
    ) -> Result<Vec<Command>> {
        let (mut ui_context, now) = (
            UiContext { state, status, timings, commands: Vec::new(), input_error: None },
            Instant::now(),
        );
        self.toast.take_if(|toast| toast.end <= now);
        let input = self.take_input(window);
        let mut output = self.context.run_ui(input, |ui| {
            let mut free = ui.content_rect();
            dialogs::leaving(ui, &mut ui_context);
            if !state.layout.has_room() {
                return notices::error(ui, free, status);
            }
            marks::show(ui, &mut ui_context);
            if state.layout.has_panel {
                free.min.x = sections::show(ui, &mut ui_context).right();
            }
            notices::error(ui, free, status);
            notices::show(ui, free, &ui_context, self.toast.as_ref(), self.is_file_hovering);
            match state.dialog {
                Some(Dialog::Keys) => dialogs::keys(ui, &mut ui_context),
                Some(Dialog::Gallery) => {
                    dialogs::gallery(ui, &mut ui_context, &mut self.thumbnails)
                }
                Some(Dialog::Open) => {
                    let browser = self.browser.get_or_insert_with(|| Browser::at(&status.folder));
                    browser.show(ui, &mut ui_context)
                }
                None => {}
            }
        });
        self.browser.take_if(|_| state.dialog != Some(Dialog::Open));
        if let Some(input_error) = ui_context.input_error {
            log!("error: {input_error}");
            self.tell(input_error, true);
        }
        self.input.handle_platform_output(window, output.platform_output);
        let delay = output
            .viewport_output
            .get(&ViewportId::ROOT)
            .and_then(|root| now.checked_add(root.repaint_delay));
        self.alarm = delay.into_iter().chain(self.toast.as_ref().map(|toast| toast.end)).min();
        let shapes = self.context.tessellate(output.shapes, output.pixels_per_point);
        self.overlay.paint(size, output.pixels_per_point, &shapes, &mut output.textures_delta)?;
        Ok(ui_context.commands)
    }
}

fn is_click(event: &Event) -> bool {
    matches!(event, Event::PointerButton { .. })
}
