//! The panel's fonts and colours.

use std::sync::Arc;

use egui::{
    Color32, Context, FontData, FontDefinitions, FontFamily, Frame, Stroke, TextStyle, Theme, vec2,
};

pub(super) const MARGIN: f32 = 10.0;
pub(super) const ACCENT: Color32 = Color32::from_rgb(255, 184, 82);
pub(super) const COOL: Color32 = Color32::from_rgb(104, 176, 255);
pub(super) const ERROR: Color32 = Color32::from_rgb(255, 128, 116);
pub(super) const FAINT: Color32 = Color32::from_gray(150);

pub(super) fn card() -> Frame {
    let fill = Color32::from_rgba_unmultiplied(20, 21, 25, 236);
    Frame::new()
        .fill(fill)
        .stroke(Stroke::new(1.0, Color32::from_white_alpha(14)))
        .corner_radius(6)
        .inner_margin(MARGIN)
}

pub(super) fn context() -> Context {
    let (context, mut fonts) = (Context::default(), FontDefinitions::empty());
    for (family, bytes) in [
        (FontFamily::Proportional, dejavu::sans::regular()),
        (FontFamily::Monospace, dejavu::sans_mono::regular()),
    ] {
        fonts.font_data.insert(family.to_string(), Arc::new(FontData::from_static(bytes)));
        fonts.families.insert(family.clone(), vec![family.to_string()]);
    }
    context.set_fonts(fonts);
    context.set_theme(Theme::Dark);
    context.options_mut(|options| options.zoom_with_keyboard = false);
    context.global_style_mut(|style| {
        // Whatever moves by itself keeps the GPU awake.
        style.animation_time = 0.0;
        style.visuals.text_cursor.blink = false;
        style.interaction.selectable_labels = false;
        style.spacing.item_spacing = vec2(5.0, 5.0);
        style.spacing.button_padding = vec2(6.0, 2.0);
        style.visuals.slider_trailing_fill = true;
        style.visuals.selection.bg_fill = Color32::from_rgb(142, 96, 30);
        style.visuals.selection.stroke.color = Color32::WHITE;
        style.visuals.widgets.noninteractive.fg_stroke.color = Color32::from_gray(205);
        style.visuals.widgets.inactive.fg_stroke.color = Color32::from_gray(215);
        for (kind, font) in &mut style.text_styles {
            font.size = match kind {
                TextStyle::Heading => 14.0,
                TextStyle::Small => 10.0,
                _ => 11.5,
            };
        }
    });
    context
}

/// The caption over a group of rows.
pub(super) fn caption(text: &str) -> egui::RichText {
    egui::RichText::new(text.to_uppercase()).small().color(FAINT).extra_letter_spacing(1.0)
}
