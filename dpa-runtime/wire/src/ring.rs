//! The layout of a ring.
//!
//! A write-back may carry a whole 64-byte line, stale bytes included, so each line is of one kind:
//! written once, host-only, atomics-only or owner-only. All but the header, the host's line and the
//! chunks starts as zeros.

use bytemuck::{Pod, Zeroable};

use crate::selection::Area;
use crate::structure::structure;

/// The version of the layout in this module. Frames and captures have versions of their own.
pub const VERSION: u32 = 2;
/// The unit of write-back, and the alignment of a ring.
pub const LINE: usize = 64;
/// The first eight bytes of a ring.
pub const MAGIC: u64 = u64::from_le_bytes(*b"DPA-RING");

structure! {
    /// Written once, by whoever formats the ring.
    pub struct Header {
        /// `"DPA-RING"`.
        pub magic: u64,
        /// The version of the ring's layout.
        pub version: u32,
        /// The number of lanes.
        pub lanes: u32,
        /// Chunks in each lane.
        pub chunks: u32,
        /// Bytes in each chunk.
        pub chunk_size: u32,
        /// The rate of the device-wide timer.
        pub timer_hz: u64,
        /// The rate of the cycle counters, or 0 where the device measures it.
        pub cycle_hz: u64,
        /// Tells one boot from the next. Cleared first and written last; 0 means "not ready".
        pub boot_id: u64,
        /// Histograms in the selection area, or 0 if the ring has no such area.
        pub histograms: u32,
        /// Zero.
        pub reserved: [u32; 3],
        /// SHA-256 over all that decoding depends on, or zeros where no loader wrote it.
        pub image_hash: [u8; 32],
        /// SHA-256 of the image's file, or zeros.
        pub elf_sha256: [u8; 32],
    }
}

impl Header {
    /// The header of a ring that has not booted and names no image.
    pub const fn new(Area { geometry, histograms }: Area, timer_hz: u64, cycle_hz: u64) -> Self {
        Self {
            magic: MAGIC,
            version: VERSION,
            lanes: geometry.lanes,
            chunks: geometry.chunks,
            chunk_size: geometry.chunk_size,
            timer_hz,
            cycle_hz,
            boot_id: 0,
            histograms,
            reserved: [0; 3],
            image_hash: [0; 32],
            elf_sha256: [0; 32],
        }
    }

    /// The shape that it gives, which is yet to be [checked](Geometry::check).
    pub const fn geometry(&self) -> Geometry {
        Geometry { lanes: self.lanes, chunks: self.chunks, chunk_size: self.chunk_size }
    }

    /// The same, with the selection area.
    pub const fn area(&self) -> Area {
        Area { geometry: self.geometry(), histograms: self.histograms }
    }
}

structure! {
    /// Written once, by the first device thread to attach: what only the device knows.
    pub struct Startup {
        /// Set after the rest of the line has been written back. Its low byte is 2 for the compact
        /// encoding and 3 for the fast one. Bits 32 to 47 hold the number of lanes, and bits 48 to
        /// 63 a mask: that number rounded up to a power of two, minus 1.
        pub ready: u64,
        /// Where the site table was loaded.
        pub table_address: u64,
        /// The site table's length in bytes.
        pub table_length: u64,
        /// The site table's checksum.
        pub table_checksum: u64,
        /// The timer before any event: the origin of the trace's time axis.
        pub timer: u64,
        /// The measured rate of the cycle counters, or 0 where the header's rate holds.
        pub cycle_hz: u64,
        /// The ring's address. A thread that finds this value need not check the header again.
        pub attached: u64,
        /// The offset in the ring of the first lane's working state.
        pub writers: u64,
    }
}

impl Startup {
    /// The offset of the `u16` in `ready` that holds the number of lanes.
    pub const LANES: usize = 4;
    /// The offset of the `u16` that holds the mask.
    pub const LANE_BITS: usize = 6;
}

