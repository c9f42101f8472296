//! Pairs of threads pass a counter back and forth `--arg` times, spinning for completions. A thread
//! with no partner plays against itself.

#![cfg_attr(target_os = "none", no_std, no_main)]

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, Update, counter, kernel_enter, kernel_exit};
use fabric::{
    Completion, FLUSH, MAX_THREADS, OPTIMIZE_REPORTS, Queue, SyncEvent, declare_queue,
    next_completion, post, update, wait_gt,
};

dpa_runtime::entry!(kernel);

/// One completion covers this many sends.
const BATCH: u64 = 4;

static QUEUES: [Queue; MAX_THREADS] = [const { Queue::new() }; _];
static READY: [SyncEvent; MAX_THREADS] = [const { SyncEvent::new() }; _];
/// For the host, which would wait on it.
static DONE: [SyncEvent; MAX_THREADS] = [const { SyncEvent::new() }; _];

fn kernel(thread: &Thread) {
    let (rank, count) = fabric::rank_and_count(thread);
    let peer = if rank ^ 1 < count { rank ^ 1 } else { rank };
    let (queue, last) = (&QUEUES[rank], 2 * thread.arg().unwrap_or(8).max(1));
    let lane = thread.ring().claim(thread.rank());
    kernel_enter!(&lane, "ping_pong", thread.rank(), thread.count());
    declare_queue!(&lane, queue, rank as u64);

    let step = if peer == rank { 1 } else { 2 };
    let send = |ball: u64| {
        let reports = (queue.send_side().1 + 1).is_multiple_of(BATCH) || ball + step > last;
        let flags = if reports { FLUSH } else { FLUSH | OPTIMIZE_REPORTS };
        post!(&lane, queue, peer, flags, send(&QUEUES[peer], ball));
    };
    post!(&lane, queue, receive);
    if rank <= peer {
        if rank < peer {
            wait_gt!(&lane, thread, &READY[peer], 0);
        }
        send(1);
    } else {
        update!(&lane, &READY[rank], Update::Set, 1);
    }

    let mut expected = if rank < peer { 2 } else { 1 };
    let mut reported = 0;
    while expected <= last || reported < queue.send_side().1 {
        let completion = next_completion!(&lane, thread, queue);
        if completion.kind == Completion::SEND {
            reported = u64::from(completion.index) + 1;
            continue;
        }
        let ball = queue.message(completion);
        counter!(&lane, "ball", ball as i64);
        assert_eq!(ball, expected, "a message was lost or repeated");
        expected += step;
        if expected <= last {
            post!(&lane, queue, receive);
        }
        if ball < last {
            send(ball + 1);
        }
    }
    update!(&lane, &DONE[rank], Update::Set, 1);
    kernel_exit!(&lane, Exit::Finish);
}
