//! What the host writes while a kernel runs.

use bytemuck::{Pod, Zeroable};

use crate::selection::{Area, SAMPLE_STEP};
use crate::structure::structure;
use crate::vocabulary::Class;

/// The settings that a lane follows, in one word so that no copy can tear them.
///
/// From the lowest bit it holds the class mask in 32 bits, the flags in 8, a count of the requests
/// to freeze in 16, a count of the changes of the selection in 7, and [`Self::selects`].
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Control(pub u64);

impl Control {
    /// A full lane stops, where by default it overwrites its oldest chunk.
    pub const STOP: u8 = 1;
    /// Every event is published.
    pub const EAGER: u8 = 2;
    /// A fault stops every lane by its next chunk change.
    pub const FREEZE: u8 = 4;
    /// Only some units of work are recorded.
    pub const SAMPLE: u8 = 8;
    /// The events of a quick unit are taken back.
    pub const KEEP_SLOW: u8 = 16;
    /// A slow unit does what a fault does under [`Self::FREEZE`].
    pub const FREEZE_SLOW: u8 = 32;
    /// Some sites are muted.
    pub const MUTE: u8 = 64;
    /// The flags under which a lane times its units.
    pub const TIMING: u8 = Self::KEEP_SLOW | Self::FREEZE_SLOW;
    /// The flags that make up the selection.
    pub const SELECTING: u8 = Self::SAMPLE | Self::TIMING | Self::MUTE;

    /// The mask of TRACE mode: every class, also those that have no name yet.
    pub const TRACE: u32 = u32::MAX;
    /// The mask of CRIT mode.
    pub const CRIT: u32 = Class::FAULT.bit() | Class::KERNEL.bit() | Class::SYNC.bit();

    /// The word that a ring starts from. A control word is then never 0, and so never equals the copy
    /// that a lane has before its first claim.
    pub const FIRST: Self = Self(1 << 40);

    /// Packs a mask and flags.
    #[inline]
    pub const fn new(mask: u32, flags: u8) -> Self {
        Self(mask as u64 | (flags as u64) << 32)
    }

    /// The classes to record.
    #[inline]
    pub const fn mask(self) -> u32 {
        self.0 as u32
    }

    /// [`Self::STOP`] and the like.
    #[inline]
    pub const fn flags(self) -> u8 {
        (self.0 >> 32) as u8
    }

    /// Whether any of [`Self::SELECTING`] is set. The sign repeats this, since one instruction tests it.
    #[inline]
    pub const fn selects(self) -> bool {
        self.0.cast_signed() < 0
    }

    const fn freezes(self) -> u16 {
        (self.0 >> 40) as u16
    }

    /// While one of these flags asks for a freeze, the value of `Atomics::frozen` that freezes the
    /// ring. It is new each time the host asks, so an earlier freeze has no effect.
    #[inline]
    pub const fn freeze_mark(self, causes: u8) -> Option<u64> {
        if self.flags() & causes == 0 {
            None
        } else {
            Some((self.freezes() as u64).wrapping_add(1))
        }
    }

    /// The same for either cause.
    #[inline]
    pub const fn any_freeze_mark(self) -> Option<u64> {
        self.freeze_mark(Self::FREEZE | Self::FREEZE_SLOW)
    }

    /// This word's mask and flags, as the host writes them over `old`.
    pub const fn replacing(self, old: Self) -> Self {
        let asks_anew = self.flags() & !old.flags() & (Self::FREEZE | Self::FREEZE_SLOW) != 0;
        let selects = self.flags() & Self::SELECTING != 0;
        let counts = old.0 & 0x7f_ffff << 40;
        let word = Self(Self::new(self.mask(), self.flags()).0 | counts | (selects as u64) << 63);
        if asks_anew { word.thawed() } else { word }
    }

    /// The same word, under which no earlier freeze holds.
    pub const fn thawed(self) -> Self {
        Self(self.0 & !(0xffff << 40) | (self.freezes() as u64 % 0xffff + 1) << 40)
    }

    /// The same word, which tells the lanes to read the rest of the [`HostLine`] again.
    pub const fn renewed(self) -> Self {
        Self(self.0 & !(0x7f << 56) | ((self.0 >> 56 & 0x7f) % 0x7f + 1) << 56)
    }

    /// Whether the host has changed the selection since it formatted the ring.
    pub const fn has_selected(self) -> bool {
        self.0 >> 56 != 0
    }
}

structure! {
    /// Host-only. The host changes the control word last.
    pub struct HostLine {
        /// The control word.
        pub control: u64,
        /// The number of lanes, or 0 while activations are sampled. A thread whose number is below
        /// this claims its lane directly.
        pub direct_lanes: u32,
        /// The number of lanes, or 0 while any of the selection is on.
        pub plain_lanes: u16,
        /// The number of lanes rounded up to a power of two, minus 1.
        pub lane_bits: u16,
        /// The offset in the ring of the first stand-in, or 0 if the ring has no selection area.
        pub stand_ins: u64,
        /// What each unit adds to its stand-in's `phase` while sampling is on.
        pub sample_step: u64,
        /// A unit is left out if `(p ^ p >> 32) * p - 1` is below this, for the phase `p` that it finds.
        pub skip_below: u64,
        /// A unit that takes fewer nanoseconds than this is taken back.
        pub keep_ns: u64,
        /// A unit that takes at least this many nanoseconds freezes the ring.
        pub freeze_ns: u64,
        /// The nanoseconds of one tick of the timer, with 32 bits of fraction.
        pub tick_ns: u64,
    }
}

impl HostLine {
    /// The line of a new ring, in TRACE mode.
    pub const fn new(area: Area, timer_hz: u64) -> Self {
        let geometry = area.geometry;
        Self {
            control: Control::new(Control::TRACE, 0).replacing(Control::FIRST).0,
            direct_lanes: geometry.lanes,
            plain_lanes: geometry.lanes as u16,
            lane_bits: geometry.lane_bits() as u16,
            stand_ins: if area.histograms == 0 { 0 } else { area.stand_in(0) as u64 },
            sample_step: SAMPLE_STEP,
            skip_below: 0,
            keep_ns: 0,
            freeze_ns: 0,
            tick_ns: (1_000_000_000 << 32) / if timer_hz == 0 { 1 } else { timer_hz },
        }
    }
}
