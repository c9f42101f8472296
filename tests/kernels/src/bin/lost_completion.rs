//! Each thread writes five words in batches of two, and flushes each full batch. The fifth post never
//! starts, so the thread gives up on its completion.

#![cfg_attr(target_os = "none", no_std, no_main)]

use core::sync::atomic::AtomicU64;

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, kernel_enter, kernel_exit, poll_begin, poll_end};
use fabric::{FLUSH, MAX_THREADS, Queue, declare_queue, handle, next_completion, post};

dpa_runtime::entry!(kernel);

static QUEUES: [Queue; MAX_THREADS] = [const { Queue::new() }; _];
static TARGET: AtomicU64 = AtomicU64::new(0);

fn kernel(thread: &Thread) {
    let (rank, _) = fabric::rank_and_count(thread);
    let (lane, queue) = (thread.ring().claim(thread.rank()), &QUEUES[rank]);
    kernel_enter!(&lane, "lost_completion", thread.rank(), thread.count());
    declare_queue!(&lane, queue, rank as u64);
    for word in 0..5 {
        // The bug: the last batch is not full.
        let flags = if word % 2 == 1 { FLUSH } else { 0 };
        post!(&lane, queue, 0, flags, write(&TARGET, word));
    }
    for _ in 0..4 {
        next_completion!(&lane, thread, queue);
    }

    poll_begin!(&lane, handle(&queue.completions));
    let deadline = thread.now_us() + 30_000;
    let has_ended =
        || (queue.completions.take().is_some() || thread.now_us() > deadline).then_some(());
    let ((), misses) = fabric::spin(thread, has_ended);
    poll_end!(&lane, handle(&queue.completions), misses);
    kernel_exit!(&lane, Exit::Finish);
}
