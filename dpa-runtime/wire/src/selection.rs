//! The part of a ring that serves sampling, muting and the timing of units of work.
//!
//! It follows the chunks, and a ring may lack it. All of it starts as zeros.

use core::mem::offset_of;

use crate::ring::{Geometry, LINE, Writer};
use crate::site::{ALIGN, MAX_TABLE};
use crate::structure::structure;

/// The step of a stand-in's phase. It is odd, so the host can divide the phase by it to get a count.
///
/// It is 2^64 divided by the golden ratio. Sampling goes by a hash of the phase. The phase alone would
/// be spread evenly too, but every 610th unit would then find nearly the same value, and a workload
/// of that period would lock on.
pub const SAMPLE_STEP: u64 = 0x9e37_79b9_7f4a_7c15;

structure! {
    /// Host-only: what is muted.
    pub struct Mutes {
        /// A bit for each site's id.
        pub sites: [u64; 256],
        /// The functions and defmt statements, which have no site of their own. A 0 ends the list.
        pub subjects: [u64; 64],
    }
}

/// Names a defmt statement in [`Mutes::subjects`], by its address less the site table's. A function
/// is named by that distance alone.
#[inline]
pub const fn statement_subject(distance: u64) -> u64 {
    1 << 40 | distance & 0xffff
}

structure! {
    /// Atomics-only. The handle of an activation that is not sampled points here, and takes this for
    /// a [`Writer`] that records no class and has no room.
    pub struct StandIn {
        /// The sum of one step for each unit that came while sampling was on.
        pub phase: u64,
        /// Zero.
        pub limit: u64,
        /// How many of those units were recorded.
        pub sampled: u64,
        /// Zero.
        pub reserved: [u64; 6],
        /// The ring's address, so that a fault can still claim a lane.
        pub ring: u64,
        /// Zero.
        pub reserved_2: [u64; 4],
        /// The thread of the last activation that was sampled.
        pub thread: u64,
        /// Zero.
        pub reserved_3: u64,
    }
}

structure! {
    /// Owner-only: an activation or a span that is a unit of work.
    pub struct Unit {
        /// The lane's cursor before the unit, or 0 if the unit cannot be taken back.
        pub cursor: u64,
        /// The lane's `tally` then.
        pub tally: u64,
        /// Its `count`.
        pub count: u64,
        /// In the compact encoding, its `cycles`.
        pub cycles: u64,
        /// In the compact encoding, its `timer`.
        pub timer: u64,
        /// Its `begun`.
        pub begun: u32,
        /// Its `ended`.
        pub ended: u32,
        /// The cycle counter at the unit's begin, or 0 until that has been read.
        pub start: u64,
        /// The cycles until the unit first published, after which its thread may move; or 0.
        pub paused_after: u64,
        /// The timer then.
        pub paused_at: u64,
        /// The address of the first bucket of the histogram for `key`.
        pub buckets: u64,
        /// The key of that histogram.
        pub key: u64,
        /// [`Unit::TIMED`] and the like, or 0 outside a unit.
        pub state: u32,
        /// 1 if a context frame is among the unit's frames.
        pub has_context: u32,
    }
}

impl Unit {
    /// The unit is open, and its end will be timed.
    pub const TIMED: u32 = 1;
    /// The next activation is a unit, whose entry may take the fast path. Once the lane has a kernel,
    /// the unit is open, and began at the last anchor.
    pub const EXPECTED: u32 = 2;
    /// The span is open and has been sampled, but is not timed.
    pub const SAMPLED: u32 = 3;
    /// The span is open, and has not been sampled.
    pub const SKIPPED: u32 = 4;
}

structure! {
    /// A lane's units of work. The first line is atomics-only, and the rest is owner-only.
    pub struct Units {
        /// The units that were taken back. It counts down from 0, like a bucket.
        pub taken_back: u64,
        /// The units that were quick, but could not be taken back.
        pub kept_though_quick: u64,
        /// Zero.
        pub reserved: [u64; 6],
        /// `keep_cycles` while an activation is [expected](Unit::EXPECTED), and else 0.
        pub quick_below: u64,
        /// The address of the lane's claim word.
        pub claim: u64,
        /// The lane's `kernel` in the last activation that was timed.
        pub kernel: u32,
        /// For a kernel that is named after its function, the function's address less the site table's.
        pub function: u32,
        /// The activations in a row that one thread has had in its preferred lane.
        pub streak: u32,
        /// The units that began while a context frame was due.
        pub contexts: u32,
        /// A unit that takes fewer cycles than this is quick.
        pub keep_cycles: u64,
        /// A unit that takes at least this many freezes the ring.
        pub freeze_cycles: u64,
        /// 1 if a span has been a unit within the current activation.
        pub has_spans: u64,
        /// The address of the ring's first histogram.
        pub histograms: u64,
        /// The activation.
        pub activation: Unit,
        /// The outermost span that is marked as a unit.
        pub span: Unit,
    }
}

structure! {
    /// Atomics-only: the durations of one site's units, in some of the lanes.
    pub struct Histogram {
        /// Set by the thread that is to write `key`.
        pub is_taken: u64,
        /// The site's id plus one in bits 0 to 15, a lane's number modulo 8 in bits 16 to 31, and for a
        /// generic site the function's address less the site table's. The first histogram has no key,
        /// and takes the units that find no other.
        pub key: u64,
        /// Zero.
        pub reserved: [u64; 6],
        /// Each counts down from 0, which saves the writer an instruction.
        pub buckets: [u64; 504],
    }
}