structure! {
    /// Atomics-only: changed by `amoswap` and `amoadd` alone.
    pub struct Atomics {
        /// Set by the thread that is to write [`Startup`].
        pub started: u64,
        /// Claims that found no free lane.
        pub failed_claims: u64,
        /// Set by a fault or a slow unit, while the host asks for a freeze.
        pub frozen: u64,
        /// Panics and traps that found no free lane.
        pub laneless_faults: u64,
        /// The value of `frozen`, if a slow unit has set that. It is written after the next three.
        pub frozen_by_unit: u64,
        /// That unit's site and lane, as in a histogram's key.
        pub slow_key: u64,
        /// Its duration in cycles.
        pub slow_cycles: u64,
        /// The timer at its end.
        pub slow_timer: u64,
    }
}

structure! {
    /// Owner-only, and all that a live reader polls. Recording an ordinary event does not touch it,
    /// so polling seldom contends with recording.
    pub struct Status {
        /// How far the lane's chunks may be read.
        pub position: Position,
        /// Events emitted, lost ones too.
        pub events: u64,
        /// Events dropped because the lane had stopped.
        pub dropped: u64,
        /// Faults, whether or not their events were recorded.
        pub faults: u64,
        /// For the writer: what to add to its cursor to get a position.
        pub origin: u64,
        /// For the writer: the address of the lane's claim word.
        pub claim: u64,
        /// For the writer: the address of the lane's first slot.
        pub slots: u64,
        /// For the writer of the compact encoding: the timer at the last anchor.
        pub timer: u64,
    }
}

structure! {
    /// Owner-only: a lane's working state. Addresses are the device's. Recording an event touches only
    /// the first line.
    pub struct Writer {
        /// Where the next frame goes. Stored last, so that whole frames lie before it.
        pub cursor: u64,
        /// `open_limit`, or 0 if an anchor must precede the next event.
        pub limit: u64,
        /// The running sum that the next seal checks. In the compact encoding, only the upper half
        /// is that sum, and the lower half counts the chunk's events.
        pub tally: u64,
        /// With the cursor and the tally, this gives the events emitted, lost ones too.
        pub count: u64,
        /// In the compact encoding, the cycle counter at the last frame. The fast encoding has no
        /// use for that, and keeps the address of the lane's `Units` here.
        pub cycles: u64,
        /// Spans begun.
        pub begun: u32,
        /// Spans ended, also by the end of their activation.
        pub ended: u32,
        /// For each class, positive if it is recorded and negative if it is masked; 0 in a disarmed
        /// handle's stand-in. Testing a byte takes an instruction less than testing a bit.
        pub classes: [i8; 15],
        /// What the slow path must know: [`Writer::CONTEXT_DUE`] and the like.
        pub due: u8,
        /// The ring; 0 in a disarmed handle's stand-in.
        pub ring: u64,
        /// The lane's [`Status`].
        pub status: u64,
        /// The control word as it was last read, or 0 before that.
        pub control: u64,
        /// The current chunk, or 0 before the first.
        pub chunk: u64,
        /// The limit of an event that writes its own anchor: an entry, or the end of a wait. A cursor
        /// below it has room for a small frame. It is 0 while the slow path has work.
        pub open_limit: u64,
        /// The cycle counter at the last anchor.
        pub anchored: u64,
        /// The thread that holds the lane, or held it last.
        pub thread: u32,
        /// The low half of the address of the site that entered the kernel, or 0.
        pub kernel: u32,
        /// For the C wrappers: the empty polls in a row. A release clears this and the next two.
        pub misses: u32,
        /// For C's function tracing: the recorded calls that have not returned.
        pub calls: u16,
        /// The same, of the calls within those that were left out.
        pub skipped_calls: u16,
    }
}

impl Writer {
    /// An entry of `classes` for a class that is masked. It has neither of the next two bits.
    pub const MASKED: i8 = -4;
    /// One for a class that is recorded.
    pub const RECORDED: i8 = 1;
    /// Added to that while the lane selects, so that an exit finds out without another load.
    pub const SELECTED: i8 = 2;

