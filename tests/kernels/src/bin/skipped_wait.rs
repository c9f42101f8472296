//! An all-to-all whose thread 0 skips its last wait, and so adds up a word that has not arrived. Every
//! post completes cleanly.

#![cfg_attr(target_os = "none", no_std, no_main)]

use core::sync::atomic::{AtomicU64, Ordering};

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, Object, declare, event, kernel_enter, kernel_exit};
use fabric::{
    FLUSH, MAX_THREADS, OPTIMIZE_REPORTS, Queue, SyncEvent, declare_queue, handle, next_completion,
    post, wait_gt,
};

dpa_runtime::entry!(kernel);

static QUEUES: [Queue; MAX_THREADS] = [const { Queue::new() }; _];
/// By receiver, then by sender.
static WORDS: [[AtomicU64; MAX_THREADS]; MAX_THREADS] =
    [const { [const { AtomicU64::new(0) }; _] }; _];
static READY: [[SyncEvent; MAX_THREADS]; MAX_THREADS] =
    [const { [const { SyncEvent::new() }; _] }; _];
/// Makes the race go the wrong way in every run.
static SUMMED: SyncEvent = SyncEvent::new();

fn kernel(thread: &Thread) {
    let (rank, count) = fabric::rank_and_count(thread);
    let (queue, peers) = (&QUEUES[rank], || (rank + 1..count).chain(0..rank));
    let lane = thread.ring().claim(thread.rank());
    kernel_enter!(&lane, "skipped_wait", thread.rank(), thread.count());
    declare_queue!(&lane, queue, rank as u64);
    for peer in peers() {
        declare!(
            &lane,
            "ready",
            handle(&READY[rank][peer]),
            Object::SyncEvent,
            (rank * count + peer) as u64
        );
    }

    for peer in peers().rev() {
        let is_late = (rank, peer) == (count - 1, 0);
        fabric::spin(thread, || (!is_late || SUMMED.get() > 0).then_some(()));
        post!(&lane, queue, peer, OPTIMIZE_REPORTS, write(&WORDS[peer][rank], rank as u64 + 1));
        post!(&lane, queue, peer, FLUSH, signal(&READY[peer][rank], 1));
        next_completion!(&lane, thread, queue);
    }

    let (mut sum, mut expected) = (0, 0);
    for peer in peers() {
        // The bug: it takes the last peer for itself, where the ring of ranks wraps.
        if (peer + 1) % count != rank || rank != 0 {
            wait_gt!(&lane, thread, &READY[rank][peer], 0);
        }
        sum += WORDS[rank][peer].load(Ordering::Relaxed);
        expected += peer as u64 + 1;
    }
    event!(&lane, "result", sum: u64, expected: u64);
    kernel_exit!(&lane, Exit::Finish);
    SUMMED.add(u64::from(rank == 0));
}
