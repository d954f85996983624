//! The column of sliders and buttons.

use egui::{
    Align, Area, Button, Context, DragValue, Label, Layout, Rect, RichText, ScrollArea, Ui, vec2,
};
use strum::{EnumMessage, VariantArray};

use super::rows::{NAME_WIDTH, Row, number};
use super::theme::{ACCENT, FAINT, MARGIN, caption, card};
use super::{UiContext, graph, lanes, looks};
use crate::MAX_SAMPLES;
use crate::import::Changes;
use crate::math::Vec3;
use crate::render::{Pass, Shading};
use crate::scene::graph::{Lens, Projection, Section};
use crate::scene::schema::STOPS;
use crate::scene::{Rule, Slider};
use crate::viewer::command::{Command, Dialog, Effect, Move};
use crate::viewer::layout::{FRAMES, PANEL_WIDTH};
use crate::viewer::orbit::round;

/// What is left inside the margins and the card's edge.
const WIDTH: f32 = PANEL_WIDTH as f32 - 4.0 * MARGIN - 2.0;

/// Returns the room that it takes.
pub(super) fn show(context: &Context, ui_context: &mut UiContext) -> Rect {
    let height = context.content_rect().height() - 4.0 * MARGIN;
    let area = Area::new(egui::Id::unique("panel"))
        .fixed_pos([MARGIN, MARGIN])
        .fade_in(false)
        .constrain(false);
    let column = |ui: &mut Ui| {
        ui.set_width(WIDTH);
        head(ui, ui_context);
        let height = height - ui.min_rect().height() - ui.spacing().item_spacing.y;
        ScrollArea::vertical().max_height(height).min_scrolled_height(height).show(ui, |ui| {
            for section in
                [looks::material, params, time, picture, camera, looks::lights, inspect, frame_time]
            {
                section(ui, ui_context);
            }
        });
    };
    area.show(context, |ui| card().show(ui, column)).response.rect
}

fn head(ui: &mut Ui, ui_context: &mut UiContext) {
    row_from_the_right(ui, |ui| {
        for (text, hint, dialog) in [
            ("?", "List the keys (?)", Dialog::Keys),
            ("Gallery", "Open a built-in scene (G)", Dialog::Gallery),
            ("Open", "Open a file (Ctrl+O)", Dialog::Open),
        ] {
            ui_context.push_on(ui.button(text), hint, Command::ToggleDialog(dialog));
        }
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
            ui.add(
                Label::new(RichText::new(&ui_context.status.name).heading().strong()).truncate(),
            );
        });
    });
    ui.horizontal(|ui| {
        let mut save = RichText::new("Save to file");
        if ui_context.state.changes() != Changes::default() {
            save = save.color(ACCENT);
        }
        ui_context.push_on(
            ui.button(save),
            "Write the changes into the scene's file (Ctrl+S)",
            Effect::Save,
        );
        ui_context.push_on(
            ui.button("Copy command"),
            "The `render` line for this view (Ctrl+C)",
            Effect::CopyCommand,
        );
        ui_context.push_on(
            ui.button("Screenshot"),
            "Save the picture in the current folder (S)",
            Effect::Screenshot,
        );
    });
}

fn params(ui: &mut Ui, ui_context: &mut UiContext) {
    let state = ui_context.state;
    title(ui, "Params");
    if state.sliders.params.is_empty() {
        ui.colored_label(FAINT, "Each `param size 1` in the file gets a slider.");
    }
    for Slider { name, own, range: [min, max], step } in &state.sliders.params {
        let value = state.bindings.param(name).unwrap_or(*own);
        let row =
            Row { name, value, range: *min..=*max, step: *step, rule: Rule::Any, own: Some(*own) };
        if let Some(value) = row.show(ui, ui_context) {
            ui_context.push(Command::SetParam(name.clone(), (value != *own).then_some(value)));
        }
    }
}

