//! The one definition of what a device writes and a host reads.
//!
//! This crate is internal to `dpa-runtime` and `dpa-trace`: the bytes that it describes are
//! stable, its Rust items are not. `cargo xtask generate` writes the C headers and the manual's
//! tables from it.

#![no_std]

#[cfg(not(all(target_endian = "little", target_pointer_width = "64")))]
compile_error!("dpa-trace supports 64-bit little-endian machines only");

pub mod control;
pub mod frame;
pub mod launch;
pub mod ring;
pub mod selection;
pub mod site;
pub mod structure;
pub mod v1;
pub mod vocabulary;
