use core::sync::atomic::{AtomicU64, Ordering};

/// How many completions may wait unacknowledged.
const DEPTH: usize = 16;
const VALID: u64 = 1 << 63;

/// The report of a post.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Completion {
    /// [`Self::SEND`] and the like.
    pub kind: u8,
    /// The ordinal of the post. A send's also covers the unreported ones before it.
    pub index: u32,
}

impl Completion {
    /// A post on the send side is done.
    pub const SEND: u8 = 0;
    /// A message has arrived.
    pub const RECEIVE: u8 = 2;
    /// A message found no receive posted.
    pub const SEND_ERROR: u8 = 0xd;
}

/// Any thread may add to it, and one takes from it.
#[derive(Debug, Default)]
pub struct CompletionQueue {
    entries: [AtomicU64; DEPTH],
    added: AtomicU64,
    taken: AtomicU64,
    acknowledged: AtomicU64,
    armed: AtomicU64,
}

impl CompletionQueue {
    pub(crate) const fn new() -> Self {
        Self {
            entries: [const { AtomicU64::new(0) }; DEPTH],
            added: AtomicU64::new(0),
            taken: AtomicU64::new(0),
            acknowledged: AtomicU64::new(0),
            armed: AtomicU64::new(0),
        }
    }

    fn entry(&self, number: u64) -> &AtomicU64 {
        &self.entries[number as usize % DEPTH]
    }

    pub(crate) fn add(&self, Completion { kind, index }: Completion) {
        let number = self.added.fetch_add(1, Ordering::Relaxed);
        let waiting = number - self.acknowledged.load(Ordering::Acquire);
        assert!(waiting < DEPTH as u64, "the completion queue has overflowed");
        self.entry(number)
            .store(VALID | u64::from(kind) << 32 | u64::from(index), Ordering::Release);
    }

    /// The next completion, if there is one.
    pub fn take(&self) -> Option<Completion> {
        let entry = self.entry(self.taken.load(Ordering::Relaxed));
        let value = Some(entry.load(Ordering::Acquire)).filter(|&value| value != 0)?;
        entry.store(0, Ordering::Relaxed);
        self.taken.fetch_add(1, Ordering::Relaxed);
        Some(Completion { kind: (value >> 32) as u8, index: value as u32 })
    }

    /// Frees the entries of completions that were taken.
    pub fn acknowledge(&self, count: u64) {
        self.acknowledged.fetch_add(count, Ordering::Release);
    }

    /// Lets the next completion wake the queue's thread.
    pub fn arm(&self) {
        self.armed.store(1, Ordering::Relaxed);
    }

    /// Whether the queue's thread is to run now. That uses up the arming.
    pub fn wakes(&self) -> bool {
        let pending = self.entry(self.taken.load(Ordering::Relaxed)).load(Ordering::Acquire) != 0;
        pending && self.armed.swap(0, Ordering::Relaxed) != 0
    }
}
