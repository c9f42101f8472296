//! What a lane leaves out when the host asks it to sample, to mute or to keep only slow units.
//!
//! These tests run the Rust writer. `tests/c_writer` holds the C writer to the same behaviour.

mod keeping;
mod muting;
mod sampling;
mod stalled;

use dpa_runtime::{Exit, event, kernel_enter, kernel_exit};

use crate::clocks;
use crate::rig::{CoherentLane, Decoded, Rig, number};

const LIMIT_NS: u64 = 50_000;

/// A ring of one lane that keeps only the units that take at least [`LIMIT_NS`].
fn keeping() -> Rig {
    let mut rig = Rig::selecting(1, 16, 1024);
    rig.select(|request| request.keep_slower_than_ns = Some(LIMIT_NS));
    rig
}

/// One activation of an event handler.
fn handle(rig: &Rig, thread: u32, id: u64, work: impl FnOnce(&CoherentLane)) {
    let lane = rig.claim(thread);
    kernel_enter!(&lane, "on_request", thread, 0);
    event!(&lane, "request", id: u64);
    work(&lane);
    kernel_exit!(&lane, Exit::Reschedule);
}

fn taking(nanoseconds: u64) -> impl FnOnce(&CoherentLane) {
    move |_| clocks::pass(nanoseconds)
}

/// The ids of the requests that were recorded.
fn ids(decoded: &Decoded) -> Vec<u64> {
    decoded.named("request").map(|event| number(&event["fields"]["id"])).collect()
}
