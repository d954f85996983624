//! The keys of the camera and of the params, each in a lane under the timeline.

use egui::{Button, Color32, Id, Rect, Sense, Shape, Stroke, Ui, pos2, vec2};

use super::UiContext;
use super::rows::{NUMBER_WIDTH, named};
use super::theme::{ACCENT, COOL};
use crate::scene::edits::Track;
use crate::viewer::command::Command;
use crate::viewer::orbit::round;

/// Half a key's width, in points.
const KEY_RADIUS: f32 = 5.0;

/// The camera always has a lane; a param has one once it has keys or has been moved.
pub(super) fn show(ui: &mut Ui, ui_context: &mut UiContext) {
    let state = ui_context.state;
    for track in state.tracks() {
        let Some(keys) = state.keys(&track) else { continue };
        let name = match &track {
            Track::Camera => "camera",
            Track::Param(name) if keys.is_empty() && state.bindings.param(name).is_none() => {
                continue;
            }
            Track::Param(name) => name,
        };
        ui.horizontal(|ui| {
            named(ui, name, state.bindings.edits.keys.contains_key(&track));
            let size = vec2(
                ui.available_width() - NUMBER_WIDTH - ui.spacing().item_spacing.x,
                ui.spacing().interact_size.y,
            );
            // A slider's handle stops this far short of its ends.
            let lane =
                ui.allocate_exact_size(size, Sense::hover()).0.shrink2(vec2(size.y / 2.5, 0.0));
            ui.painter().hline(
                lane.x_range(),
                lane.center().y,
                Stroke::new(1.0, Color32::from_gray(70)),
            );
            for (place, key) in keys.iter().enumerate() {
                self::key(ui, ui_context, lane, (&track, place), key.time);
            }
            let add = ui.add_sized([NUMBER_WIDTH, size.y], Button::new("Key"));
            ui_context.push_on(
                add,
                "Key it as it is, at this time",
                Command::AddKey(track.clone()),
            );
        });
    }
}

fn key(
    ui: &mut Ui,
    ui_context: &mut UiContext,
    lane: Rect,
    (track, place): (&Track, usize),
    time: f64,
) {
    let (length, is_here) =
        (ui_context.state.length(), ui_context.state.key_here(track) == Some(place));
    let middle =
        pos2(lane.left() + lane.width() * (time / length).clamp(0.0, 1.0) as f32, lane.center().y);
    let corners = [vec2(-1.0, 0.0), vec2(0.0, -1.0), vec2(1.0, 0.0), vec2(0.0, 1.0)]
        .map(|way| middle + KEY_RADIUS * way);
    ui.painter().add(Shape::convex_polygon(
        corners.to_vec(),
        if is_here { ACCENT } else { COOL },
        Stroke::NONE,
    ));

    let area = Rect::from_center_size(middle, vec2(2.0 * KEY_RADIUS, lane.height()));
    let response = ui.interact(
        area,
        Id::unique(("key", format!("{track:?}"), place)),
        Sense::click_and_drag(),
    );
    let response = response
        .on_hover_text(format!("{time} s. Click to go there, drag to move, right-click to delete"));
    match response.interact_pointer_pos() {
        _ if response.secondary_clicked() => {
            ui_context.push(Command::DeleteKey(track.clone(), place))
        }
        _ if response.clicked() => ui_context.push(Command::SetTime(time)),
        Some(pointer) if response.dragged_by(egui::PointerButton::Primary) => {
            let share = f64::from((pointer.x - lane.left()) / lane.width()).clamp(0.0, 1.0);
            let moved = round(share * length, length / 200.0);
            if moved != time {
                ui_context.push(Command::MoveKey(track.clone(), place, moved));
            }
        }
        _ => {}
    }
}
