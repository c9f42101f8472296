//! The threads share some work, and then meet. The last one gets all that is left over, which takes
//! it `--arg` milliseconds.

#![cfg_attr(target_os = "none", no_std, no_main)]

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, Update, kernel_enter, kernel_exit, span};
use fabric::{SyncEvent, update, wait_gt};

dpa_runtime::entry!(kernel);

static DONE: SyncEvent = SyncEvent::new();

fn kernel(thread: &Thread) {
    let lane = thread.ring().claim(thread.rank());
    kernel_enter!(&lane, "straggler", thread.rank(), thread.count());
    // The bug: the rest is not shared out.
    let items = if thread.rank() + 1 == thread.count() { thread.arg().unwrap_or(300) } else { 1 };
    let work = span!(&lane, "work", items: u64);
    (0..items).for_each(|_| thread.sleep_us(1000));
    drop(work);
    update!(&lane, &DONE, Update::Add, 1);
    if thread.rank() == 0 {
        wait_gt!(&lane, thread, &DONE, u64::from(thread.count()) - 1);
        thread.sleep_us(1000);
    }
    kernel_exit!(&lane, Exit::Finish);
}
