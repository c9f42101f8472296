//! An event handler with a latency outlier: one packet in 100,000 takes about half a millisecond.
//!
//! Each thread handles `--arg` packets, or goes on until it is stopped. Each packet is an activation.

#![cfg_attr(target_os = "none", no_std, no_main)]

use core::hint::black_box;

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, Lane, event, kernel_enter, kernel_exit, span};

dpa_runtime::entry!(kernel);

const TCP: u8 = 6;
const GRE: u8 = 47;

fn kernel(thread: &Thread) {
    let each = thread.arg().unwrap_or(1 << 40);
    let first = u64::from(thread.rank()) * each;
    for id in (first..first + each).take_while(|_| !thread.stop_requested()) {
        on_packet(thread, id);
    }
}

fn on_packet(thread: &Thread, id: u64) {
    let proto = if id % 100_000 == 7_777 { GRE } else { TCP };
    let len = if id % 200 == 3 { 9000 } else { 1500 };
    let lane = thread.ring().claim(thread.rank());
    kernel_enter!(&lane, "on_packet", thread.rank(), 0);
    event!(&lane, "receive", id: u64, proto: u8, len: u32);
    if proto == GRE {
        find_tunnel(thread, &lane);
    }
    let sum = (0..len / 8).fold(id, |sum, word| black_box(sum.rotate_left(5) ^ u64::from(word)));
    event!(&lane, "send", #[hex] checksum: u16 = sum as u16);
    kernel_exit!(&lane, Exit::Reschedule);
}

/// Stands for a walk through a table that has no index.
fn find_tunnel(thread: &Thread, lane: &Lane) {
    let _span = span!(lane, "find_tunnel");
    let start = thread.now_us();
    while thread.now_us() - start < 500 {}
}
