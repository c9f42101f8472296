//! Reads lanes apart from each other, and on all cores.

use std::num::NonZero;
use std::sync::Mutex;

use super::Item;
use super::lane::{Checkpoint, LaneDecoder, Origin};
use crate::Result;
use crate::capture::Piece;

/// One lane of a trace, a piece at a time.
pub(crate) struct Cursor<'a> {
    pub(super) lane: LaneDecoder,
    pub(super) origin: Origin<'a>,
    /// Whether the capture will not grow.
    pub(super) complete: bool,
}

impl Cursor<'_> {
    /// Its source and its number.
    pub(crate) fn lane(&self) -> (u32, u32) {
        (self.lane.source() as u32, self.lane.lane())
    }

    /// Goes on to the next piece, and says whether there is one.
    pub(crate) fn advance(&mut self) -> Result<bool> {
        self.lane.advance(self.origin, self.complete)
    }

    /// The items of the current piece.
    #[inline]
    pub(crate) fn items(&self) -> impl DoubleEndedIterator<Item = Item<'_>> {
        self.lane.records().iter().filter_map(|record| self.lane.item(record, self.origin.traced))
    }

    /// What a copy must hold to give those items.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        self.lane.pieces()
    }

    /// The time up to which the lane has been read.
    pub(crate) fn time_ns(&self) -> Option<u64> {
        Some(self.lane.last_time()?.saturating_add(self.origin.traced.shift_ns))
    }

    /// The place after the current piece.
    pub(crate) fn checkpoint(&self) -> Checkpoint {
        self.lane.checkpoint()
    }

    pub(crate) fn restore(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        self.lane.restore(self.origin, checkpoint)
    }
}

/// Does the jobs on as many threads as there are cores, and gives their results in order.
pub(crate) fn in_parallel<J: Send, T: Send>(
    jobs: Vec<J>,
    work: impl Fn(J) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(jobs.len());
    let jobs = Mutex::new(jobs.into_iter().enumerate());
    let next = || jobs.lock().ok()?.next();
    let worker = || Vec::from_iter(std::iter::from_fn(next).map(|(index, job)| (index, work(job))));
    let mut results = std::thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, worker).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        let mut results = worker();
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
