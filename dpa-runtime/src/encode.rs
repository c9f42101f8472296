//! The values that a frame can hold, and those of their bytes that are the same in both encodings.
//! Those are written one at a time, since unaligned stores may trap.

use core::ptr;

use crate::encoding::Output;

/// A value, or a list `(first, rest)` of values, that a frame can hold.
///
/// # Safety
///
/// `write` writes no further than `reserve` says, and does not panic or record.
pub unsafe trait Encode: Copy {
    /// The most bytes that a frame's fields take, if this value follows some that take `length`.
    fn reserve(self, length: usize) -> usize;

    /// Writes the value at `out` and returns its end.
    ///
    /// # Safety
    ///
    /// `out` has the room that `reserve` asks for.
    unsafe fn write(self, out: Output) -> Output;
}

/// Gives a field's expression its declared type.
#[inline(always)]
pub fn typed<T>(value: T) -> T {
    value
}

/// Implements [`Encode`] for types by way of a simpler value.
macro_rules! encode_as {
    ($($ty:ty, |$value:ident| $simpler:expr;)*) => {$(
        // SAFETY: both methods are those of the simpler value.
        unsafe impl Encode for $ty {
            #[inline(always)]
            fn reserve(self, length: usize) -> usize {
                let $value = self;
                $simpler.reserve(length)
            }

            #[inline(always)]
            unsafe fn write(self, out: Output) -> Output {
                let $value = self;
                // SAFETY: the caller gives that room.
                unsafe { $simpler.write(out) }
            }
        }
    )*};
}

pub(crate) use encode_as;

encode_as! {
    bool, |value| u8::from(value);
    i8, |value| value.cast_unsigned();
    usize, |value| (value as u64);
    isize, |value| (value as i64);
    // As bits: the DPA has no floating-point unit.
    f32, |value| Fixed(value.to_bits());
    f64, |value| Fixed(value.to_bits());
    Fixed<usize>, |value| Fixed(value.0 as u64);
}

/// An integer at its full width, little-endian: for addresses and hashes, which a varint lengthens.
#[derive(Clone, Copy, Debug)]
pub struct Fixed<T>(pub T);

#[inline(always)]
pub(crate) fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)).cast_unsigned()
}

/// Writes a byte and returns its end.
///
/// # Safety
///
/// `out` has room for the byte.
#[inline(always)]
pub(crate) unsafe fn put_byte(out: *mut u8, byte: u8) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe {
        out.write(byte);
        out.add(1)
    }
}

/// The greatest value of one byte of a varint. RV64 compares only registers, and a compiler that
/// knew the number would load it anew for each comparison.
#[inline(always)]
pub(crate) fn one_byte() -> u64 {
    let greatest;
    // SAFETY: it has no instruction.
    unsafe {
        core::arch::asm!("/* {} */", inout(reg) 0x7f_u64 => greatest, options(pure, nomem, nostack, preserves_flags))
    };
    greatest
}

/// Each at its own width, and compared as RV64 holds it, since widening a `u32` takes two instructions.
macro_rules! varints {
    ($($name:ident: $ty:ty),*) => {$(
        /// Writes a varint and returns its end.
        ///
        /// # Safety
        ///
        /// `out` has room for a byte for every seven bits of the value.
        #[inline(always)]
        pub(crate) unsafe fn $name(mut out: *mut u8, mut value: $ty) -> *mut u8 {
            // SAFETY: the caller's promise.
            unsafe {
                while value.cast_signed() as u64 > one_byte() {
                    out = put_byte(out, value as u8 | 0x80);
                    value >>= 7;
                }
                put_byte(out, value as u8)
            }
        }
    )*};
}

varints!(put_varint32: u32, put_varint64: u64);

// SAFETY: writes nothing.
unsafe impl Encode for () {
    #[inline(always)]
    fn reserve(self, length: usize) -> usize {
        length
    }

    #[inline(always)]
    unsafe fn write(self, out: Output) -> Output {
        out
    }
}

// SAFETY: writes both parts, and asks for the room of both.
unsafe impl<First: Encode, Rest: Encode> Encode for (First, Rest) {
    #[inline(always)]
    fn reserve(self, length: usize) -> usize {
        self.1.reserve(self.0.reserve(length))
    }

    #[inline(always)]
    unsafe fn write(self, out: Output) -> Output {
        // SAFETY: the caller gives room for both.
        unsafe { self.1.write(self.0.write(out)) }
    }
}

/// The start of a string or byte string, then the number of bytes that were cut from it.
#[derive(Clone, Copy, Debug)]
pub struct Bounded<'a> {
    kept: &'a [u8],
    cut: u32,
}

impl<'a> Bounded<'a> {
    /// Keeps at most `max` bytes.
    #[inline]
    pub fn bytes(bytes: &'a [u8], max: usize) -> Self {
        let kept = bytes.get(..max.min(u16::MAX.into())).unwrap_or(bytes);
        Self { kept, cut: 0 }.cut_by(bytes.len().wrapping_sub(kept.len()))
    }

    /// Keeps at most `max` bytes, in whole characters.
    #[inline]
    pub fn text(text: &'a str, mut max: usize) -> Self {
        while max < text.len() && !text.is_char_boundary(max) {
            max = max.wrapping_sub(1);
        }
        Self::bytes(text.as_bytes(), max)
    }

    /// Counts bytes that were cut before this value was made.
    #[inline]
    pub(crate) fn cut_by(self, bytes: usize) -> Self {
        Self { cut: self.cut.saturating_add(u32::try_from(bytes).unwrap_or(u32::MAX)), ..self }
    }

    /// The most bytes that a value takes beyond those that it keeps.
    pub(crate) const OVERHEAD: usize = 3 + 5;
}

// SAFETY: writes a `u16`, the bytes and a `u32`.
unsafe impl Encode for Bounded<'_> {
    #[inline(always)]
    fn reserve(self, length: usize) -> usize {
        length.wrapping_add(self.kept.len()).wrapping_add(Self::OVERHEAD)
    }

    #[inline]
    unsafe fn write(self, out: Output) -> Output {
        // SAFETY: the caller gives the room, which no reference overlaps.
        unsafe {
            let kept = put_varint32(out.next(), self.kept.len() as u32);
            ptr::copy_nonoverlapping(self.kept.as_ptr(), kept, self.kept.len());
            out.moved_to(put_varint32(kept.add(self.kept.len()), self.cut))
        }
    }
}
