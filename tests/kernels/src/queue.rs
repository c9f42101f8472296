use core::sync::atomic::{AtomicU64, Ordering};

use crate::{Completion, CompletionQueue, SyncEvent, handle};

/// A post's flag: start on it now. Until then, this fabric holds back only its completion.
pub const FLUSH: u32 = 1;
/// A post's flag: report no completion; that of a later post covers this one.
pub const OPTIMIZE_REPORTS: u32 = 2;

/// How many receives may be posted at once.
const DEPTH: usize = 4;

/// One thread's end of a connection: a send side, a receive side and their completions. A message
/// is one word.
#[derive(Debug, Default)]
pub struct Queue {
    /// Where both sides report.
    pub completions: CompletionQueue,
    sends: AtomicU64,
    /// The completions that await a flush: the last post's is the lowest bit.
    held: AtomicU64,
    receives: AtomicU64,
    delivered: AtomicU64,
    inbox: [AtomicU64; DEPTH],
}

impl Queue {
    /// A queue with nothing posted.
    pub const fn new() -> Self {
        Self {
            completions: CompletionQueue::new(),
            sends: AtomicU64::new(0),
            held: AtomicU64::new(0),
            receives: AtomicU64::new(0),
            delivered: AtomicU64::new(0),
            inbox: [const { AtomicU64::new(0) }; DEPTH],
        }
    }

    /// The send side's handle, and the ordinal of its next post.
    pub fn send_side(&self) -> (u64, u64) {
        (handle(&self.sends), self.sends.load(Ordering::Relaxed))
    }

    /// The receive side's handle, and the ordinal of its next post.
    pub fn receive_side(&self) -> (u64, u64) {
        (handle(&self.receives), self.receives.load(Ordering::Acquire))
    }

    fn report(&self, kind: u8, flags: u32) {
        let index = self.sends.fetch_add(1, Ordering::Relaxed) as u32;
        let (reports, held) =
            (flags & OPTIMIZE_REPORTS == 0, self.held.swap(0, Ordering::Relaxed) << 1);
        if flags & FLUSH == 0 && kind == Completion::SEND {
            return self.held.store(held | u64::from(reports), Ordering::Relaxed);
        }
        for back in (1..u64::BITS - held.leading_zeros()).rev().filter(|back| held >> back & 1 != 0)
        {
            self.completions.add(Completion { kind: Completion::SEND, index: index - back });
        }
        if reports || kind != Completion::SEND {
            self.completions.add(Completion { kind, index });
        }
    }

    /// Writes a word of remote memory.
    pub fn write(&self, target: &AtomicU64, value: u64, flags: u32) {
        target.store(value, Ordering::Relaxed);
        self.report(Completion::SEND, flags);
    }

    /// Adds to a remote sync event, after this queue's earlier posts.
    pub fn signal(&self, event: &SyncEvent, value: u64, flags: u32) {
        event.add(value);
        self.report(Completion::SEND, flags);
    }

    /// Sends a message into the peer's oldest receive.
    pub fn send(&self, peer: &Self, message: u64, flags: u32) {
        let number = peer.delivered.load(Ordering::Relaxed);
        if number == peer.receive_side().1 {
            return self.report(Completion::SEND_ERROR, flags);
        }
        peer.inbox[number as usize % DEPTH].store(message, Ordering::Relaxed);
        peer.delivered.store(number + 1, Ordering::Relaxed);
        // Before the peer can answer, so that each end sees its completions in one order.
        self.report(Completion::SEND, flags);
        peer.completions.add(Completion { kind: Completion::RECEIVE, index: number as u32 });
    }

    /// Offers room for one message.
    pub fn receive(&self) {
        self.receives.fetch_add(1, Ordering::Release);
    }

    /// The message that a completion announced.
    pub fn message(&self, completion: Completion) -> u64 {
        self.inbox[completion.index as usize % DEPTH].load(Ordering::Relaxed)
    }
}
