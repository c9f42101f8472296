//! Where version 1 of the ring differs from today's, for hosts that read an older image's ring.
//!
//! The two versions have the same geometry, header, control word, claims and counters.

use bytemuck::{Pod, Zeroable};

use crate::structure::structure;

structure! {
    /// The start of a chunk. It has the size and the first four fields of today's.
    pub struct ChunkHeader {
        /// Counts the lane's chunks from 0.
        pub sequence: u64,
        /// Events that the lane emitted before this chunk.
        pub events: u64,
        /// The cycle counter just before `timer` was read.
        pub cycles: u64,
        /// The timer.
        pub timer: u64,
        /// The cycles within which the timer was read.
        pub window: u32,
        /// Bytes in use, this header included; written when the lane leaves the chunk.
        pub used: u32,
        /// The thread that holds the lane.
        pub thread: u32,
        /// The class mask.
        pub mask: u32,
        /// The number of open spans.
        pub depth: u32,
        /// The id of the site that entered the kernel, or 0xffff.
        pub kernel: u16,
        /// The flags of the control word.
        pub flags: u8,
        /// Zero.
        pub reserved: u8,
    }
}

/// A lane's working state, of which the host needs only the named fields.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Writer {
    /// Where the next frame goes.
    pub cursor: u64,
    limit_and_cycles: [u64; 2],
    /// Events emitted, lost ones too.
    pub events: u64,
    context_and_chunk: [u64; 4],
    /// The ring, or 0 before the lane's first claim.
    pub ring: u64,
    /// The lane's first slot.
    pub slots: u64,
    /// The current chunk's sequence.
    pub sequence: u64,
    timer_and_addresses: [u64; 3],
    /// The thread that holds the lane, or held it last.
    pub thread: u32,
    rest: [u32; 3],
}

const _: () = {
    assert!(size_of::<ChunkHeader>() == crate::ring::CHUNK_HEADER);
    assert!(size_of::<Writer>() == size_of::<crate::ring::Writer>());
};
