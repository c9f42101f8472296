//! Thread 0 waits for one signal more than the others send, and hangs.

#![cfg_attr(target_os = "none", no_std, no_main)]

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, Object, Update, declare, kernel_enter, kernel_exit};
use fabric::{SyncEvent, handle, update, wait_gt};

dpa_runtime::entry!(kernel);

static ARRIVED: SyncEvent = SyncEvent::new();

fn kernel(thread: &Thread) {
    let lane = thread.ring().claim(thread.rank());
    kernel_enter!(&lane, "stuck_wait", thread.rank(), thread.count());
    if thread.rank() == 0 {
        declare!(&lane, "arrived", handle(&ARRIVED), Object::SyncEvent, 0);
        // The bug: the wait is for more than the others' number, and not for that number.
        wait_gt!(&lane, thread, &ARRIVED, u64::from(thread.count()) - 1);
    } else {
        update!(&lane, &ARRIVED, Update::Add, 1);
    }
    kernel_exit!(&lane, Exit::Finish);
}
