//! The `isolume` program, run as a user runs it.

#![cfg(target_os = "linux")]

mod commands;
mod data;
mod drivers;
mod film;
mod formats;
mod formulas;
mod gpu;
#[cfg(target_arch = "x86_64")]
mod intel;
mod long_work;
mod oclgrind;
mod oidn;
mod openscad;
mod safety;
mod screen;
mod sharing;
mod snapshots;
mod surroundings;
mod test_dir;
mod viewer;
mod wayland;
