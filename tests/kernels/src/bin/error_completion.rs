//! Each thread sends itself two messages, with room posted for one. It does not look at the type of
//! the completions.

#![cfg_attr(target_os = "none", no_std, no_main)]

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, completion, completion_error, kernel_enter, kernel_exit};
use fabric::{Completion, FLUSH, MAX_THREADS, Queue, declare_queue, handle, post};

dpa_runtime::entry!(kernel);

static QUEUES: [Queue; MAX_THREADS] = [const { Queue::new() }; _];

fn kernel(thread: &Thread) {
    let (rank, _) = fabric::rank_and_count(thread);
    let (lane, queue) = (thread.ring().claim(thread.rank()), &QUEUES[rank]);
    kernel_enter!(&lane, "error_completion", thread.rank(), thread.count());
    declare_queue!(&lane, queue, rank as u64);
    // The bug: this belongs in the loop.
    post!(&lane, queue, receive);
    for message in 0..2 {
        post!(&lane, queue, rank, FLUSH, send(queue, message));
    }
    while let Some(Completion { kind, index }) = queue.completions.take() {
        if kind == Completion::SEND_ERROR {
            completion_error!(&lane, handle(&queue.completions), kind, index, 0x16);
        } else {
            completion!(&lane, handle(&queue.completions), kind, index);
        }
    }
    kernel_exit!(&lane, Exit::Finish);
}
