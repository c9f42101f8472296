//! Counts the cycles that recording takes, and records the counts. Under
//! `--count-instructions` they are instructions.
//!
//! Each subject is a function that is called `--arg` times through a pointer, so that nothing is
//! hoisted out of the loop. `cargo xtask bench` subtracts a function that only returns.

#![cfg_attr(target_os = "none", no_std, no_main)]

use core::hint::black_box;

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, Lane, event, kernel_enter, kernel_exit, span};

dpa_runtime::entry!(kernel);

/// How often the dearer subjects are called.
const FEW: u32 = 250;

type Subject = extern "C" fn(&Lane, u32, u32);

extern "C" fn empty(_: &Lane, _: u32, _: u32) {}

extern "C" fn reference(lane: &Lane, qp: u32, len: u32) {
    event!(lane, "post", qp: u32, len: u32);
}

/// The benchmark masks this category.
extern "C" fn masked(lane: &Lane, qp: u32, len: u32) {
    event!(lane, category: 7, "post", qp: u32, len: u32);
}

extern "C" fn spanned(lane: &Lane, qp: u32, len: u32) {
    let _span = span!(lane, "post", qp: u32, len: u32);
}

extern "C" fn addresses(lane: &Lane, from: u64, to: u64, key: u64, flag: u64) {
    event!(lane, "copy", #[fixed] from: u64, #[fixed] to: u64, #[fixed] key: u64, #[fixed] flag: u64);
}

extern "C" fn activation(thread: &Thread) {
    let lane = thread.ring().claim(0);
    kernel_enter!(&lane, "activation", 0, 1);
    kernel_exit!(&lane, Exit::Reschedule);
}

#[inline(never)]
fn repeat(lane: &Lane, subject: Subject, times: u32) {
    for i in 0..times {
        black_box(subject)(lane, i & 63, 64 << (i & 7));
    }
}

fn kernel(thread: &Thread) {
    let times = thread.arg().unwrap_or(1000) as u32;
    let lane = thread.ring().claim(thread.rank());
    kernel_enter!(&lane, "cost", thread.rank(), thread.count());
    for (subject, function) in [
        ("empty", empty as Subject),
        ("masked", masked),
        ("reference", reference),
        ("spanned", spanned),
    ] {
        let _span = span!(&lane, "repeat", subject: &str);
        repeat(&lane, function, times);
    }
    for i in 0..u64::from(times.min(FEW)) {
        black_box(addresses as extern "C" fn(&Lane, _, _, _, _))(&lane, i, i, i, i);
    }
    kernel_exit!(&lane, Exit::Finish);
    (0..times.min(FEW)).for_each(|_| black_box(activation as extern "C" fn(&Thread))(thread));
}
