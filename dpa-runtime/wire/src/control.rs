//! The one word that the host writes while a kernel runs.

use bytemuck::{Pod, Zeroable};

use crate::vocabulary::Class;

/// The class mask in the low 32 bits, the flags in the next 8, and in the last 24 a number that
/// grows whenever [`Self::FREEZE`] is switched on. One word, so that no copy can tear it.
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

    /// The mask of TRACE mode: every class, also those that have no name yet.
    pub const TRACE: u32 = u32::MAX;
    /// The mask of CRIT mode.
    pub const CRIT: u32 = Class::FAULT.bit() | Class::KERNEL.bit() | Class::SYNC.bit();

    /// The word that a ring starts from. A control word is then never 0, and so never equals the copy
    /// that a lane has before its first claim.
    pub const FIRST: Self = Self(1 << 40);

    /// Packs a control word.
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

    /// While the host asks for freeze on fault, the value of `Atomics::frozen` that freezes the
    /// ring. It is new each time the host asks, so an earlier fault has no effect.
    #[inline]
    pub const fn freeze_mark(self) -> Option<u64> {
        if self.flags() & Self::FREEZE == 0 { None } else { Some((self.0 >> 40).wrapping_add(1)) }
    }

    /// This word's mask and flags, as the host writes them over `old`.
    pub const fn replacing(self, old: Self) -> Self {
        let asks_anew = self.flags() & !old.flags() & Self::FREEZE != 0;
        Self(Self::new(self.mask(), self.flags()).0 | ((old.0 >> 40) + asks_anew as u64) << 40)
    }
}
