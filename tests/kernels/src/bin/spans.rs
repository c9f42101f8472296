//! Records `--arg` spans with the reference event's fields, as fast as it can.

#![cfg_attr(target_os = "none", no_std, no_main)]

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, kernel_enter, kernel_exit, span};

dpa_runtime::entry!(kernel);

fn kernel(thread: &Thread) {
    let lane = thread.ring().claim(thread.rank());
    kernel_enter!(&lane, "spans", thread.rank(), thread.count());
    for i in 0..thread.arg().unwrap_or(1000) {
        let _span = span!(&lane, "post", qp: u32 = (i & 63) as u32, len: u32 = 64 << (i & 7));
    }
    kernel_exit!(&lane, Exit::Finish);
}