impl Histogram {
    /// Below this many cycles each bucket is 8 cycles wide. From there on, 16 buckets share each
    /// power of two.
    pub const LINEAR: u64 = 256;
    /// The bytes of those 16 buckets.
    pub const OCTAVE: u64 = 16 * 8;
    /// A longer unit counts as one of this many cycles: over a minute at 2 GHz.
    pub const MAX_CYCLES: u64 = (1 << 37) - 1;
    /// Lanes whose numbers agree in these bits share a histogram.
    pub const STRIPE_BITS: u32 = 7;

    /// The address of the bucket for a duration of at most [`Self::MAX_CYCLES`], given the first
    /// bucket's. The DPA cannot count leading zeros, so this takes three instructions for each doubling.
    #[inline(always)]
    pub const fn bucket(mut cycles: u64, mut buckets: u64) -> u64 {
        while cycles >= Self::LINEAR {
            core::hint::cold_path();
            (cycles, buckets) = (cycles >> 1, buckets.wrapping_add(Self::OCTAVE));
        }
        buckets.wrapping_add(cycles & !7)
    }

    /// The durations, in cycles, that the bucket of this index counts.
    pub const fn range(index: usize) -> core::ops::Range<u64> {
        let octaves = (index / 16).saturating_sub(1);
        let first = (index - 16 * octaves) as u64 * 8;
        first << octaves..(first + 8) << octaves
    }
}

/// Names the site of a unit, and a lane or a stripe of lanes. It is never 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnitKey(pub u64);

impl UnitKey {
    /// The bits that hold the lane.
    pub const LANE: u64 = 0xffff << 16;

    /// `function` is as in [`Units::function`].
    #[inline]
    pub const fn new(site: u16, lane: u32, function: u32) -> Self {
        Self((site as u64).wrapping_add(1) | (lane as u64) << 16 | (function as u64) << 32)
    }

    /// The site's id.
    pub const fn site(self) -> u16 {
        (self.0 as u16).wrapping_sub(1)
    }

    /// The lane.
    pub const fn lane(self) -> u32 {
        (self.0 >> 16) as u16 as u32
    }

    /// The function's address less the site table's, which holds only for a generic site.
    pub const fn function(self) -> i32 {
        (self.0 >> 32) as i32
    }
}

/// Where the parts of a selection area lie in their ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Area {
    /// The ring's shape.
    pub geometry: Geometry,
    /// The number of histograms. With none, the ring has no such area.
    pub histograms: u32,
}

impl Area {
    /// The most histograms in a ring.
    pub const MAX_HISTOGRAMS: u32 = 64;

    /// Says which limit this shape breaks. The offsets below hold only if it breaks none.
    pub const fn check(self) -> Result<(), &'static str> {
        if self.histograms > Self::MAX_HISTOGRAMS {
            return Err("a ring has at most 64 histograms");
        }
        self.geometry.check()
    }

    /// Offset of the [`Mutes`].
    #[inline]
    pub const fn mutes(self) -> usize {
        self.geometry.size()
    }

    /// Offset of a [`StandIn`]. There is one for each value of a thread's lane bits.
    #[inline]
    pub const fn stand_in(self, index: u32) -> usize {
        Geometry::index(self.mutes().wrapping_add(size_of::<Mutes>()), index, size_of::<StandIn>())
    }

    /// Offset of a lane's [`Units`].
    #[inline]
    pub const fn units(self, lane: u32) -> usize {
        let first = self.stand_in(self.geometry.lane_bits().wrapping_add(1));
        Geometry::index(first, lane, size_of::<Units>())
    }

    /// Offset of a [`Histogram`].
    #[inline]
    pub const fn histogram(self, index: u32) -> usize {
        Geometry::index(self.units(self.geometry.lanes), index, size_of::<Histogram>())
    }

    /// The size of the whole ring.
    pub const fn ring_size(self) -> usize {
        if self.histograms == 0 { self.mutes() } else { self.histogram(self.histograms) }
    }
}

const _: () = {
    assert!(size_of::<StandIn>() == size_of::<Writer>());
    // No path of a handle without a lane goes by these words of a writer.
    assert!(offset_of!(StandIn, sampled) == offset_of!(Writer, tally));
    assert!(offset_of!(StandIn, ring) == offset_of!(Writer, status));
    assert!(offset_of!(StandIn, thread) == offset_of!(Writer, thread));
    assert!(offset_of!(Units, quick_below) == LINE && size_of::<Units>() == 5 * LINE);
    assert!(size_of::<Mutes>().is_multiple_of(LINE) && size_of::<Histogram>() == 4096);
    assert!(offset_of!(Mutes, subjects) * 8 == MAX_TABLE / ALIGN);
    assert!(Histogram::bucket(Histogram::MAX_CYCLES, 0) < 504 * 8);
};

#[cfg(test)]
mod tests {
    use super::Histogram;

    #[test]
    fn a_duration_lies_in_the_range_of_its_bucket() {
        let around_powers = (1..37).flat_map(|bit| [(1 << bit) - 1, 1 << bit, (3 << bit) / 2]);
        for cycles in (0..5000).chain(around_powers).chain([Histogram::MAX_CYCLES]) {
            let range = Histogram::range(Histogram::bucket(cycles, 0) as usize / 8);
            assert!(range.contains(&cycles), "{cycles} in {range:?}");
            assert!(range.end - range.start <= (range.start / 16).max(8));
        }
    }
}
