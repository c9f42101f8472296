//! Four times as many threads as lanes, in pairs that bounce a message `--arg` times. An activation
//! takes one completion, posts a receive and a send, re-arms and reschedules.
//!
//! Each of the board's threads plays the scheduler of one execution unit.

#![cfg_attr(target_os = "none", no_std, no_main)]

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, Update, channel_send, kernel_enter, kernel_exit, rearm};
use fabric::{
    FLUSH, MAX_THREADS, OPTIMIZE_REPORTS, Queue, SyncEvent, declare_queue, handle, next_completion,
    post, update, wait_gt,
};

dpa_runtime::entry!(kernel);

const THREADS_PER_UNIT: usize = 4;
const UNREPORTED: u32 = FLUSH | OPTIMIZE_REPORTS;

static QUEUES: [Queue; THREADS_PER_UNIT * MAX_THREADS] = [const { Queue::new() }; _];
static FINISHED: SyncEvent = SyncEvent::new();
/// The channel to the host, which adds up what it is sent.
static HOST: SyncEvent = SyncEvent::new();

/// One of the DPA's threads. It keeps nothing on its stack between activations.
struct Reflector {
    id: usize,
    peer: usize,
    threads: usize,
    /// The last message of the pair.
    last: u64,
    /// Whether it has yet to send the pair's first message.
    serves: bool,
    finished: bool,
    sum: u64,
}

fn kernel(unit: &Thread) {
    let (rank, count) = fabric::rank_and_count(unit);
    let (threads, last) = (THREADS_PER_UNIT * count, 2 * unit.arg().unwrap_or(4).max(1));
    let mut reflectors: [_; THREADS_PER_UNIT] = core::array::from_fn(|index| {
        let id = THREADS_PER_UNIT * rank + index;
        let peer = (id + threads / 2) % threads;
        Reflector { id, peer, threads, last, serves: id < peer, finished: false, sum: 0 }
    });
    reflectors.iter().for_each(|reflector| reflector.set_up(unit));
    while reflectors.iter().any(|reflector| !reflector.finished) {
        let (index, _) = fabric::spin(unit, || reflectors.iter().position(Reflector::wakes));
        reflectors[index].activate(unit);
    }

    if rank == 0 {
        let lane = unit.ring().claim(threads as u32);
        kernel_enter!(&lane, "collect", 0, 1);
        wait_gt!(&lane, unit, &FINISHED, threads as u64 - 1);
        assert_eq!(HOST.get(), threads as u64 / 2 * last * (last + 1) / 2, "a wrong total");
        kernel_exit!(&lane, Exit::Return);
    }
}

impl Reflector {
    fn set_up(&self, unit: &Thread) {
        let (lane, queue) = (unit.ring().claim(self.id as u32), &QUEUES[self.id]);
        kernel_enter!(&lane, "set_up", self.id as u32, self.threads as u32);
        declare_queue!(&lane, queue, self.id as u64);
        post!(&lane, queue, receive);
        rearm!(&lane, handle(&queue.completions));
        queue.completions.arm();
        kernel_exit!(&lane, Exit::Return);
    }

    fn wakes(&self) -> bool {
        let peer_listens = || QUEUES[self.peer].receive_side().1 > 0;
        if self.serves { peer_listens() } else { QUEUES[self.id].completions.wakes() }
    }

    fn activate(&mut self, unit: &Thread) {
        let (lane, queue) = (unit.ring().claim(self.id as u32), &QUEUES[self.id]);
        kernel_enter!(&lane, "reflector", self.id as u32, self.threads as u32);
        let mut message = 0;
        if !core::mem::take(&mut self.serves) {
            message = queue.message(next_completion!(&lane, unit, queue));
            self.sum += message;
            self.finished = message + 2 > self.last;
            if !self.finished {
                post!(&lane, queue, receive);
                rearm!(&lane, handle(&queue.completions));
                queue.completions.arm();
            }
        }
        if message < self.last {
            post!(&lane, queue, self.peer, UNREPORTED, send(&QUEUES[self.peer], message + 1));
        }
        if self.finished {
            let call = channel_send!(&lane, handle(&HOST), 8);
            HOST.add(self.sum);
            drop(call);
            update!(&lane, &FINISHED, Update::Add, 1);
        }
        kernel_exit!(&lane, if self.finished { Exit::Finish } else { Exit::Reschedule });
    }
}
