//! The fast encoding: aligned words. `compact.rs` has the same items.
//!
//! `include/dpa_trace/fast.h` is this file in C.

use core::ptr::with_exposed_provenance_mut;

use dpa_wire::frame::fast::{COUNT_SHIFT, CYCLES_SHIFT, TAG_BITS, seal, word};
use dpa_wire::frame::{ANCHOR, Encoding};
use dpa_wire::ring::ChunkHeader;

use crate::chunk::Reading;
use crate::encode::{Encode, Fixed, encode_as};
use crate::port::Machine;
use crate::state::State;

pub(crate) const ENCODING: Encoding = Encoding::Fast;
/// The flags that every descriptor has.
pub(crate) const SITE_FLAGS: u8 = dpa_wire::site::FAST;

const WORD: usize = 8;

/// Where a frame's next field goes. The length is a constant until a field of variable length comes,
/// so the compiler works out the padding.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    start: *mut u8,
    length: usize,
}

impl Output {
    /// The address of the next byte.
    #[inline(always)]
    pub(crate) fn next(self) -> *mut u8 {
        self.start.wrapping_add(self.length)
    }

    /// The same frame, after bytes have been written up to `next`.
    #[inline(always)]
    pub(crate) fn moved_to(self, next: *mut u8) -> Self {
        Self { length: next.addr().wrapping_sub(self.start.addr()), ..self }
    }
}

#[inline(always)]
fn align(offset: usize, width: usize) -> usize {
    offset.wrapping_add(width.wrapping_sub(1)) & width.wrapping_neg()
}

macro_rules! encode_aligned {
    ($($ty:ty),*) => {$(
        // SAFETY: writes the value after the same padding that it reserves.
        unsafe impl Encode for $ty {
            #[inline(always)]
            fn reserve(self, length: usize) -> usize {
                align(length, size_of::<Self>()).wrapping_add(size_of::<Self>())
            }

            #[inline(always)]
            unsafe fn write(self, out: Output) -> Output {
                let at = align(out.length, size_of::<Self>());
                // SAFETY: the caller gives the room, and a frame starts at a whole word.
                unsafe { out.start.add(at).cast::<Self>().write(self) };
                Output { length: self.reserve(out.length), ..out }
            }
        }
    )*};
}

encode_aligned!(u16, u32, i16, i32, i64);

// SAFETY: writes no further than the end of the byte's word, to which a frame is padded.
unsafe impl Encode for u8 {
    #[inline(always)]
    fn reserve(self, length: usize) -> usize {
        length.wrapping_add(1)
    }

    /// The compiler can join a store that fills its word with that of a constant before it.
    #[inline(always)]
    unsafe fn write(self, out: Output) -> Output {
        // SAFETY: the caller gives the room, and a frame starts at a whole word.
        unsafe {
            match out.length % WORD {
                4 => out.next().cast::<u32>().write(self.into()),
                _ => out.next().write(self),
            }
        }
        Output { length: self.reserve(out.length), ..out }
    }
}

// SAFETY: writes the same bytes as an `i64`.
unsafe impl Encode for u64 {
    #[inline(always)]
    fn reserve(self, length: usize) -> usize {
        self.cast_signed().reserve(length)
    }

    /// The compiler joins the two halves again, unless the value was given as 32 bits: widening those
    /// would take two instructions.
    #[inline(always)]
    unsafe fn write(self, out: Output) -> Output {
        #[repr(C, align(8))]
        struct Halves([u32; 2]);

        // SAFETY: the caller gives the room, and a frame starts at a whole word.
        unsafe {
            let halves = out.start.add(align(out.length, WORD)).cast::<Halves>();
            (*halves).0[0] = self as u32;
            (*halves).0[1] = (self >> 32) as u32;
        }
        Output { length: self.reserve(out.length), ..out }
    }
}

encode_as! {
    Fixed<u32>, |value| value.0;
    Fixed<u64>, |value| value.0.cast_signed();
}

