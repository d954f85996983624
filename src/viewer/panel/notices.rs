//! Messages over the picture.

use std::time::{Duration, Instant};

use egui::{Align2, Area, Color32, Context, Label, Order, Rect, RichText, Stroke, TextStyle, Ui};

use super::theme::{ACCENT, ERROR, MARGIN, card};
use super::{Status, UiContext};

/// A compiler's log can be longer than any window. The terminal has all of it.
const MAX_LINES: usize = 14;
/// A character's width, as a share of the monospaced font's size.
const CHARACTER_WIDTH: f32 = 0.63;
const MIN_TEXT: f32 = 8.0;
const TOAST: Duration = Duration::from_secs(4);

/// A message that goes away by itself.
pub(super) struct Toast {
    text: String,
    color: Color32,
    pub end: Instant,
}

impl Toast {
    pub fn new(text: String, is_error: bool) -> Self {
        let (color, time) = if is_error { (ERROR, 2 * TOAST) } else { (Color32::WHITE, TOAST) };
        Self { text, color, end: Instant::now() + time }
    }
}

pub(super) fn error(context: &Context, free: Rect, status: &Status) {
    let Some(error) = &status.error else { return };
    float(context, "error", free, Align2::CENTER_TOP, |ui| {
        card().stroke(Stroke::new(1.0, ERROR)).show(ui, |ui| {
            let mut lines = error.lines().take(MAX_LINES);
            ui.add(
                Label::new(RichText::new(lines.next().unwrap_or_default()).heading().color(ERROR))
                    .wrap(),
            );
            ui.spacing_mut().item_spacing.y = 0.0;
            // A line that wraps parts from the marks under it.
            let longest = lines.clone().map(|line| line.chars().count()).max().unwrap_or(0);
            let fitting = ui.available_width() / (CHARACTER_WIDTH * longest as f32);
            let size = fitting.min(TextStyle::Monospace.resolve(ui.style()).size).max(MIN_TEXT);
            for line in lines {
                ui.add(Label::new(RichText::new(line).monospace().size(size)).wrap());
            }
        });
    });
}

pub(super) fn show(
    context: &Context,
    free: Rect,
    UiContext { state, status, .. }: &UiContext,
    toast: Option<&Toast>,
    is_file_hovering: bool,
) {
    let plain = |text: &str| (text.to_owned(), Color32::WHITE);
    let flight = state.navigator.flight.as_ref().filter(|_| state.layout.has_panel);
    let notices = [
        toast.map(|toast| (toast.text.clone(), toast.color)),
        is_file_hovering.then(|| plain("Drop a scene to open it")),
        status.progress.map(|report| plain(&format!("Still {report}"))).or_else(|| status.is_compiling.then(|| plain("Compiling…"))),
        status.awaits_screenshot.then(|| plain("The screenshot waits for the last sample. Ask again to have it now.")),
        (status.samples.is_some() && state.is_beyond_precision())
            .then(|| ("Single precision has run out: a pixel is smaller than positions here can tell apart.".to_owned(), ACCENT)),
        state.inspection.ruler.as_ref().filter(|ends| ends.len() < 2).map(|ends| plain(["Click where the distance starts", "Click where it ends"][ends.len()])),
        flight.map(|flight| plain(&format!("W A S D to fly, E up, Q down, drag to look, wheel for the pace ({:.2}), Esc to land", flight.speed))),
    ];
    if notices.iter().all(Option::is_none) {
        return;
    }
    float(context, "notices", free, Align2::CENTER_BOTTOM, |ui| {
        card().show(ui, |ui| {
            for (text, color) in notices.into_iter().flatten() {
                ui.add(Label::new(RichText::new(text).color(color)).wrap());
            }
        });
    });
}

/// The pointer passes through it.
fn float(
    context: &Context,
    name: &'static str,
    free: Rect,
    side: Align2,
    fill: impl FnOnce(&mut Ui),
) {
    let room = free.shrink(MARGIN.min(free.size().min_elem() / 2.0));
    let area = Area::new(egui::Id::unique(name))
        .order(Order::Foreground)
        .interactable(false)
        .fade_in(false);
    area.pivot(side).fixed_pos(side.pos_in_rect(&room)).constrain(false).show(context, |ui| {
        ui.set_max_width(room.width());
        fill(ui);
    });
}
