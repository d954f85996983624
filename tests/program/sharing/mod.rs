//! `isolume::interop` and its examples: against the double in `tests/double`, and on a real GPU.

#![allow(unsafe_code)]

mod behaviour;
mod examples;
mod faults;
pub mod rig;
mod soak;
mod violations;
