//! What opens in the middle of the window: the list of keys, the gallery, and the question about
//! unsaved changes.

use egui::{
    Align, Align2, Area, Button, Color32, ColorImage, Context, Grid, Image, Layout, Order,
    ScrollArea, Stroke, TextureHandle, TextureOptions, Ui, vec2,
};

use super::UiContext;
use super::theme::{ACCENT, MARGIN, caption, card};
use crate::import::builtin::GALLERY;
use crate::viewer::command::{Command, Effect, Source};
use crate::viewer::keys::KEYS;

const KEYS_WIDTH: f32 = 420.0;
const QUESTION_WIDTH: f32 = 320.0;
const THUMBNAIL: egui::Vec2 = vec2(208.0, 117.0);
const MAX_THUMBNAILS_ACROSS: usize = 4;

pub(super) fn keys(context: &Context, ui_context: &mut UiContext) {
    dialog(context, ui_context, "Keys", KEYS_WIDTH, 2, |ui, _, columns| {
        ui.columns(columns, |columns| {
            for (index, (title, keys)) in KEYS.iter().enumerate() {
                let ui = &mut columns[index % columns.len()];
                ui.label(caption(title));
                Grid::new(title).min_col_width(120.0).min_row_height(0.0).show(ui, |ui| {
                    for (key, action) in *keys {
                        ui.colored_label(ACCENT, *key);
                        ui.label(*action);
                        ui.end_row();
                    }
                });
                ui.add_space(MARGIN);
            }
        });
    });
}

/// `thumbnails` are decoded when they are first needed.
pub(super) fn gallery(
    context: &Context,
    ui_context: &mut UiContext,
    thumbnails: &mut Vec<TextureHandle>,
) {
    thumbnails.extend(GALLERY[thumbnails.len()..].iter().map(|(builtin, jpeg)| {
        let picture = image::load_from_memory(jpeg).expect("it is part of the program").into_rgb8();
        let size = [picture.width(), picture.height()].map(|side| side as usize);
        context.load_texture(
            builtin.name,
            ColorImage::from_rgb(size, &picture),
            TextureOptions::LINEAR,
        )
    }));
    dialog(
        context,
        ui_context,
        "Gallery",
        THUMBNAIL.x,
        MAX_THUMBNAILS_ACROSS,
        |ui, ui_context, columns| {
            if let Some(file) = &ui_context.status.left_file
                && ui.button(format!("Back to {}", file.name())).clicked()
            {
                ui_context.push(Effect::Open(file.clone()));
            }
            Grid::new("scenes").show(ui, |ui| {
                for (count, ((builtin, _), thumbnail)) in
                    (1..).zip(GALLERY.iter().zip(&*thumbnails))
                {
                    let picture =
                        Image::new(thumbnail).fit_to_exact_size(THUMBNAIL).corner_radius(3);
                    let button = ui.add(Button::image(picture).frame(false));
                    let (painter, rect) = (ui.painter(), button.rect);
                    let name = painter.layout_no_wrap(
                        builtin.name.to_owned(),
                        egui::TextStyle::Body.resolve(ui.style()),
                        Color32::WHITE,
                    );
                    let plate = Align2::LEFT_BOTTOM
                        .anchor_size(rect.left_bottom() + vec2(8.0, -6.0), name.size());
                    painter.rect_filled(
                        plate.expand2(vec2(4.0, 2.0)),
                        3,
                        Color32::from_black_alpha(170),
                    );
                    painter.galley(plate.min, name, Color32::WHITE);
                    if button.hovered() {
                        painter.rect_stroke(
                            rect,
                            3,
                            Stroke::new(2.0, ACCENT),
                            egui::StrokeKind::Inside,
                        );
                    }
                    if button.clicked() {
                        ui_context.push(Effect::Open(Source::Builtin(*builtin)));
                    }
                    if count % columns == 0 {
                        ui.end_row();
                    }
                }
            });
        },
    );
}

pub(super) fn leaving(context: &Context, ui_context: &mut UiContext) {
    let next = match &ui_context.state.leaving {
        None => return,
        Some(Effect::Open(source)) => format!("opening {}", source.name()),
        Some(_) => "quitting".to_owned(),
    };
    let area = Area::new(egui::Id::unique("leaving"))
        .order(Order::Tooltip)
        .anchor(Align2::CENTER_CENTER, [0.0; 2]);
    area.fade_in(false).show(context, |ui| {
        card().fill(card().fill.to_opaque()).stroke(Stroke::new(1.0, ACCENT)).show(ui, |ui| {
            ui.set_width(QUESTION_WIDTH.min(context.content_rect().width() - 3.0 * MARGIN));
            ui.heading("Unsaved changes");
            ui.label(format!("Save the changes to {} before {next}?", ui_context.status.name));
            ui.horizontal_wrapped(|ui| {
                for (text, key, command) in [
                    ("Save", "Ctrl+S", Effect::Save.into()),
                    ("Discard", "Ctrl+D", Command::Discard),
                    ("Cancel", "Esc", Command::Dismiss),
                ] {
                    if ui.add(Button::new(text).shortcut_text(key)).clicked() {
                        ui_context.push(command);
                    }
                }
            });
        });
    });
}

/// `fill` is told how many columns of this width there is room for.
pub(super) fn dialog(
    context: &Context,
    ui_context: &mut UiContext,
    title: &'static str,
    width: f32,
    most_columns: usize,
    fill: impl FnOnce(&mut Ui, &mut UiContext, usize),
) {
    let room = context.content_rect().size() - vec2(4.0 * MARGIN, 7.0 * MARGIN);
    let area = Area::new(egui::Id::unique(title))
        .order(Order::Foreground)
        .anchor(Align2::CENTER_CENTER, [0.0; 2])
        .fade_in(false);
    area.show(context, |ui| {
        let gap = ui.spacing().item_spacing.x;
        let columns = ((room.x / (width + gap)) as usize).clamp(1, most_columns);
        card().fill(card().fill.to_opaque()).show(ui, |ui| {
            ui.set_width(columns as f32 * (width + gap) - gap);
            ui.horizontal(|ui| {
                ui.heading(title);
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    ui_context.push_on(ui.button("Close"), "Esc", Command::Dismiss)
                });
            });
            ScrollArea::vertical()
                .max_height(room.y)
                .min_scrolled_height(room.y)
                .show(ui, |ui| fill(ui, ui_context, columns));
        });
    });
}
