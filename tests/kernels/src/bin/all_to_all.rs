//! Each thread writes a word to every other and signals it, then waits for every other's. It reads
//! no completion.

#![cfg_attr(target_os = "none", no_std, no_main)]

use core::sync::atomic::{AtomicU64, Ordering};

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, Object, declare, event, kernel_enter, kernel_exit, span};
use fabric::{FLUSH, MAX_THREADS, OPTIMIZE_REPORTS, Queue, SyncEvent, handle, post, wait_gt};

dpa_runtime::entry!(kernel);

/// What one thread has from one peer.
struct Slot {
    word: AtomicU64,
    ready: SyncEvent,
}

static QUEUES: [Queue; MAX_THREADS] = [const { Queue::new() }; _];
/// By receiver, then by sender.
static SLOTS: [[Slot; MAX_THREADS]; MAX_THREADS] =
    [const { [const { Slot { word: AtomicU64::new(0), ready: SyncEvent::new() } }; _] }; _];

fn word(from: usize, to: usize) -> u64 {
    (1000 * (from + 1) + to) as u64
}

fn kernel(thread: &Thread) {
    let (rank, count) = fabric::rank_and_count(thread);
    let peers = || (rank + 1..count).chain(0..rank);
    let lane = thread.ring().claim(thread.rank());
    kernel_enter!(&lane, "all_to_all", thread.rank(), thread.count());

    for peer in peers() {
        let _span = span!(&lane, "send", peer: usize);
        let (queue, slot) = (&QUEUES[rank], &SLOTS[peer][rank]);
        post!(&lane, queue, peer, OPTIMIZE_REPORTS, write(&slot.word, word(rank, peer)));
        post!(&lane, queue, peer, OPTIMIZE_REPORTS | FLUSH, signal(&slot.ready, 1));
    }

    let mut sum = 0;
    for peer in peers() {
        let slot = &SLOTS[rank][peer];
        declare!(
            &lane,
            "ready",
            handle(&slot.ready),
            Object::SyncEvent,
            (rank * count + peer) as u64
        );
        wait_gt!(&lane, thread, &slot.ready, 0);
        sum += slot.word.load(Ordering::Relaxed);
    }
    event!(&lane, "result", sum: u64);
    assert_eq!(sum, peers().map(|peer| word(peer, rank)).sum::<u64>(), "a wrong sum");
    kernel_exit!(&lane, Exit::Finish);
}
