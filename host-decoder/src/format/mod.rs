//! Writes a trace's items as lines, for people and for programs.
//!
//! ```
//! use dpa_trace::format::{Format, JsonLines};
//! use dpa_trace::{capture::Capture, decode::Trace, image::Finder};
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/stored/v1")).unwrap();
//!
//! let captures = vec![Capture::open("showcase.dpt".as_ref())?];
//! let mut trace = Trace::open(captures, Finder::new(&["showcase.elf".into()]))?;
//! let (mut format, mut lines) = (JsonLines::default(), String::new());
//! while let Some(item) = trace.next_item()? {
//!     format.write(&item, &mut lines)?;
//! }
//! assert_eq!(lines.lines().count(), 72);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub(crate) mod json;
mod jsonl;
mod text;
pub(crate) mod text_value;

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
#[doc(hidden)]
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
pub(crate) fn shown_fields<'a>(
    event: &Event<'a>,
) -> impl Iterator<Item = FieldValue<'a>> + use<'a> {
    let crash = event.is_crash();
    event.fields().filter(move |found| {
        !(crash && matches!(&*found.field.name, "file" | "line" | "backtrace"))
    })
}

#[inline]
pub(crate) fn push_number(out: &mut String, number: impl itoa::Integer + TryInto<u8>) {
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
