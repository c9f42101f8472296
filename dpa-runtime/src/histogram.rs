//! Counts the durations of units in the ring's histograms.
//!
//! Atomics change the histograms, so the host sees each count at once and no lane has to write back.
//!
//! `include/dpa_trace/shared/histogram.h` is this file in C.

use core::mem::offset_of;

use dpa_wire::selection::{Histogram, UnitKey};

use crate::port::Machine;
use crate::state::{Atomic, State};
use crate::unit_state::UnitState;

/// A bucket counts down.
pub(crate) const ONE_MORE: u64 = u64::MAX;

impl UnitState {
    /// `cycles` is at most [`Histogram::MAX_CYCLES`].
    #[inline(always)]
    pub(crate) fn count_duration<M: Machine>(self, cycles: u64) {
        // SAFETY: the unit's begin has chosen a histogram, which has a bucket for such a duration.
        unsafe { Atomic::at(Histogram::bucket(cycles, self.buckets().get()), 0) }
            .add::<M>(ONE_MORE);
    }
}

impl<M: Machine> State<M> {
    /// Makes `unit` count in the histogram for this site.
    #[inline]
    pub(crate) fn choose_histogram(self, unit: UnitState, site: u16, function: u32) {
        let key = UnitKey::new(site, self.lane() & Histogram::STRIPE_BITS, function).0;
        if unit.key().get() != key {
            unit.key().set(key);
            let buckets = offset_of!(Histogram, buckets) as u64;
            unit.buckets().set(self.find_histogram(key).wrapping_add(buckets));
        }
    }

    /// Lanes are spread over several histograms of one site, so that they do not all contend for one
    /// line. Only half of the histograms are spent on that. A stale load can at worst give one key
    /// two histograms, which the host adds up.
    #[inline(never)]
    fn find_histogram(self, key: u64) -> u64 {
        let (first, count) = (self.units().histograms().get(), self.histograms().get());
        let mut fallback = first;
        for index in 1..count {
            let histogram =
                first.wrapping_add(u64::from(index).wrapping_mul(size_of::<Histogram>() as u64));
            // SAFETY: the ring has this many histograms, and they are atomics-only.
            let word = |offset| unsafe { Atomic::at(histogram, offset) };
            let (is_taken, owner) =
                (word(offset_of!(Histogram, is_taken)), word(offset_of!(Histogram, key)));
            match owner.load() {
                found if found == key => return histogram,
                0 if fallback != first && index >= count >> 1 => break,
                0 if is_taken.swap::<M>(1) == 0 => {
                    owner.swap::<M>(key);
                    return histogram;
                }
                found if (found ^ key) & !UnitKey::LANE == 0 => fallback = histogram,
                _ => {}
            }
        }
        fallback
    }
}
