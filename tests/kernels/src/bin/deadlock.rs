//! Each thread signals the next and waits for the one before, for `--arg` rounds. In the last round
//! they all wait first, and hang.

#![cfg_attr(target_os = "none", no_std, no_main)]

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, Object, Update, declare, kernel_enter, kernel_exit};
use fabric::{MAX_THREADS, SyncEvent, handle, update, wait_gt};

dpa_runtime::entry!(kernel);

static TURNS: [SyncEvent; MAX_THREADS] = [const { SyncEvent::new() }; _];

fn kernel(thread: &Thread) {
    let ((rank, count), rounds) = (fabric::rank_and_count(thread), thread.arg().unwrap_or(3));
    let (own, next) = (&TURNS[rank], &TURNS[(rank + 1) % count]);
    let lane = thread.ring().claim(thread.rank());
    kernel_enter!(&lane, "deadlock", thread.rank(), thread.count());
    declare!(&lane, "turn", handle(own), Object::SyncEvent, rank as u64);
    declare!(&lane, "turn", handle(next), Object::SyncEvent, ((rank + 1) % count) as u64);
    for round in 0..rounds {
        update!(&lane, next, Update::Add, 1);
        wait_gt!(&lane, thread, own, round);
    }
    // The bug: these two are the wrong way round.
    wait_gt!(&lane, thread, own, rounds);
    update!(&lane, next, Update::Add, 1);
    kernel_exit!(&lane, Exit::Finish);
}
