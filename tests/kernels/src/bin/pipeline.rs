//! A correct kernel that looks wrong. Each thread hands `--arg` batches to the next, and the last to the
//! host. The first waits for the host, some wait once for several batches, and none for its last credit.

#![cfg_attr(target_os = "none", no_std, no_main)]

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, Object, Update, declare, kernel_enter, kernel_exit, span};
use fabric::{MAX_THREADS, SyncEvent, handle, update, wait_gt};

dpa_runtime::entry!(kernel);

/// Each thread's input, and then the host's.
static FILLED: [SyncEvent; MAX_THREADS + 1] = [const { SyncEvent::new() }; _];
static CREDITS: [SyncEvent; MAX_THREADS + 1] = [const { SyncEvent::new() }; _];
/// How far a thread may be ahead of the next.
const WINDOW: u64 = 4;

fn kernel(thread: &Thread) {
    let ((rank, count), batches) = (fabric::rank_and_count(thread), thread.arg().unwrap_or(12));
    let lane = thread.ring().claim(thread.rank());
    kernel_enter!(&lane, "pipeline", thread.rank(), thread.count());
    if rank == 0 {
        for (key, filled) in (0..).zip(&FILLED[..=count]) {
            declare!(&lane, "filled", handle(filled), Object::SyncEvent, key);
        }
        // As the host would.
        FILLED[0].add(batches);
    }
    let step = if rank % 4 == 3 { 3 } else { 1 };
    for batch in 0..batches {
        if batch % step == 0 {
            wait_gt!(&lane, thread, &FILLED[rank], (batch + step).min(batches) - 1);
        }
        if batch >= WINDOW && rank + 1 < count {
            wait_gt!(&lane, thread, &CREDITS[rank + 1], batch - WINDOW);
        }
        let _span = span!(&lane, "stage", batch: u64);
        update!(&lane, &FILLED[rank + 1], Update::Add, 1);
        update!(&lane, &CREDITS[rank], Update::Add, 1);
    }
    kernel_exit!(&lane, Exit::Finish);
}
