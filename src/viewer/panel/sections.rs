//! The column of sliders and buttons.

use egui::{
    Align, Area, Button, Context, DragValue, Label, Layout, Rect, RichText, ScrollArea, Ui, vec2,
};
use strum::{EnumMessage, VariantArray};

use super::rows::{NAME_WIDTH, Row, number};
use super::theme::{ACCENT, FAINT, MARGIN, caption, card};
use super::{Desk, graph};
use crate::MAX_SAMPLES;
use crate::import::Changes;
use crate::math::Vec3;
use crate::render::{Pass, Shading};
use crate::scene::catalog::STOPS;
use crate::scene::model::{Lens, Projection, Section};
use crate::scene::{Dial, Rule};
use crate::viewer::command::{Command, Errand, Move, Sheet};
use crate::viewer::orbit::round;

const WIDTH: f32 = 272.0;

/// Returns the room that it takes.
pub(super) fn show(context: &Context, desk: &mut Desk) -> Rect {
    let height = context.content_rect().height() - 4.0 * MARGIN;
    let area = Area::new(egui::Id::unique("panel"))
        .fixed_pos([MARGIN, MARGIN])
        .fade_in(false)
        .constrain(false);
    let column = |ui: &mut Ui| {
        ui.set_width(WIDTH);
        head(ui, desk);
        let height = height - ui.min_rect().height() - ui.spacing().item_spacing.y;
        ScrollArea::vertical().max_height(height).min_scrolled_height(height).show(ui, |ui| {
            for section in [params, time, picture, camera, inspect, frame_time] {
                section(ui, desk);
            }
        });
    };
    area.show(context, |ui| card().show(ui, column)).response.rect
}

fn head(ui: &mut Ui, desk: &mut Desk) {
    row_from_the_right(ui, |ui| {
        for (text, hint, sheet) in [
            ("?", "List the keys (?)", Sheet::Keys),
            ("Gallery", "Open a built-in scene (G)", Sheet::Gallery),
        ] {
            desk.give_on(ui.button(text), hint, Command::ToggleSheet(sheet));
        }
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
            ui.add(Label::new(RichText::new(&desk.status.name).heading().strong()).truncate());
        });
    });
    ui.horizontal(|ui| {
        let mut save = RichText::new("Save to file");
        if desk.bench.changes() != Changes::default() {
            save = save.color(ACCENT);
        }
        desk.give_on(
            ui.button(save),
            "Write the sliders and the camera into the scene's file (Ctrl+S)",
            Errand::Save,
        );
        desk.give_on(
            ui.button("Copy command"),
            "The `render` line for this view (Ctrl+C)",
            Errand::CopyCommand,
        );
        desk.give_on(
            ui.button("Screenshot"),
            "Save the picture in the current folder (S)",
            Errand::Screenshot,
        );
    });
}

fn params(ui: &mut Ui, desk: &mut Desk) {
    let bench = desk.bench;
    title(ui, "Params");
    if bench.dials.params.is_empty() {
        ui.colored_label(FAINT, "Each `param size 1` in the file gets a slider.");
    }
    for Dial { name, own, range: [min, max], step } in &bench.dials.params {
        let value = bench.bindings.param(name).unwrap_or(*own);
        let row =
            Row { name, value, range: *min..=*max, step: *step, rule: Rule::Any, own: Some(*own) };
        if let Some(value) = row.show(ui, desk) {
            desk.give(Command::SetParam(name.clone(), (value != *own).then_some(value)));
        }
    }
}

fn time(ui: &mut Ui, desk: &mut Desk) {
    let (time, mut length) = (desk.bench.bindings.time, desk.bench.length());
    title(ui, "Time");
    if let Some(time) = Row::new("t", round(time, 1e-3), 0.0..=length, Rule::Any).show(ui, desk) {
        desk.give(Command::SetTime(time));
    }
    ui.horizontal(|ui| {
        let play = Button::new(if desk.bench.is_playing() { "Pause" } else { "Play" })
            .min_size(vec2(NAME_WIDTH, 0.0));
        desk.give_on(ui.add(play), "Space", Command::TogglePlay);
        row_from_the_right(ui, |ui| {
            if number(
                ui,
                desk,
                DragValue::new(&mut length).range(0.01..=1e6).speed(0.05).suffix(" s"),
            ) {
                desk.give(Command::SetLength(length));
            }
            ui.colored_label(FAINT, "loops after");
        });
    });
}

