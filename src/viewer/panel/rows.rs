//! The panel's sliders and number boxes.

use std::cell::Cell;
use std::ops::RangeInclusive;

use egui::{Align, DragValue, Label, Layout, Response, RichText, Slider, SliderClamping, Ui, vec2};

use super::UiContext;
use super::theme::ACCENT;
use crate::console::Printable;
use crate::scene::{Rule, constant};
use crate::viewer::orbit::round;

pub(super) const NAME_WIDTH: f32 = 70.0;
pub(super) const NUMBER_WIDTH: f32 = 58.0;

/// Returns whether it has been changed. What is typed counts once it is whole, and may be an expression.
pub(super) fn number(ui: &mut Ui, ui_context: &mut UiContext, sdf: DragValue) -> bool {
    let refused = Cell::new(None);
    let parse = |text: &str| {
        let value = constant(text);
        refused.set(value.is_none().then(|| text.printable()));
        value
    };
    let sdf = sdf.custom_parser(parse).update_while_editing(false).clamp_existing_to_range(false);
    let is_changed = ui.add_sized([NUMBER_WIDTH, ui.spacing().interact_size.y], sdf).changed();
    if let Some(text) = refused.take().filter(|text| !text.trim().is_empty()) {
        ui_context.input_error =
            Some(format!("`{text}` is no number; write one like 0.5, or an expression like 1/2"));
    }
    is_changed
}

/// A row's name. It stands out, and takes clicks, if its value `is_changed` from the file's.
pub(super) fn named(ui: &mut Ui, name: &str, is_changed: bool) -> Response {
    let size = vec2(NAME_WIDTH, ui.spacing().interact_size.y);
    let label = match is_changed {
        true => Label::new(RichText::new(name).color(ACCENT)).sense(egui::Sense::click()),
        false => Label::new(name),
    };
    let fill = |ui: &mut Ui| {
        ui.set_min_size(size);
        ui.add(label.truncate())
    };
    ui.allocate_ui_with_layout(size, Layout::left_to_right(Align::Center), fill).inner
}

/// A name, a slider, and a number that can be typed, beyond the slider's range too.
pub(super) struct Row<'a> {
    pub name: &'a str,
    pub value: f64,
    pub range: RangeInclusive<f64>,
    pub step: f64,
    pub rule: Rule,
    /// The file's value, which a click on the name goes back to.
    pub own: Option<f64>,
}

impl<'a> Row<'a> {
    pub fn new(name: &'a str, value: f64, range: RangeInclusive<f64>, rule: Rule) -> Self {
        Self { name, value, range, step: 0.0, rule, own: None }
    }

    /// Returns any new value.
    pub fn show(self, ui: &mut Ui, ui_context: &mut UiContext) -> Option<f64> {
        let Self { name, mut value, range, step, rule, own } = self;
        let fine = if step > 0.0 { step } else { (range.end() - range.start()) / 500.0 };
        ui.horizontal(|ui| {
            let own = own.filter(|&own| own != value);
            let label = named(ui, name, own.is_some());
            if let Some(own) = own
                && label.on_hover_text(format!("Click to go back to {own}")).clicked()
            {
                value = own;
            }
            ui.spacing_mut().slider_width =
                ui.available_width() - NUMBER_WIDTH - ui.spacing().item_spacing.x;
            let slider = Slider::new(&mut value, range)
                .show_value(false)
                .step_by(step)
                .clamping(SliderClamping::Edits);
            if ui.add(slider).changed() {
                // Steps add up to numbers such as 0.30000000000000004.
                value = round(value, if step > 0.0 { 1e-6 * step } else { fine });
            }
            let spell = |value: f64, _| round(value, (1e-4 * value.abs()).max(1e-9)).to_string();
            let mut typed = value;
            if number(
                ui,
                ui_context,
                DragValue::new(&mut typed).speed(fine).custom_formatter(spell),
            ) {
                value = typed;
                if let Err(wanted) = rule.check(typed) {
                    ui_context.input_error = Some(format!("`{name}` must be {wanted}"));
                }
            }
        });
        rule.check(value).ok().filter(|&value| value != self.value)
    }
}
