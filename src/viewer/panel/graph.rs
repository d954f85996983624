//! The times of the last launches, with tracing and hand-over apart.

use std::collections::VecDeque;
use std::time::Duration;

use egui::{Align2, Color32, Label, Rect, RichText, Sense, TextStyle, Ui, vec2};

use super::Status;
use super::status::milliseconds;
use super::theme::{ACCENT, COOL, FAINT};
use crate::viewer::progressive::{TIMINGS, Timing};

const HEIGHT: f32 = 44.0;

pub(super) fn show(ui: &mut Ui, status: &Status, timings: &VecDeque<Timing>) {
    let (rect, response) =
        ui.allocate_exact_size(vec2(ui.available_width(), HEIGHT), Sense::hover());
    response.on_hover_text(
        "A bar for each launch: what one sample of the whole window takes at its speed",
    );
    let longest =
        timings.iter().map(|timing| timing.trace + timing.hand_over).max().unwrap_or_default();
    let top = Duration::from_millis((longest.as_millis() as u64 + 1).next_power_of_two());
    let (painter, width) = (ui.painter_at(rect), rect.width() / TIMINGS as f32);
    painter.rect_filled(rect, 3, Color32::from_black_alpha(110));
    for (age, timing) in timings.iter().rev().enumerate() {
        let (right, mut floor) = (rect.right() - age as f32 * width, rect.bottom());
        for (time, color) in [(timing.hand_over, ACCENT), (timing.trace, COOL)] {
            let ceiling = floor - HEIGHT * time.div_duration_f32(top);
            painter.rect_filled(
                Rect::from_x_y_ranges(right - width..=right, ceiling..=floor),
                0,
                color.gamma_multiply(0.8),
            );
            floor = ceiling;
        }
    }
    painter.text(
        rect.min + vec2(4.0, 2.0),
        Align2::LEFT_TOP,
        format!("{} ms", top.as_millis()),
        TextStyle::Small.resolve(ui.style()),
        Color32::WHITE,
    );

    ui.horizontal(|ui| {
        ui.colored_label(COOL, format!("trace {}", milliseconds(status.timing.trace)));
        ui.colored_label(ACCENT, format!("hand-over {}", milliseconds(status.timing.hand_over)));
    });
    let progress = match (status.draft, status.samples) {
        (Some(size), _) => format!("draft at {size}"),
        (_, Some([done, wanted])) => format!("{done} of {wanted} samples"),
        _ => "no picture yet".to_owned(),
    };
    let reload = status.reload_time.map(|time| format!(", reloaded in {} ms", time.as_millis()));
    ui.colored_label(FAINT, progress + &reload.unwrap_or_default());
    ui.add(
        Label::new(
            RichText::new(format!("{} route, {}", status.route, status.device)).color(FAINT),
        )
        .truncate(),
    );
}
