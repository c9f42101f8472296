use core::sync::atomic::{AtomicU64, Ordering};

/// A counter that threads signal and wait on.
#[derive(Debug, Default)]
pub struct SyncEvent(AtomicU64);

impl SyncEvent {
    /// A counter at zero.
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    /// Adds to it, after all that this thread wrote before.
    pub fn add(&self, value: u64) {
        self.0.fetch_add(value, Ordering::AcqRel);
    }

    /// Sets it, after all that this thread wrote before.
    pub fn set(&self, value: u64) {
        self.0.store(value, Ordering::Release);
    }

    /// Its value.
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Acquire)
    }
}
