//! A small stand-in for the DPA's fabric: sync events, queues, completions and a channel.
//!
//! It keeps to the DPA's atomics, `amoadd` and `amoswap`. The macros both record and make a call,
//! so that each event points at the kernel's own line.

#![no_std]

mod completion;
mod queue;
mod sync_event;
mod traced;
mod vocabulary;

pub use completion::{Completion, CompletionQueue};
pub use queue::{FLUSH, OPTIMIZE_REPORTS, Queue};
pub use sync_event::SyncEvent;
pub use vocabulary::record_vocabulary;

use dpa_runtime::board::Thread;

/// The most threads that the kernels' static tables have room for.
pub const MAX_THREADS: usize = 512;

/// This thread's rank and the number of threads, as indices.
pub fn rank_and_count(thread: &Thread) -> (usize, usize) {
    assert!(
        thread.count() as usize <= MAX_THREADS,
        "this kernel takes at most {MAX_THREADS} threads"
    );
    (thread.rank() as usize, thread.count() as usize)
}

/// An object's handle, which here is its address.
pub fn handle<T>(object: &T) -> u64 {
    (&raw const *object).addr() as u64
}

/// Polls until there is a result, and also returns the number of misses. It sleeps ever longer in
/// between, since there may be 256 threads on two host cores.
pub fn spin<T>(thread: &Thread, mut poll: impl FnMut() -> Option<T>) -> (T, u64) {
    let mut misses = 0;
    loop {
        if let Some(result) = poll() {
            return (result, misses);
        }
        misses += 1;
        if misses > 16 {
            thread.sleep_us((1 << (misses - 12).min(16)).min(thread.count() * 100));
        }
    }
}

/// What the kernel `soak` records as a lane's event of this number.
pub fn check_value(lane: u32, seq: u64) -> u32 {
    let mixed = (seq ^ u64::from(lane) << 48).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed >> 32) as u32 >> (seq % 17)
}