    /// A context frame must precede the next event.
    pub const CONTEXT_DUE: u8 = 1;
    /// The current chunk, if there is one, takes no more frames.
    pub const CLOSED: u8 = 2;
    /// The lane is full or frozen, and drops events.
    pub const STOPPED: u8 = 4;
    /// The next event is a panic or trap, for which a stopped lane opens one more chunk.
    pub const CRASHING: u8 = 8;
    /// The lane's holder has recorded nothing.
    pub const SILENT: u8 = 16;
    /// The next event is a fault, which is recorded even in a unit that is not sampled.
    pub const FAULTING: u8 = 32;
    /// The lane's holder has stored nothing at all, so it can release the lane without a write-back.
    pub const UNTOUCHED: u8 = 128;
}

structure! {
    /// The start of a chunk: an anchor and the context needed to read the chunk alone.
    pub struct ChunkHeader {
        /// Counts the lane's chunks from 0.
        pub sequence: u64,
        /// Events that the lane emitted before this chunk.
        pub events: u64,
        /// The cycle counter just before `timer` was read.
        pub cycles: u64,
        /// The timer.
        pub timer: u64,
        /// The cycles within which the timer was read, written as in an anchor.
        pub window: u16,
        /// The bytes of frames after this header; written when the lane leaves the chunk.
        pub length: u16,
        /// A checksum of the other fields, without `length`.
        pub check: u32,
        /// The thread that holds the lane.
        pub thread: u32,
        /// The low half of the address of the site that entered the kernel, or 0.
        pub kernel: u32,
        /// The class mask.
        pub mask: u32,
        /// The flags of the control word in the low byte, and above them the number of open spans,
        /// which is signed.
        pub flags_and_depth: u32,
    }
}

impl ChunkHeader {
    /// The multiplier of [`Self::checksum`].
    pub const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

    /// The right value of `check`.
    #[inline(always)]
    pub fn checksum(&self) -> u32 {
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        let (place, state) =
            (pair(self.thread, self.kernel), pair(self.mask, self.flags_and_depth));
        let words =
            [self.sequence, self.events, self.cycles, self.timer, self.window.into(), place, state];
        // From 1, so that a header of zeros is wrong.
        let sum = words
            .into_iter()
            .fold(1_u64, |sum, word| sum.wrapping_add(word).wrapping_mul(Self::MULTIPLIER));
        (sum >> 32) as u32
    }
}

/// The size of a [`ChunkHeader`].
pub const CHUNK_HEADER: usize = size_of::<ChunkHeader>();

/// One word that says how far a lane may be read: all chunks before `sequence`, and `used` bytes of
/// that one. The writer may be touching the slot of `sequence` and no later one.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
pub struct Position(pub u64);

impl Position {
    /// How many of the low bits hold the used bytes.
    pub const USED_BITS: u32 = 17;

    /// Packs a position; the sequence gets 47 bits.
    #[inline]
    pub const fn new(sequence: u64, used: u32) -> Self {
        Self(sequence << Self::USED_BITS | used as u64)
    }

    /// The chunk being written.
    pub const fn sequence(self) -> u64 {
        self.0 >> Self::USED_BITS
    }

    /// Its published bytes, header included.
    pub const fn used(self) -> u32 {
        self.0 as u32 & ((1 << Self::USED_BITS) - 1)
    }
}

/// Offset of the [`Startup`] line.
pub const STARTUP: usize = 2 * LINE;
/// Offset of the [`crate::control::HostLine`], which starts with the control word.
pub const CONTROL: usize = 3 * LINE;
/// Offset of the [`Atomics`] line.
pub const ATOMICS: usize = 4 * LINE;
/// Offset of the claim words, eight bytes a lane. Atomics-only.
pub const CLAIMS: usize = 5 * LINE;

/// The values of a claim word.
pub mod claim {
    /// Any thread may take the lane.
    pub const FREE: u64 = 0;
    /// A thread holds it.
    pub const HELD: u64 = 1;
    /// Its last holder has not written back, so only that thread may take it. The value is negative,
    /// so that one instruction tests for this and for [`FREE`].
    pub const PARKED: u64 = u64::MAX;
    /// The same, and another thread has asked for the lane.
    pub const WANTED: u64 = 2;

