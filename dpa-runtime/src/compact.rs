//! The compact encoding: bytes and varints. `fast.rs` has the same items, and says what each is for.
//!
//! `include/dpa_trace/compact.h` is this file in C.

use core::ptr::with_exposed_provenance_mut;

use dpa_wire::frame::compact::{ID_SHIFT, LONG_DELTA, mix, seal};
use dpa_wire::frame::{ANCHOR, Encoding, SEAL};
use dpa_wire::ring::ChunkHeader;

use crate::chunk::Reading;
use crate::encode::{
    Encode, Fixed, encode_as, one_byte, put_byte, put_varint32, put_varint64, zigzag,
};
use crate::port::Machine;
use crate::state::State;

pub(crate) const ENCODING: Encoding = Encoding::Compact;
pub(crate) const SITE_FLAGS: u8 = 0;

/// Where a frame's next field goes.
#[derive(Clone, Copy, Debug)]
pub struct Output(*mut u8);

impl Output {
    #[inline(always)]
    pub(crate) fn next(self) -> *mut u8 {
        self.0
    }

    #[inline(always)]
    pub(crate) fn moved_to(self, next: *mut u8) -> Self {
        Self(next)
    }
}

macro_rules! encode_with {
    ($($ty:ty, $length:expr, |$out:ident, $value:ident| $write:expr;)*) => {$(
        // SAFETY: each type writes at most its length.
        unsafe impl Encode for $ty {
            #[inline(always)]
            fn reserve(self, length: usize) -> usize {
                length.wrapping_add($length)
            }

            #[inline(always)]
            unsafe fn write(self, Output($out): Output) -> Output {
                let $value = self;
                // SAFETY: the caller gives room for this type's length.
                Output(unsafe { $write })
            }
        }
    )*};
}

encode_with! {
    u8, 1, |out, value| put_byte(out, value);
    u16, 3, |out, value| put_varint32(out, value.into());
    u32, 5, |out, value| put_varint32(out, value);
    u64, 10, |out, value| put_varint64(out, value);
    Fixed<u32>, 4, |out, value| put_fixed32(out, value.0.into());
    Fixed<u64>, 8, |out, value| put_fixed64(out, value.0);
}

encode_as! {
    i16, |value| (zigzag(value.into()) as u16);
    i32, |value| (zigzag(value.into()) as u32);
    i64, |value| zigzag(value);
}

/// # Safety
///
/// `out` has room for four bytes.
#[inline(always)]
unsafe fn put_fixed32(out: *mut u8, value: u64) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe {
        let out = put_byte(put_byte(out, value as u8), (value >> 8) as u8);
        put_byte(put_byte(out, (value >> 16) as u8), (value >> 24) as u8)
    }
}

/// # Safety
///
/// `out` has room for eight bytes.
#[inline(always)]
unsafe fn put_fixed64(out: *mut u8, mut value: u64) -> *mut u8 {
    // SAFETY: the caller gives the room, and the assembly has no instruction. It keeps the shifts
    // of one field after the stores of the last: done all at once, they spill registers.
    unsafe {
        core::arch::asm!("/* {} */", inout(reg) value, options(nostack, preserves_flags));
        put_fixed32(put_fixed32(out, value), value >> 32)
    }
}

/// A delta below [`LONG_DELTA`] takes two bytes more than the 0 after an anchor.
#[inline(always)]
pub(crate) fn event_length(fields: usize) -> usize {
    fields.wrapping_add(ENCODING.head() + 2)
}

/// The site's address.
#[inline(always)]
pub(crate) fn head(site: u64, _cycles: u64) -> u64 {
    site
}

#[inline(always)]
pub(crate) fn token(_head: u64, number: u32) -> u64 {
    // As RV64 holds a `u32`, so that this takes no instruction.
    number.cast_signed() as u64
}

pub(crate) struct Frames<M> {
    state: State<M>,
    out: *mut u8,
    /// The cycle counter at the last frame.
    cycles: u64,
    tally: u64,
    /// The timer of an anchor, for the next anchor to count from.
    timer: Option<u64>,
}

impl<M: Machine> Frames<M> {
    /// # Safety
    ///
    /// The chunk has room for all that will be added.
    #[inline(always)]
    pub(crate) unsafe fn open(state: State<M>) -> Self {
        let out = with_exposed_provenance_mut(state.cursor().get() as usize);
        Self { state, out, cycles: state.cycles().get(), tally: state.tally().get(), timer: None }
    }

    #[inline(always)]
    pub(crate) fn put(&mut self, values: impl Encode) {
        // SAFETY: promised to `open`.
        self.out = unsafe { values.write(Output(self.out)) }.0;
    }

    #[inline(always)]
    fn add_to_sum(&mut self, hash: u32) {
        self.tally = self.tally.wrapping_add(u64::from(hash) << 32);
    }

    #[inline(always)]
    pub(crate) fn add_anchor(&mut self, now: Reading) {
        let ticks = now.timer.wrapping_sub(self.state.timer().get());
        self.put((ANCHOR, (now.cycles.wrapping_sub(self.cycles), (ticks, now.window))));
        self.add_to_sum(mix(mix(0, now.timer), (now.window as u32).into()));
        (self.cycles, self.timer) = (now.cycles, Some(now.timer));
    }

    #[inline]
    pub(crate) fn add_values(&mut self, tag: u8, values: &[u32]) {
        self.put(tag);
        for &value in values {
            self.put(value);
        }
        self.add_to_sum(values.iter().fold(0, |hash, &value| mix(hash, value.into())));
    }

    #[inline(always)]
    pub(crate) fn add_head(&mut self, site: u64, cycles: u64) -> bool {
        let (id, delta) = (site >> ID_SHIFT, cycles.wrapping_sub(self.cycles));
        let id = (id as u8, (id >> 8) as u8);
        // Where events are close enough for their cost to matter, one comparison does for both.
        if delta <= one_byte() {
            self.put((id, delta as u8));
        } else {
            core::hint::cold_path();
            if delta >= LONG_DELTA {
                return false;
            }
            self.put((id, delta));
        }
        self.cycles = cycles;
        // One addition counts the event in the lower half, and sums up its site in the upper.
        self.tally = self.tally.wrapping_add(site << (32 - ID_SHIFT)).wrapping_add(1);
        true
    }

    #[inline(always)]
    pub(crate) fn add_seal(&mut self) {
        self.put((SEAL, Fixed(seal((self.tally >> 32) as u32, self.cycles))));
    }

    #[inline(always)]
    pub(crate) fn commit(self) -> u64 {
        if let Some(timer) = self.timer {
            self.state.timer().store(timer);
        }
        self.state.cycles().store(self.cycles);
        self.state.tally().store(self.tally);
        self.state.move_cursor(self.out.addr() as u64)
    }
}

impl<M: Machine> State<M> {
    /// 1 names the span that began last.
    #[inline(always)]
    pub(crate) fn name_span(self, token: u64) -> u32 {
        self.begun().get().wrapping_sub(token as u32).wrapping_add(1)
    }

    #[inline(always)]
    pub(crate) fn count_event(self) {
        self.count().add(1);
    }

    #[inline(always)]
    pub(crate) fn start_chunk(self, header: &ChunkHeader, _cursor: u64) {
        self.cycles().set(header.cycles);
        self.timer().set(header.timer);
        self.tally().set(u64::from(header.check) << 32);
        self.count().set(header.events);
    }
}
