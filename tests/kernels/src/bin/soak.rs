//! Records `--arg` events of several lengths, whose values follow from their lanes and numbers.

#![cfg_attr(target_os = "none", no_std, no_main)]

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, event, kernel_enter, kernel_exit};

dpa_runtime::entry!(kernel);

fn kernel(thread: &Thread) {
    let lane = thread.ring().claim(thread.rank());
    kernel_enter!(&lane, "soak", thread.rank(), thread.count());
    for seq in 1..=thread.arg().unwrap_or(1000) {
        event!(&lane, "checked", check: u32 = fabric::check_value(thread.rank(), seq));
    }
    kernel_exit!(&lane, Exit::Finish);
}
