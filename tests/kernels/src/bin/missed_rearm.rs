//! Each lane's thread is woken for five messages. It takes a short cut for the third, and is never
//! woken for the rest.

#![cfg_attr(target_os = "none", no_std, no_main)]

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, kernel_enter, kernel_exit, rearm};
use fabric::{
    FLUSH, MAX_THREADS, OPTIMIZE_REPORTS, Queue, declare_queue, handle, next_completion, post,
};

dpa_runtime::entry!(kernel);

static QUEUES: [Queue; MAX_THREADS] = [const { Queue::new() }; _];
const KEEP_ALIVE: u64 = 0;

/// Plays the remote sender, and the scheduler.
fn kernel(unit: &Thread) {
    let (queue, remote) = (&QUEUES[fabric::rank_and_count(unit).0], Queue::new());
    let lane = unit.ring().claim(unit.rank());
    kernel_enter!(&lane, "set_up", unit.rank(), unit.count());
    declare_queue!(&lane, queue, unit.rank().into());
    post!(&lane, queue, receive);
    rearm!(&lane, handle(&queue.completions));
    queue.completions.arm();
    kernel_exit!(&lane, Exit::Return);

    for message in [7, 8, KEEP_ALIVE, 9, 10] {
        remote.send(queue, message, FLUSH | OPTIMIZE_REPORTS);
        if queue.completions.wakes() {
            activate(unit, queue);
        }
    }
}

fn activate(unit: &Thread, queue: &Queue) {
    let lane = unit.ring().claim(unit.rank());
    kernel_enter!(&lane, "missed_rearm", unit.rank(), unit.count());
    let message = queue.message(next_completion!(&lane, unit, queue));
    post!(&lane, queue, receive);
    if message == KEEP_ALIVE {
        // The bug: this way out passes the re-arm by.
        return kernel_exit!(&lane, Exit::Reschedule);
    }
    rearm!(&lane, handle(&queue.completions));
    queue.completions.arm();
    kernel_exit!(&lane, Exit::Reschedule);
}
