//! The one word that the host writes while a kernel runs.

use bytemuck::{Pod, Zeroable};

use crate::vocabulary::Class;

/// The class mask in the low 32 bits and the flags in the next 8. One word, so that no copy can
/// tear it.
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
}
