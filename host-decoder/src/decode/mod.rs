//! Turns captures into one stream of events and gaps, in time order and in bounded memory.

mod backtrace;
mod chunk;
mod clock;
mod filter;
mod frame;
mod item;
mod lane;
mod log;
mod marks;
mod nesting;
mod record;
mod totals;
mod trace;
mod value;

pub use self::filter::Filter;
pub use self::item::{Change, Event, Gap, Item, Location, Mark, Place};
pub use self::record::{Cause, Pairing};
pub use self::totals::LaneTotals;
pub use self::trace::{Trace, TracedSource};
pub use self::value::{FieldValue, Value};
