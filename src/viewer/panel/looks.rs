//! The values of the material that has been clicked, and of the lights.

use egui::color_picker::color_edit_button_srgb;
use egui::{CollapsingHeader, Color32, DragValue, Rgba, Ui};

use super::UiContext;
use super::rows::{Row, named, number};
use super::sections::title;
use super::theme::FAINT;
use crate::math::Vec3;
use crate::scene::edits::{Control, Owner, Value};
use crate::scene::{Rule, slider_range};
use crate::viewer::command::Command;
use crate::viewer::orbit::round;

/// A material's numbers that do nothing while another is 0, each with that other.
const DEPENDENT: [(&str, &str); 3] =
    [("depth", "transmission"), ("coat_roughness", "coat"), ("subsurface_depth", "subsurface")];

pub(super) fn material(ui: &mut Ui, ui_context: &mut UiContext) {
    let state = ui_context.state;
    let Some((scene, name)) = state.scene().zip(state.inspection.material.as_ref()) else { return };
    title(ui, &format!("Material {name}"));
    controls(ui, ui_context, &Owner::Material(name.clone()));
    groups(ui, ui_context, scene.stops(name));
}

pub(super) fn lights(ui: &mut Ui, ui_context: &mut UiContext) {
    let lights = ui_context.state.scene().map(|scene| scene.lights()).unwrap_or_default();
    title(ui, "Lights");
    if lights.is_empty() {
        ui.colored_label(FAINT, "Each `sun` or light in the file is listed here.");
    }
    groups(ui, ui_context, lights);
}

fn groups(ui: &mut Ui, ui_context: &mut UiContext, groups: Vec<(String, Owner)>) {
    for (name, owner) in groups {
        CollapsingHeader::new(name)
            .id_salt(format!("{owner:?}"))
            .show_unindented(ui, |ui| controls(ui, ui_context, &owner));
    }
}

fn controls(ui: &mut Ui, ui_context: &mut UiContext, owner: &Owner) {
    let state = ui_context.state;
    let all = state.scene().map(|scene| scene.controls(owner)).unwrap_or_default();
    let value = |control: &Control| {
        *state.bindings.edits.values.get(&control.field).unwrap_or(&control.own)
    };
    let is_off =
        |name: &str| all.iter().any(|it| it.field.name == name && value(it) == Value::Number(0.0));
    for control @ Control { field, own, rule } in &all {
        if DEPENDENT.iter().any(|&(name, switch)| name == field.name && is_off(switch)) {
            continue;
        }
        let changed = match (value(control), *own) {
            (Value::Number(value), Value::Number(own)) => {
                let [min, max] = range(field.name, *rule, own);
                let step = if matches!(rule, Rule::Whole(..)) { 1.0 } else { 0.0 };
                let row = Row {
                    name: field.name,
                    value,
                    range: min..=max,
                    step,
                    rule: *rule,
                    own: Some(own),
                };
                row.show(ui, ui_context).map(Value::Number)
            }
            (value, _) => {
                ui.horizontal(|ui| {
                    let is_reset = named(ui, field.name, value != *own)
                        .on_hover_text("Click to go back to the file's")
                        .clicked();
                    let changed = match value {
                        Value::Color(linear) => color(ui, linear).map(Value::Color),
                        Value::Point(own) => point(ui, ui_context, own).map(Value::Point),
                        Value::Number(_) => None,
                    };
                    changed.or(is_reset.then_some(*own))
                })
                .inner
            }
        };
        if let Some(value) = changed {
            ui_context.push(Command::SetValue(field.clone(), (value != *own).then_some(value)));
        }
    }
}

fn range(name: &str, rule: Rule, own: f64) -> [f64; 2] {
    match (rule, name) {
        (Rule::Fraction, _) => [0.0, 1.0],
        (Rule::Between(least, most), _) => [least, most],
        (Rule::Whole(least, most), _) => [least, most].map(f64::from),
        (_, "rotate") => [own.min(-180.0), own.max(180.0)],
        (_, "fog") if own == 0.0 => [0.0, 0.1],
        (_, "emission") if own < 10.0 => [0.0, 10.0],
        _ => slider_range(own, None, None),
    }
}

/// A light's colour may be brighter than white. It then keeps that brightness.
fn color(ui: &mut Ui, linear: Vec3) -> Option<Vec3> {
    let gain = linear.max().max(1.0);
    let own = (linear / gain).cast::<f32>();
    let shown = Color32::from(Rgba::from_rgb(own.x, own.y, own.z));
    let mut bytes = [shown.r(), shown.g(), shown.b()];
    ui.spacing_mut().interact_size.x = ui.available_width();
    color_edit_button_srgb(ui, &mut bytes).changed().then(|| {
        let own = Rgba::from(Color32::from_rgb(bytes[0], bytes[1], bytes[2]));
        gain * Vec3::new(own.r().into(), own.g().into(), own.b().into())
    })
}

fn point(ui: &mut Ui, ui_context: &mut UiContext, own: Vec3) -> Option<Vec3> {
    let (mut point, step) = (own, 0.005 * own.amax().max(0.2));
    for coordinate in &mut point {
        if number(ui, ui_context, DragValue::new(coordinate).speed(step).range(-1e9..=1e9)) {
            // Drags add up to numbers such as 0.30000000000000004.
            *coordinate = round(*coordinate, 1e-4 * step);
        }
    }
    (point != own).then_some(point)
}
