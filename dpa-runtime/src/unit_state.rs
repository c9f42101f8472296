//! Access to a held lane's words in the ring's selection area, as `state.rs` gives it to the others.

use core::mem::offset_of;

use dpa_wire::selection::{StandIn, Unit, Units};

use crate::state::{Atomic, State, Word};

/// The [`Units`] of a lane that this thread holds.
#[derive(Clone, Copy)]
pub(crate) struct UnitsState(u64);

/// One of its two [`Unit`]s.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct UnitState(u64);

macro_rules! words {
    ($structure:ty; $($(#[$attribute:meta])* $name:ident: $ty:ty,)*) => {$(
        $(#[$attribute])*
        #[inline(always)]
        pub(crate) fn $name(self) -> Word<$ty> {
            // SAFETY: only `State::units` makes this type, for a lane that this thread holds.
            unsafe { Word::at(self.0, offset_of!($structure, $name)) }
        }
    )*};
}

impl UnitsState {
    words! {
        Units;
        quick_below: u64,
        claim: u64,
        kernel: u32,
        streak: u32,
        function: u32,
        contexts: u32,
        keep_cycles: u64,
        freeze_cycles: u64,
        has_spans: u64,
        histograms: u64,
    }

    #[inline(always)]
    pub(crate) fn address(self) -> u64 {
        self.0
    }

    #[inline(always)]
    pub(crate) fn activation(self) -> UnitState {
        UnitState(self.0.wrapping_add(offset_of!(Units, activation) as u64))
    }

    #[inline(always)]
    pub(crate) fn span(self) -> UnitState {
        UnitState(self.0.wrapping_add(offset_of!(Units, span) as u64))
    }

    #[inline(always)]
    pub(crate) fn taken_back(self) -> Atomic {
        // SAFETY: the first line of the lane's `Units` is atomics-only.
        unsafe { Atomic::at(self.0, offset_of!(Units, taken_back)) }
    }

    #[inline(always)]
    pub(crate) fn kept_though_quick(self) -> Atomic {
        // SAFETY: as above.
        unsafe { Atomic::at(self.0, offset_of!(Units, kept_though_quick)) }
    }
}

impl UnitState {
    words! {
        Unit;
        cursor: u64,
        tally: u64,
        count: u64,
        #[cfg(not(feature = "fast"))]
        cycles: u64,
        #[cfg(not(feature = "fast"))]
        timer: u64,
        begun: u32,
        ended: u32,
        start: u64,
        paused_after: u64,
        paused_at: u64,
        buckets: u64,
        key: u64,
        state: u32,
        has_context: u32,
    }
}

impl<M> State<M> {
    /// Use it only while the lane selects. The host asks that only of a ring with a selection area.
    #[inline(always)]
    pub(crate) fn units(self) -> UnitsState {
        if cfg!(feature = "fast") { UnitsState(self.cycles().get()) } else { self.find_units() }
    }

    /// The same, worked out from the ring's layout.
    #[inline(always)]
    pub(crate) fn find_units(self) -> UnitsState {
        UnitsState(self.units_of(self.lane()))
    }

    #[inline(always)]
    pub(crate) fn units_of(self, lane: u32) -> u64 {
        let stand_ins = u64::from(self.lane_bits().get()).wrapping_add(1);
        (self.ring().get().wrapping_add(self.stand_ins().get()))
            .wrapping_add(stand_ins.wrapping_mul(size_of::<StandIn>() as u64))
            .wrapping_add(u64::from(lane).wrapping_mul(size_of::<Units>() as u64))
    }
}
