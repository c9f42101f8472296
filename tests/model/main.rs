//! Runs the real writer and the real reader in one process. This test program is the image.

mod clocks;
mod damage;
mod frames;
mod golden;
mod lanes;
mod limits;
mod reader;
mod rig;
mod time;
mod weak;
mod weak_memory;