fn time(ui: &mut Ui, ui_context: &mut UiContext) {
    let (time, mut length) = (ui_context.state.bindings.time, ui_context.state.length());
    title(ui, "Time");
    if let Some(time) =
        Row::new("t", round(time, 1e-3), 0.0..=length, Rule::Any).show(ui, ui_context)
    {
        ui_context.push(Command::SetTime(time));
    }
    lanes::show(ui, ui_context);
    ui.horizontal(|ui| {
        let play = Button::new(if ui_context.state.is_playing() { "Pause" } else { "Play" })
            .min_size(vec2(NAME_WIDTH, 0.0));
        ui_context.push_on(ui.add(play), "Space", Command::TogglePlay);
        row_from_the_right(ui, |ui| {
            if number(
                ui,
                ui_context,
                DragValue::new(&mut length).range(0.01..=1e6).speed(0.05).suffix(" s"),
            ) {
                ui_context.push(Command::SetLength(length));
            }
            ui.colored_label(FAINT, "loops after");
        });
    });
}

fn picture(ui: &mut Ui, ui_context: &mut UiContext) {
    let (render_settings, mut samples) =
        (ui_context.state.render_settings, ui_context.state.samples());
    title(ui, "Picture");
    ui.horizontal(|ui| {
        for (key, shading) in (1..).zip(Shading::ALL) {
            let choice = ui.selectable_label(
                render_settings.shading == shading && render_settings.pass == Pass::Color,
                shading.name(),
            );
            ui_context.push_on(choice, &format!("Shading ({key})"), Command::SetShading(shading));
        }
        row_from_the_right(ui, |ui| {
            if number(ui, ui_context, DragValue::new(&mut samples).range(1..=MAX_SAMPLES)) {
                ui_context.push(Command::SetSamples(samples));
            }
            ui.colored_label(FAINT, "spp").on_hover_text("Samples a pixel");
        });
    });
    ui.horizontal(|ui| {
        for &pass in &Pass::VARIANTS[1..] {
            let hint = pass.get_documentation().map(|help| format!("{help} (P)"));
            let next = if render_settings.pass == pass { Pass::Color } else { pass };
            ui_context.push_on(
                ui.selectable_label(render_settings.pass == pass, <&str>::from(pass)),
                &hint.unwrap_or_default(),
                Command::SetPass(next),
            );
        }
    });
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 1.0;
        for (name, aspect) in FRAMES {
            let is_chosen = ui_context.state.layout.frame == Some(aspect);
            let command = Command::SetFrame((!is_chosen).then_some(aspect));
            ui_context.push_on(
                ui.selectable_label(is_chosen, name),
                "Frame the picture so",
                command,
            );
        }
    });
    let lenses = [ui_context.state.lens(), ui_context.state.sliders.lens];
    let [value, own] = lenses.map(|lens| lens.bloom.unwrap_or(0.0));
    if let bloom @ Some(_) =
        (Row { own: Some(own), ..Row::new("bloom", value, 0.0..=0.5, Rule::Fraction) })
            .show(ui, ui_context)
    {
        ui_context.push(Command::SetLens(Lens { bloom, ..Lens::default() }));
    }
    let [value, own] = lenses.map(|lens| lens.exposure.unwrap_or(0.0));
    if let exposure @ Some(_) =
        (Row { own: Some(own), ..Row::new("exposure", value, -6.0..=6.0, STOPS) })
            .show(ui, ui_context)
    {
        ui_context.push(Command::SetLens(Lens { exposure, ..Lens::default() }));
    }
}

