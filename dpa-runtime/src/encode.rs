//! Writes values as postcard would, straight into the ring and a byte at a time, since unaligned
//! stores may trap.

use core::ptr;

/// A value, or a list `(first, rest)` of values, that a frame can hold.
///
/// # Safety
///
/// `write` writes at most `max_length` bytes, and does not panic or record.
pub unsafe trait Encode: Copy {
    /// The most bytes that the value can take.
    fn max_length(self) -> usize;

    /// Writes the value at `out` and returns its end.
    ///
    /// # Safety
    ///
    /// `out` has room for `max_length` bytes.
    unsafe fn write(self, out: *mut u8) -> *mut u8;
}

/// Gives a field's expression its declared type.
#[inline(always)]
pub fn typed<T>(value: T) -> T {
    value
}

/// Implements [`Encode`] for types of a fixed greatest length, by way of another value.
macro_rules! encode_as {
    ($($ty:ty, $length:expr, |$value:ident| $simpler:expr;)*) => {$(
        // SAFETY: the simpler value of each type takes at most that type's length.
        unsafe impl Encode for $ty {
            #[inline(always)]
            fn max_length(self) -> usize {
                $length
            }

            #[inline(always)]
            unsafe fn write(self, out: *mut u8) -> *mut u8 {
                let $value = self;
                // SAFETY: the caller gives room for this type's length.
                unsafe { $simpler.write(out) }
            }
        }
    )*};
}

encode_as! {
    bool, 1, |value| u8::from(value);
    i8, 1, |value| value.cast_unsigned();
    u16, 3, |value| u32::from(value);
    usize, 10, |value| (value as u64);
    i16, 3, |value| zigzag(value.into());
    i32, 5, |value| zigzag(value.into());
    i64, 10, |value| zigzag(value);
    isize, 10, |value| zigzag(value as i64);
    // As bits: the DPA has no floating-point unit.
    f32, 4, |value| Fixed(value.to_bits());
    f64, 8, |value| Fixed(value.to_bits());
    Fixed<u32>, 4, |value| (value.0 as u8, ((value.0 >> 8) as u8, ((value.0 >> 16) as u8, (value.0 >> 24) as u8)));
    Fixed<usize>, 8, |value| Fixed(value.0 as u64);
}

/// An integer at its full width, little-endian: for addresses and hashes, which a varint lengthens.
#[derive(Clone, Copy, Debug)]
pub struct Fixed<T>(pub T);

// SAFETY: writes eight bytes.
unsafe impl Encode for Fixed<u64> {
    #[inline(always)]
    fn max_length(self) -> usize {
        8
    }

    #[inline(always)]
    unsafe fn write(self, out: *mut u8) -> *mut u8 {
        let mut value = self.0;
        // SAFETY: the caller gives the room, and the assembly has no instruction. It keeps the shifts
        // of one field after the stores of the last: done all at once, they spill registers.
        unsafe {
            core::arch::asm!("/* {} */", inout(reg) value, options(nostack, preserves_flags));
            (Fixed(value as u32), Fixed((value >> 32) as u32)).write(out)
        }
    }
}

#[inline(always)]
pub(crate) fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)).cast_unsigned()
}

// SAFETY: writes one byte.
unsafe impl Encode for u8 {
    #[inline(always)]
    fn max_length(self) -> usize {
        1
    }

    #[inline(always)]
    unsafe fn write(self, out: *mut u8) -> *mut u8 {
        // SAFETY: the caller gives room for one byte.
        unsafe {
            out.write(self);
            out.add(1)
        }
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
macro_rules! encode_varint {
    ($($ty:ty),*) => {$(
        // SAFETY: writes a byte for each seven bits.
        unsafe impl Encode for $ty {
            #[inline(always)]
            fn max_length(self) -> usize {
                const { Self::BITS.div_ceil(7) as usize }
            }

            #[inline(always)]
            unsafe fn write(mut self, mut out: *mut u8) -> *mut u8 {
                // SAFETY: the caller gives room for every seven bits of the value.
                unsafe {
                    while self.cast_signed() as u64 > one_byte() {
                        out = (self as u8 | 0x80).write(out);
                        self >>= 7;
                    }
                    (self as u8).write(out)
                }
            }
        }
    )*};
}

encode_varint!(u32, u64);

// SAFETY: writes nothing.
unsafe impl Encode for () {
    #[inline(always)]
    fn max_length(self) -> usize {
        0
    }

    #[inline(always)]
    unsafe fn write(self, out: *mut u8) -> *mut u8 {
        out
    }
}

// SAFETY: writes both parts, and asks for the room of both.
unsafe impl<First: Encode, Rest: Encode> Encode for (First, Rest) {
    #[inline(always)]
    fn max_length(self) -> usize {
        self.0.max_length().wrapping_add(self.1.max_length())
    }

    #[inline(always)]
    unsafe fn write(self, out: *mut u8) -> *mut u8 {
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
    fn max_length(self) -> usize {
        self.kept.len().wrapping_add(Self::OVERHEAD)
    }

    #[inline]
    unsafe fn write(self, out: *mut u8) -> *mut u8 {
        // SAFETY: the caller gives the room, which no reference overlaps.
        unsafe {
            let out = (self.kept.len() as u16).write(out);
            ptr::copy_nonoverlapping(self.kept.as_ptr(), out, self.kept.len());
            self.cut.write(out.add(self.kept.len()))
        }
    }
}
