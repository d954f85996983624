//! The Open dialog: a folder's scenes, designs, shaders, meshes and volumes.

use std::io;
use std::path::{Path, PathBuf};

use egui::{Button, Context, Key, RichText, TextEdit};

use super::UiContext;
use super::dialogs::dialog;
use super::theme::{COOL, ERROR, FAINT};
use crate::console::Printable;
use crate::scene::Scene;
use crate::viewer::command::{Command, Effect, Source};

const WIDTH: f32 = 420.0;

pub(super) struct Browser {
    folder: PathBuf,
    /// What has been typed: a path, or a part of a name that narrows the list.
    typed: String,
    /// Whether each is a file, and its path. Folders come first.
    entries: io::Result<Vec<(bool, PathBuf)>>,
}

impl Browser {
    pub fn at(folder: &Path) -> Self {
        let folder = Path::new(".").join(folder);
        let folder = std::path::absolute(&folder).unwrap_or(folder);
        let entries = folder.read_dir().map(|entries| {
            let shown =
                entries.flatten().filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
            let mut entries: Vec<_> = shown.map(|it| (!it.path().is_dir(), it.path())).collect();
            entries.retain(|(is_file, path)| !is_file || Scene::is_named_like_one(path));
            entries.sort_by_cached_key(|(is_file, path)| (*is_file, name(path).to_lowercase()));
            entries
        });
        Self { folder, typed: String::new(), entries }
    }

    pub fn show(&mut self, context: &Context, ui_context: &mut UiContext) {
        let mut chosen = None;
        dialog(context, ui_context, "Open", WIDTH, 1, |ui, ui_context, _| {
            ui.horizontal(|ui| {
                if ui.button("Up").clicked() {
                    chosen = self.folder.parent().map(Path::to_owned);
                }
                ui.add(
                    egui::Label::new(RichText::new(self.folder.printable()).color(FAINT))
                        .truncate(),
                );
            });
            let field = TextEdit::singleline(&mut self.typed)
                .hint_text("a name or a path")
                .desired_width(WIDTH);
            ui.add(field).request_focus();
            let (entries, part) =
                (self.entries.as_deref().unwrap_or_default(), self.typed.to_lowercase());
            let listed: Vec<_> = entries
                .iter()
                .filter(|(_, path)| name(path).to_lowercase().contains(&part))
                .collect();
            if ui.input(|input| input.key_pressed(Key::Escape)) {
                ui_context.push(Command::Dismiss);
            } else if ui.input(|input| input.key_pressed(Key::Enter)) && !part.is_empty() {
                let typed = self.folder.join(&self.typed);
                let first = listed.first().filter(|_| !typed.exists());
                chosen = Some(first.map_or(typed, |(_, path)| path.clone()));
            }
            match &self.entries {
                Err(error) => drop(ui.colored_label(ERROR, format!("cannot list it: {error}"))),
                Ok(_) if listed.is_empty() => drop(
                    ui.colored_label(FAINT, "No scene, design, shader, mesh, volume or points"),
                ),
                Ok(_) => {}
            }
            for (is_file, path) in listed {
                let text = if *is_file {
                    RichText::new(name(path))
                } else {
                    RichText::new(name(path) + "/").color(COOL)
                };
                if ui.add(Button::new(text).frame_when_inactive(false).truncate()).clicked() {
                    chosen = Some(path.clone());
                }
            }
        });
        match chosen {
            Some(folder) if folder.is_dir() => *self = Self::at(&folder),
            Some(file) if file.exists() => {
                ui_context.push(Command::Dismiss);
                ui_context.push(Effect::Open(Source::File(file)));
            }
            Some(missing) => {
                ui_context.input_error = Some(format!("there is no {}", missing.printable()))
            }
            None => {}
        }
    }
}

fn name(path: &Path) -> String {
    Path::new(path.file_name().unwrap_or_default()).printable()
}