fn camera(ui: &mut Ui, ui_context: &mut UiContext) {
    let (state, navigator) = (ui_context.state, &ui_context.state.navigator);
    title(ui, "Camera");
    ui.horizontal(|ui| {
        ui_context.push_on(ui.button("Frame all"), "A", Move::FrameAll);
        for (axis, name) in Section::AXES.map(str::to_uppercase).into_iter().enumerate() {
            let side =
                Vec3::ith(axis, if ui.input(|input| input.modifiers.shift) { -1.0 } else { 1.0 });
            ui_context.push_on(
                ui.button(&name),
                &format!("Look along the axis ({name}); with Shift, from behind"),
                Move::LookFrom(side),
            );
        }
        let is_parallel = state.projection() == Projection::Orthographic;
        ui_context.push_on(
            ui.selectable_label(is_parallel, "ortho"),
            "Parallel rays (O)",
            Command::ToggleOrthographic,
        );
        ui_context.push_on(
            ui.selectable_label(navigator.flight.is_some(), "fly"),
            "Fly with W A S D (F)",
            Move::ToggleFlight,
        );
    });
    ui.horizontal(|ui| {
        ui_context.push_on(
            ui.button("Reset"),
            "Back to the file's camera (R)",
            Command::ResetCamera,
        );
        ui_context.push_on(
            ui.add_enabled(navigator.can_undo() || state.history.can_undo(), Button::new("Undo")),
            "Ctrl+Z",
            Move::Undo,
        );
        ui_context.push_on(
            ui.add_enabled(navigator.can_redo() || state.history.can_redo(), Button::new("Redo")),
            "Ctrl+Shift+Z",
            Move::Redo,
        );
    });
    let fov = Row {
        own: Some(state.sliders.viewpoint.fov()),
        ..Row::new("fov", state.camera().fov, 5.0..=120.0, Rule::Aperture)
    };
    if let Some(fov) = fov.show(ui, ui_context) {
        ui_context.push(Move::SetFov(fov));
    }
    let [value, own] = [state.lens(), state.sliders.lens].map(|lens| lens.aperture.unwrap_or(0.0));
    let widest = round(0.1 * state.camera().distance(), 0.01 * state.camera().distance()).max(own);
    if let aperture @ Some(_) =
        (Row { own: Some(own), ..Row::new("aperture", value, 0.0..=widest, Rule::NotNegative) })
            .show(ui, ui_context)
    {
        ui_context.push(Command::SetLens(Lens { aperture, ..Lens::default() }));
    }
}

fn inspect(ui: &mut Ui, ui_context: &mut UiContext) {
    let (state, section) = (ui_context.state, ui_context.state.bindings.section);
    title(ui, "Inspect");
    ui.horizontal(|ui| {
        ui_context.push_on(
            ui.selectable_label(state.inspection.ruler.is_some(), "measure"),
            "Click two points (M)",
            Command::ToggleRuler,
        );
        ui_context.push_on(
            ui.selectable_label(section.is_some(), "section"),
            "Cut the shapes open (C)",
            Command::ToggleSection,
        );
        let Some(section) = section else { return };
        for (axis, name) in Section::AXES.into_iter().enumerate() {
            ui_context.push_on(
                ui.selectable_label(section.axis == axis, name),
                "Cut across this axis",
                Command::SetSection(state.section_along(axis)),
            );
        }
        let flipped = Section { is_flipped: !section.is_flipped, ..section };
        ui_context.push_on(ui.button("Flip"), "Keep the other side", Command::SetSection(flipped));
    });
    let Some(section) = section else { return };
    let [min, max] = [state.subject().min, state.subject().max]
        .map(|corner| round(corner[section.axis], 1e-3 * state.subject().radius()));
    if let Some(offset) =
        Row::new("offset", section.offset, min..=max, Rule::Coordinate).show(ui, ui_context)
    {
        ui_context.push(Command::SetSection(Section { offset, ..section }));
    }
}

fn frame_time(ui: &mut Ui, ui_context: &mut UiContext) {
    title(ui, "Frame time");
    graph::show(ui, ui_context.status, ui_context.timings);
}

pub(super) fn title(ui: &mut Ui, text: &str) {
    ui.add_space(4.0);
    ui.label(caption(text));
}

fn row_from_the_right(ui: &mut Ui, fill: impl FnOnce(&mut Ui)) {
    let size = vec2(ui.available_width(), ui.spacing().interact_size.y);
    ui.allocate_ui_with_layout(size, Layout::right_to_left(Align::Center), fill);
}