/// The most bytes of an event whose fields take this many.
#[inline(always)]
pub(crate) fn event_length(fields: usize) -> usize {
    align(fields, WORD).wrapping_add(ENCODING.head())
}

/// What an event's frame starts with. Its low 20 bits are those of the site's address.
#[inline(always)]
pub(crate) fn head(site: u64, cycles: u64) -> u64 {
    (cycles << CYCLES_SHIFT).wrapping_add(site)
}

/// What a span keeps of its begin, which had this head and was the lane's `number`th.
#[inline(always)]
pub(crate) fn token(head: u64, _number: u32) -> u64 {
    head
}

/// Frames that are being written at the cursor: at most one event, and bookkeeping around it. The
/// lane's state changes only when they are committed, so a trap in between leaves the state whole.
pub(crate) struct Frames<M> {
    state: State<M>,
    out: Output,
    tally: u64,
    events: u64,
}

impl<M: Machine> Frames<M> {
    /// # Safety
    ///
    /// The chunk has room for all that will be added.
    #[inline(always)]
    pub(crate) unsafe fn open(state: State<M>) -> Self {
        let out =
            Output { start: with_exposed_provenance_mut(state.cursor().get() as usize), length: 0 };
        Self { state, out, tally: state.tally().get(), events: 0 }
    }

    /// Adds an event's fields, or any other values, up to a whole word.
    #[inline(always)]
    pub(crate) fn put(&mut self, values: impl Encode) {
        // SAFETY: promised to `open`.
        self.out = unsafe { values.write(self.out) };
        self.out.length = align(self.out.length, WORD);
    }

    #[inline(always)]
    fn add_summed(&mut self, word: u64) {
        self.put(Fixed(word));
        self.tally = self.tally.wrapping_add(word);
    }

    #[inline(always)]
    pub(crate) fn add_anchor(&mut self, now: Reading) {
        self.add_summed((now.cycles << CYCLES_SHIFT).wrapping_add(word(ANCHOR, now.window)));
        self.add_summed(word(ANCHOR, now.timer));
    }

    /// Adds a bookkeeping frame of these values.
    #[inline]
    pub(crate) fn add_values(&mut self, tag: u8, values: &[u32]) {
        for &value in values {
            self.add_summed(word(tag, value.into()));
        }
    }

    /// Begins the event, unless it needs an anchor first. Says whether it did.
    #[inline(always)]
    pub(crate) fn add_head(&mut self, head: u64, _cycles: u64) -> bool {
        self.add_summed(head);
        self.events = 1;
        true
    }

    #[inline(always)]
    pub(crate) fn add_seal(&mut self) {
        self.put(Fixed(seal(self.tally)));
    }

    /// Makes the frames part of the lane, and returns the new cursor.
    #[inline(always)]
    pub(crate) fn commit(self) -> u64 {
        let correction = (self.events << COUNT_SHIFT).wrapping_sub(self.out.length as u64);
        self.state.tally().store(self.tally);
        if correction != 0 {
            self.state.count().store(self.state.count().get().wrapping_add(correction));
        }
        self.state.move_cursor(self.out.next().addr() as u64)
    }
}

impl<M: Machine> State<M> {
    /// The value by which a span's end names the begin that gave this token.
    #[inline(always)]
    pub(crate) fn name_span(self, token: u64) -> Fixed<u64> {
        Fixed(token)
    }

    /// Counts an event that has no frame of its own.
    #[inline(always)]
    pub(crate) fn count_event(self) {
        self.count().add(1 << COUNT_SHIFT);
    }

    /// Starts the sum and the count anew, before the cursor moves to the end of this header.
    #[inline(always)]
    pub(crate) fn start_chunk(self, header: &ChunkHeader, cursor: u64) {
        self.tally().set(u64::from(header.check) << TAG_BITS);
        self.count().set((header.events << COUNT_SHIFT).wrapping_sub(cursor));
    }
}
