//! A strict stand-in for a driver that shares. It checks isolume's logic, and is no evidence about
//! any real driver.
//!
//! One library is both an OpenCL layer in front of PoCL and a GLVND vendor in front of Mesa, so it
//! sees the calls of both APIs. It shares by copying: into OpenCL at the acquire, and back only when
//! the release is waited for. A breach of Khronos's rules ends the process, and its last line on
//! stderr counts the objects that are still alive. `DOUBLE_PLAYS` lists the [`fault`]s to put on.
//!
//! Every `unsafe` here rests on the same ground: a function is called as its specification says,
//! with the arguments that the program gave for it.

#![cfg(target_os = "linux")]

mod device;
mod fault;
mod layer;
mod ledger;
mod mesa;
mod quirks;
mod sharing;
mod vendor;