fn picture(ui: &mut Ui, desk: &mut Desk) {
    let (look, mut samples) = (desk.bench.look, desk.bench.samples());
    title(ui, "Picture");
    ui.horizontal(|ui| {
        for (key, shading) in (1..).zip(Shading::ALL) {
            let choice = ui.selectable_label(
                look.shading == shading && look.pass == Pass::Color,
                shading.name(),
            );
            desk.give_on(choice, &format!("Shading ({key})"), Command::SetShading(shading));
        }
        row_from_the_right(ui, |ui| {
            if number(ui, desk, DragValue::new(&mut samples).range(1..=MAX_SAMPLES)) {
                desk.give(Command::SetSamples(samples));
            }
            ui.colored_label(FAINT, "spp").on_hover_text("Samples a pixel");
        });
    });
    ui.horizontal(|ui| {
        for &pass in &Pass::VARIANTS[1..] {
            let hint = pass.get_documentation().map(|help| format!("{help} (P)"));
            let next = if look.pass == pass { Pass::Color } else { pass };
            desk.give_on(
                ui.selectable_label(look.pass == pass, <&str>::from(pass)),
                &hint.unwrap_or_default(),
                Command::SetPass(next),
            );
        }
    });
    let [value, own] =
        [desk.bench.lens(), desk.bench.dials.lens].map(|lens| lens.exposure.unwrap_or(0.0));
    if let exposure @ Some(_) =
        (Row { own: Some(own), ..Row::new("exposure", value, -6.0..=6.0, STOPS) }).show(ui, desk)
    {
        desk.give(Command::SetLens(Lens { exposure, ..Lens::default() }));
    }
}

fn camera(ui: &mut Ui, desk: &mut Desk) {
    let (bench, navigator) = (desk.bench, &desk.bench.navigator);
    title(ui, "Camera");
    ui.horizontal(|ui| {
        desk.give_on(ui.button("Frame all"), "A", Move::FrameAll);
        for (axis, name) in Section::AXES.map(str::to_uppercase).into_iter().enumerate() {
            let side =
                Vec3::ith(axis, if ui.input(|input| input.modifiers.shift) { -1.0 } else { 1.0 });
            desk.give_on(
                ui.button(&name),
                &format!("Look along the axis ({name}); with Shift, from behind"),
                Move::LookFrom(side),
            );
        }
        let is_parallel = bench.projection() == Projection::Orthographic;
        desk.give_on(
            ui.selectable_label(is_parallel, "ortho"),
            "Parallel rays (O)",
            Command::ToggleOrthographic,
        );
        desk.give_on(
            ui.selectable_label(navigator.flight.is_some(), "fly"),
            "Fly with W A S D (F)",
            Move::ToggleFlight,
        );
    });
    ui.horizontal(|ui| {
        desk.give_on(ui.button("Reset"), "Back to the file's camera (R)", Command::ResetCamera);
        desk.give_on(
            ui.add_enabled(navigator.can_undo(), Button::new("Undo")),
            "Ctrl+Z",
            Move::Undo,
        );
        desk.give_on(
            ui.add_enabled(navigator.can_redo(), Button::new("Redo")),
            "Ctrl+Shift+Z",
            Move::Redo,
        );
    });
    let fov = Row {
        own: Some(bench.dials.viewpoint.fov()),
        ..Row::new("fov", bench.camera().fov, 5.0..=120.0, Rule::Aperture)
    };
    if let Some(fov) = fov.show(ui, desk) {
        desk.give(Move::SetFov(fov));
    }
    let [value, own] = [bench.lens(), bench.dials.lens].map(|lens| lens.aperture.unwrap_or(0.0));
    let widest = round(0.1 * bench.camera().distance(), 0.01 * bench.camera().distance()).max(own);
    if let aperture @ Some(_) =
        (Row { own: Some(own), ..Row::new("aperture", value, 0.0..=widest, Rule::NotNegative) })
            .show(ui, desk)
    {
        desk.give(Command::SetLens(Lens { aperture, ..Lens::default() }));
    }
}

fn inspect(ui: &mut Ui, desk: &mut Desk) {
    let (bench, section) = (desk.bench, desk.bench.bindings.section);
    title(ui, "Inspect");
    ui.horizontal(|ui| {
        desk.give_on(
            ui.selectable_label(bench.survey.tape.is_some(), "measure"),
            "Click two points (M)",
            Command::ToggleTape,
        );
        desk.give_on(
            ui.selectable_label(section.is_some(), "section"),
            "Cut the shapes open (C)",
            Command::ToggleSection,
        );
        let Some(section) = section else { return };
        for (axis, name) in Section::AXES.into_iter().enumerate() {
            desk.give_on(
                ui.selectable_label(section.axis == axis, name),
                "Cut across this axis",
                Command::SetSection(bench.section_along(axis)),
            );
        }
        let flipped = Section { is_flipped: !section.is_flipped, ..section };
        desk.give_on(ui.button("Flip"), "Keep the other side", Command::SetSection(flipped));
    });
    let Some(section) = section else { return };
    let [min, max] = [bench.subject().min, bench.subject().max]
        .map(|corner| round(corner[section.axis], 1e-3 * bench.subject().radius()));
    if let Some(offset) =
        Row::new("offset", section.offset, min..=max, Rule::Coordinate).show(ui, desk)
    {
        desk.give(Command::SetSection(Section { offset, ..section }));
    }
}

fn frame_time(ui: &mut Ui, desk: &mut Desk) {
    title(ui, "Frame time");
    graph::show(ui, desk.status, desk.timings);
}

fn title(ui: &mut Ui, text: &str) {
    ui.add_space(4.0);
    ui.label(caption(text));
}

fn row_from_the_right(ui: &mut Ui, fill: impl FnOnce(&mut Ui)) {
    let size = vec2(ui.available_width(), ui.spacing().interact_size.y);
    ui.allocate_ui_with_layout(size, Layout::right_to_left(Align::Center), fill);
}
