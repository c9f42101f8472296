//! Turns captures into one stream of events and gaps, in time order and in bounded memory.

mod backtrace;
mod chunk;
mod clock;
mod cursor;
mod filter;
pub(crate) mod frame;
mod item;
mod lane;
mod log;
mod marks;
mod nesting;
mod record;
mod seek;
mod table;
mod totals;
mod tournament;
mod trace;
mod value;
mod window;

pub(crate) use self::cursor::{Cursor, in_parallel};
pub use self::filter::Filter;
pub(crate) use self::filter::matches;
pub use self::item::{Change, Event, Gap, Item, Location, Mark, Place};
pub(crate) use self::lane::Checkpoint;
pub(crate) use self::marks::MAX_OPEN as MAX_OPEN_MARKS;
pub(crate) use self::nesting::MAX_OPEN;
pub use self::record::{Cause, Pairing};
pub(crate) use self::table::{Lane, PerLane, PerSite};
pub use self::totals::LaneTotals;
pub use self::trace::{Trace, TracedSource};
pub use self::value::{FieldValue, Value};
