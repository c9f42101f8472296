//! The numbers that frames are made of, in both encodings. `docs/formats.md` gives their layout.
//!
//! A kernel under test may store to any address, the ring's included. So a lane sums up each
//! frame's site and time, and ends all that it publishes with a seal that holds the sum.

use crate::ring::{CHUNK_HEADER, Writer};

// The tags of the frames that are no events. Each is odd, and the first byte of an event is even.

/// Starts an anchor.
pub const ANCHOR: u8 = 1;
/// Starts a context frame.
pub const CONTEXT: u8 = 3;
/// Starts a frame that stands for an event that was larger than a chunk.
pub const DROPPED: u8 = 5;
/// Starts a seal.
pub const SEAL: u8 = 63;

/// A seal that comes fewer cycles than this after an anchor needs no anchor of its own. A thread
/// that had moved to another execution unit would have taken longer.
pub const RECENT: u64 = 1 << 13;
/// The bits of an anchor's window.
pub const WINDOW_BITS: u32 = 14;
/// A window below this is exact. A longer one is this plus the cycles shifted by [`WINDOW_SHIFT`].
pub const EXACT_WINDOW: u64 = 1 << (WINDOW_BITS - 1);
/// See [`EXACT_WINDOW`].
pub const WINDOW_SHIFT: u32 = 10;
/// The window of a timer read that took too long to say.
pub const UNKNOWN_WINDOW: u64 = (1 << WINDOW_BITS) - 1;

/// The window of a timer read that took this many cycles.
#[inline]
pub fn window(cycles: u64) -> u64 {
    if cycles < EXACT_WINDOW {
        cycles
    } else {
        EXACT_WINDOW.wrapping_add(cycles >> WINDOW_SHIFT).min(UNKNOWN_WINDOW)
    }
}

/// The most cycles that a timer read of this window took.
#[inline]
pub fn window_cycles(window: u64) -> u32 {
    match window {
        ..EXACT_WINDOW => window as u32,
        EXACT_WINDOW..UNKNOWN_WINDOW => ((window - EXACT_WINDOW + 1) << WINDOW_SHIFT) as u32,
        _ => u32::MAX,
    }
}

/// How an image writes its frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// Bytes and varints.
    Compact = 2,
    /// Aligned words.
    Fast = 3,
}

impl Encoding {
    /// The encoding that `Startup::ready` names.
    pub const fn of_ready(ready: u64) -> Self {
        if ready as u8 == Self::Fast as u8 { Self::Fast } else { Self::Compact }
    }

    /// The bytes before an event's fields, if the event directly follows an anchor.
    pub const fn head(self) -> usize {
        match self {
            Self::Compact => 3,
            Self::Fast => 8,
        }
    }

    /// The most bytes of an anchor.
    pub const fn anchor(self) -> usize {
        match self {
            Self::Compact => 1 + 10 + 10 + 2,
            Self::Fast => 2 * 8,
        }
    }

    /// The bytes of a seal.
    pub const fn seal(self) -> usize {
        match self {
            Self::Compact => 1 + 4,
            Self::Fast => 8,
        }
    }

    /// A cursor below the limit has room for this many bytes, so most sites add nothing to the cursor.
    pub const fn small_frame(self) -> usize {
        match self {
            Self::Compact => 24,
            Self::Fast => 48,
        }
    }

    /// The most bytes of a context frame.
    pub const fn context(self) -> usize {
        match self {
            Self::Compact => 1 + 5 * 5,
            Self::Fast => 5 * 8,
        }
    }

    /// The bytes at a chunk's end that are kept for a last anchor and a seal.
    pub const fn reserved(self) -> usize {
        self.anchor() + self.seal()
    }

    /// The bytes of a chunk that no event's fields can use.
    pub const fn overhead(self) -> usize {
        CHUNK_HEADER + self.head() + self.reserved()
    }

    /// The events that a lane has emitted, from the fields of a [`Writer`] that have these names.
    #[inline(always)]
    pub const fn events(self, cursor: u64, tally: u64, count: u64) -> u64 {
        match self {
            Self::Compact => count.wrapping_add(tally as u32 as u64),
            Self::Fast => count.wrapping_add(cursor) >> fast::COUNT_SHIFT,
        }
    }

    /// The same, of a copy of the state.
    pub const fn events_of(self, writer: &Writer) -> u64 {
        self.events(writer.cursor, writer.tally, writer.count)
    }
}

/// The numbers of the compact encoding.
pub mod compact {
    /// An event's two id bytes are its site's address, shifted right by this.
    pub const ID_SHIFT: u32 = 5;
    /// A delta of this many cycles asks for an anchor: about a millisecond, and the first that needs
    /// a fourth byte. A counter that jumped backwards gives one too.
    pub const LONG_DELTA: u64 = 1 << 21;
    /// The multiplier of [`mix`] and [`seal`].
    pub const MULTIPLIER: u32 = 0x9e37_79b1;

    /// Adds a value to the hash of a bookkeeping frame, which starts at 0. The sum takes each such
    /// hash, and each event's shifted address.
    #[inline(always)]
    pub const fn mix(hash: u32, value: u64) -> u32 {
        hash.wrapping_add(value.wrapping_add(value >> 32) as u32).wrapping_mul(MULTIPLIER)
    }

    /// What a seal holds. The cycle counter at the last frame vouches for all deltas before it.
    #[inline(always)]
    pub const fn seal(sum: u32, cycles: u64) -> u32 {
        sum.wrapping_mul(MULTIPLIER).wrapping_add(cycles as u32)
    }
}

/// The numbers of the fast encoding.
pub mod fast {
    /// The low bits of a word that hold a tag.
    pub const TAG_BITS: u32 = 6;
    /// An event's first word is its site's address plus the cycle counter, shifted left by this.
    pub const CYCLES_SHIFT: u32 = 20;
    /// The count of events is derived from the cursor, at 16 bytes for an event. A frame of another
    /// length adds a correction to the lane's `count`.
    pub const COUNT_SHIFT: u32 = 4;

    /// A word of a bookkeeping frame. The sum takes each of these, and each event's first word.
    #[inline(always)]
    pub const fn word(tag: u8, value: u64) -> u64 {
        value << TAG_BITS | tag as u64
    }

    /// A seal.
    #[inline(always)]
    pub const fn seal(sum: u64) -> u64 {
        word(super::SEAL, sum >> TAG_BITS)
    }
}
