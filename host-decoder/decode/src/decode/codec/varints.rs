//! Fields as postcard's varints and bytes, with no padding: those of version 1 and of the compact
//! encoding. Each function takes what it reads off the front of a slice.

use dpa_capture::image::{Encoding, Field, Primitive, Site};
use dpa_capture::text::lossless;

use super::Fields;
use crate::decode::postcard::{bits, bounded, fixed, unzigzag, varint};
use crate::decode::{Value, log, printf, serde_value};

pub(crate) struct Varints;

/// Takes a delta and the fields after it, if they are the most common sort: varints of at most four
/// bytes, which take at most eight together. Anything else gives `None`, and takes nothing.
#[inline(always)]
pub(super) fn short_frame<'a>(bytes: &mut &'a [u8], site: &Site) -> Option<(u64, &'a [u8])> {
    let word = u64::from_le_bytes(*bytes.first_chunk()?);
    let (delta, start, end) = short_varints(word, site.varints?)?;
    let fields = &bytes[start..end];
    *bytes = &bytes[end..];
    Some((delta, fields))
}

/// The first varint in a word, where it ends, and where the `others` after it end.
#[inline(always)]
fn short_varints(word: u64, others: u8) -> Option<(u64, usize, usize)> {
    const HIGH_BITS: u64 = 0x8080_8080_8080_8080;
    let (continued, mut ends) = (word & HIGH_BITS, !word & HIGH_BITS);
    let (first, first_end) = (word & (ends ^ ends.wrapping_sub(1)), ends.trailing_zeros());
    for _ in 0..others {
        ends &= ends.wrapping_sub(1);
    }
    let two = continued & continued >> 8;
    if ends == 0 || two & two >> 16 != 0 {
        return None;
    }
    let value =
        first & 0x7f | first >> 1 & 0x7f << 7 | first >> 2 & 0x7f << 14 | first >> 3 & 0x7f << 21;
    Some((value, first_end as usize / 8 + 1, ends.trailing_zeros() as usize / 8 + 1))
}

impl Fields for Varints {
    #[inline]
    fn take<'a>(bytes: &mut &'a [u8], encoding: &Encoding) -> Option<&'a [u8]> {
        let start = *bytes;
        match encoding {
            Encoding::Scalar(primitive) => bits(bytes, *primitive).map(drop),
            Encoding::Fixed(width) => bytes.split_off(..*width).map(drop),
            Encoding::Str | Encoding::Bytes | Encoding::Serde(_) | Encoding::Printf(_) => {
                bounded(bytes).map(drop)
            }
            Encoding::Backtrace => (0..varint(bytes)?).try_for_each(|_| varint(bytes).map(drop)),
            Encoding::Removed => Some(()),
            // Only in a derived site, by which no frame is walked.
            Encoding::Constant(_) | Encoding::Log(_) => None,
        }?;
        Some(&start[..start.len() - bytes.len()])
    }

    fn alignment(_: Option<&Encoding>) -> usize {
        1
    }

    #[inline]
    fn number(bytes: &mut &[u8], field: &Field) -> Option<u64> {
        match field.encoding {
            Encoding::Scalar(primitive) => bits(bytes, primitive),
            Encoding::Fixed(width) => fixed(bytes, width),
            _ => None,
        }
    }

    #[inline]
    fn plain_number(bytes: &mut &[u8], _: &Field) -> Option<u64> {
        varint(bytes)
    }

    #[inline]
    fn value<'a>(bytes: &mut &'a [u8], field: &'a Field) -> Option<(Value<'a>, u64)> {
        match field.encoding {
            Encoding::Scalar(Primitive::Unsigned(16..=64)) => {
                Some((Value::Unsigned(varint(bytes)?.into()), 0))
            }
            _ => any_value(bytes, &field.encoding),
        }
    }
}

fn any_value<'a>(bytes: &mut &'a [u8], encoding: &'a Encoding) -> Option<(Value<'a>, u64)> {
    Some(match encoding {
        Encoding::Scalar(primitive) => (serde_value::scalar(bytes, *primitive)?, 0),
        Encoding::Fixed(width) => (Value::Unsigned(fixed(bytes, *width)?.into()), 0),
        Encoding::Str => bounded(bytes).map(|(kept, cut)| (Value::Text(lossless(kept)), cut))?,
        Encoding::Bytes => bounded(bytes).map(|(kept, cut)| (Value::Bytes(kept), cut))?,
        Encoding::Serde(schema) => {
            let (kept, cut) = bounded(bytes)?;
            let schema = schema.as_ref().filter(|_| cut == 0);
            let value = schema.and_then(|schema| serde_value::read(kept, schema));
            (value.unwrap_or(Value::Bytes(kept)), cut)
        }
        Encoding::Removed => (Value::Redacted, 0),
        Encoding::Constant(name) => (Value::Name(name), 0),
        Encoding::Log(strings) => {
            let (base, (frame, cut)) = (*bytes.split_off_first()?, bounded(bytes)?);
            (Value::Text(log::message(strings, base, frame, cut != 0).into()), cut)
        }
        Encoding::Printf(format) => {
            let (message, cut) = printf::message(format, bounded(bytes)?.0);
            (Value::Text(message.into()), cut)
        }
        Encoding::Backtrace => {
            let distances = (0..varint(bytes)?).map(|_| varint(bytes).map(unzigzag));
            (Value::Backtrace(distances.collect::<Option<_>>()?), 0)
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_varints_are_those_of_the_plain_reader() {
        let (mut random, mut taken) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..100_000 {
            let (word, others) =
                (random.u64(..) & (random.u64(..) | 0x7f7f_7f7f_7f7f_7f7f), random.u8(..9));
            let Some(short) = short_varints(word, others) else { continue };
            let mut bytes = &word.to_le_bytes()[..];
            let (first, start) = (varint(&mut bytes).unwrap(), 8 - bytes.len());
            (0..others).for_each(|_| assert!(bits(&mut bytes, Primitive::Unsigned(32)).is_some()));
            assert_eq!(short, (first, start, 8 - bytes.len()), "{word:#x}");
            taken += 1;
        }
        assert!(taken > 30_000);
    }
}