    /// Whether a thread is in the lane. A parked lane has published all the events that it has.
    pub const fn is_held(word: u64) -> bool {
        !matches!(word, FREE | PARKED | WANTED)
    }
}

/// The shape of a ring, from which every other offset follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// The number of lanes.
    pub lanes: u32,
    /// Chunks in each lane.
    pub chunks: u32,
    /// Bytes in each chunk.
    pub chunk_size: u32,
}

impl Geometry {
    /// The most lanes in a ring.
    pub const MAX_LANES: u32 = 4096;
    /// The fewest chunks in a lane: one to write and one to read.
    pub const MIN_CHUNKS: u32 = 2;
    /// The smallest chunk.
    pub const MIN_CHUNK_SIZE: u32 = 256;
    /// The largest chunk.
    pub const MAX_CHUNK_SIZE: u32 = 1 << 16;
    /// The most bytes of chunks in a ring.
    pub const MAX_BYTES: u64 = 1 << 36;

    /// Says which limit this geometry breaks. The offsets below hold only if it breaks none.
    #[inline]
    pub const fn check(self) -> Result<(), &'static str> {
        if self.lanes == 0 || self.lanes > Self::MAX_LANES {
            Err("a ring has 1 to 4096 lanes")
        } else if self.chunks < Self::MIN_CHUNKS {
            Err("a lane has at least 2 chunks")
        } else if self.chunk_size < Self::MIN_CHUNK_SIZE
            || self.chunk_size > Self::MAX_CHUNK_SIZE
            || self.chunk_size & (LINE as u32 - 1) != 0
        {
            Err("a chunk has 256 to 65536 bytes, in steps of 64")
        } else if self.lane_bytes().wrapping_mul(self.lanes as usize) as u64 > Self::MAX_BYTES {
            Err("a ring holds at most 64 GiB")
        } else {
            Ok(())
        }
    }

    /// Offset of a lane's [`Status`]. The lanes' lines are adjacent, so one read polls them all.
    #[inline]
    pub const fn status(self, lane: u32) -> usize {
        let claims = (self.lanes as usize * 8).wrapping_add(LINE - 1) & !(LINE - 1);
        Self::index(CLAIMS.wrapping_add(claims), lane, size_of::<Status>())
    }

    /// Offset of a lane's [`Writer`].
    #[inline]
    pub const fn writer(self, lane: u32) -> usize {
        Self::index(self.status(self.lanes), lane, size_of::<Writer>())
    }

    /// Offset of a lane's first slot. Chunk `sequence` lies in slot `sequence % chunks`.
    #[inline]
    pub const fn slots(self, lane: u32) -> usize {
        Self::index(self.writer(self.lanes), lane, self.lane_bytes())
    }

    /// The bits that a lane's number can have.
    #[inline]
    pub const fn lane_bits(self) -> u32 {
        u32::MAX.unbounded_shr(self.lanes.wrapping_sub(1).leading_zeros())
    }

    /// The size of the ring up to its selection area.
    #[inline]
    pub const fn size(self) -> usize {
        self.slots(self.lanes)
    }

    #[inline]
    const fn lane_bytes(self) -> usize {
        (self.chunks as usize).wrapping_mul(self.chunk_size as usize)
    }

    // Wrapping, so that a build with overflow checks has no panic path here.
    #[inline]
    pub(crate) const fn index(base: usize, index: u32, stride: usize) -> usize {
        base.wrapping_add((index as usize).wrapping_mul(stride))
    }
}

const _: () = {
    assert!(size_of::<Header>() == STARTUP);
    assert!(size_of::<Startup>() == LINE);
    assert!(size_of::<crate::control::HostLine>() == LINE);
    assert!(size_of::<Atomics>() == LINE);
    assert!(size_of::<Status>() == LINE);
    assert!(size_of::<Writer>() == 2 * LINE);
    assert!(core::mem::offset_of!(Writer, ring) == LINE);
    assert!(Geometry::MAX_CHUNK_SIZE < 1 << Position::USED_BITS);
};
