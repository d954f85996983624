//! `isolume recipe`

use std::path::PathBuf;

use super::print;
use crate::console::Printable;
use crate::error::{ErrorKind, Result};
use crate::job::{Recipe, command};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A picture or a film from `isolume render`
    #[arg(value_name = "FILE")]
    path: PathBuf,
}

pub(super) fn run(Arguments { path }: &Arguments) -> Result<()> {
    let name = path.printable();
    let recipe = Recipe::of_file(path)
        .map_err(|error| ErrorKind::Io.error(format!("cannot read {name}: {error}")))?;
    let lack = || {
        ErrorKind::Io
            .error(format!("{name} has no recipe; another program has made it, or saved it again"))
    };
    print(&command::for_this_system(&recipe.ok_or_else(lack)?.command).printable())
}
