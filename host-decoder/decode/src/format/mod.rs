//! Writes a trace's items as lines, for people and for programs.

pub mod json;
mod jsonl;
pub mod selection;
mod text;
pub mod text_value;

use std::fmt;

pub use self::jsonl::JsonLines;
pub use self::text::Text;
use crate::decode::{Event, FieldValue, Item};

mod sealed {
    pub trait Sealed {}
    impl Sealed for super::JsonLines {}
    impl Sealed for super::Text {}
}

/// Turns the items of one trace into lines.
pub trait Format: sealed::Sealed {
    /// Appends an item's lines.
    fn write(&mut self, item: &Item, out: &mut String) -> fmt::Result;
}

/// A length of time, shown to the nanosecond or to six digits in a unit that suits it.
#[derive(Clone, Copy, Debug)]
pub struct Nanoseconds(pub u64);

impl fmt::Display for Nanoseconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (thousandths, unit) = match self.0 {
            ..1_000 => return write!(f, "{} ns", self.0),
            1_000..1_000_000 => (self.0, "µs"),
            1_000_000..1_000_000_000 => (self.0 / 1_000, "ms"),
            _ => (self.0 / 1_000_000, "s"),
        };
        write!(f, "{}.{:03} {unit}", thousandths / 1000, thousandths % 1000)
    }
}

/// An event's fields, without those that are shown as a crash's location and backtrace.
pub fn shown_fields<'a>(event: &Event<'a>) -> impl Iterator<Item = FieldValue<'a>> + use<'a> {
    let crash = event.is_crash();
    event.fields().filter(move |found| {
        !(crash && matches!(&*found.field.name, "file" | "line" | "backtrace"))
    })
}

/// Appends a number in decimal.
#[inline]
pub fn push_number(out: &mut String, number: impl itoa::Integer + TryInto<u8>) {
    match number.try_into() {
        // A copy of one or two bytes is a call, and dearer than the digits.
        Ok(small @ 0..100) => {
            if small >= 10 {
                out.push(char::from(b'0' + small / 10));
            }
            out.push(char::from(b'0' + small % 10));
        }
        _ => out.push_str(itoa::Buffer::new().format(number)),
    }
}
