//! What is pinned to points of the scene: a picked shape, and a tape's ends.

use egui::{
    Align2, Area, Color32, Context, Grid, LayerId, Pos2, Rgba, RichText, Sense, Stroke, vec2,
};

use super::UiContext;
use super::theme::{ACCENT, FAINT, card};
use crate::math::Vec3;
use crate::viewer::command::Command;
use crate::viewer::orbit::place_of;

/// A dark edge shows a mark on any picture.
const EDGE: Stroke = Stroke { width: 1.5, color: Color32::BLACK };

pub(super) fn show(context: &Context, ui_context: &mut UiContext) {
    let (state, window) = (ui_context.state, context.content_rect());
    let locate = |point: Vec3| {
        let place = place_of(&state.camera(), state.projection(), state.size().aspect(), point)?;
        let at =
            (state.layout.middle() + f64::from(state.size().height) * place) / state.layout.scale;
        Some(Pos2::new(at.x as f32, at.y as f32))
    };
    let painter = context.layer_painter(LayerId::background());
    let dot = |at: Pos2| painter.circle(at, 4.0, ACCENT, EDGE);
    let callout = |name: &'static str, at: Pos2, corner: Align2| {
        Area::new(egui::Id::unique(name))
            .fixed_pos(at - 12.0 * corner.to_sign())
            .pivot(corner)
            .fade_in(false)
    };

    let ends: Vec<_> =
        state.inspection.ruler.iter().flatten().copied().filter_map(locate).collect();
    if let (&[start, end], Some((length, sides))) = (&ends[..], state.inspection.measurement()) {
        for stroke in [Stroke { width: 4.0, ..EDGE }, Stroke::new(2.0, ACCENT)] {
            painter.line_segment([start, end], stroke);
        }
        let falls = (end.x - start.x) * (end.y - start.y) > 0.0;
        let clear_of_the_line = if falls { Align2::LEFT_BOTTOM } else { Align2::LEFT_TOP };
        callout("tape", start.lerp(end, 0.5), clear_of_the_line).interactable(false).show(
            context,
            |ui| {
                card().show(ui, |ui| {
                    ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
                    ui.label(RichText::new(length.to_string()).heading().color(ACCENT));
                    ui.colored_label(FAINT, format!("{sides} along the axes"));
                });
            },
        );
    }
    for end in ends {
        dot(end);
    }

    let Some((pick, at)) =
        state.inspection.pick.as_ref().and_then(|pick| Some((pick, locate(pick.position)?)))
    else {
        return;
    };
    if !window.contains(at) {
        return;
    }
    dot(at);
    callout("pick", at, Align2::LEFT_TOP).show(context, |ui| {
        card().show(ui, |ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
            ui.horizontal(|ui| {
                let (albedo, swatch) = (
                    pick.albedo.cast::<f32>(),
                    ui.allocate_exact_size(vec2(12.0, 12.0), Sense::hover()).0,
                );
                ui.painter().rect_filled(swatch, 2, Rgba::from_rgb(albedo.x, albedo.y, albedo.z));
                ui.strong(&pick.shape);
            });
            Grid::new("facts").min_row_height(0.0).show(ui, |ui| {
                for (name, fact) in &pick.facts {
                    ui.colored_label(FAINT, *name);
                    ui.label(fact);
                    ui.end_row();
                }
            });
            ui.horizontal(|ui| {
                ui_context.push_on(
                    ui.button("Focus here"),
                    "It shows once the aperture is open",
                    Command::FocusOnPick,
                );
                ui_context.push_on(ui.button("Close"), "Esc", Command::Dismiss);
            });
        });
    });
}
