//! Records one event a millisecond until it is stopped, or `--arg` times.

#![cfg_attr(target_os = "none", no_std, no_main)]

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, event, kernel_enter, kernel_exit};

dpa_runtime::entry!(kernel);

fn kernel(thread: &Thread) {
    let lane = thread.ring().claim(thread.rank());
    kernel_enter!(&lane, "ticker", thread.rank(), thread.count());
    let mut due = thread.now_us();
    for n in (0..thread.arg().unwrap_or(u64::MAX)).take_while(|_| !thread.stop_requested()) {
        event!(&lane, "tick", n: u64);
        // A chunk would take half a second to fill.
        lane.flush();
        due += 1000;
        thread.sleep_us(due.saturating_sub(thread.now_us()) as u32);
    }
    kernel_exit!(&lane, Exit::Finish);
}
