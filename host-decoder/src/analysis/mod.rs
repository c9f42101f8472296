//! Answers questions about a trace: where the time went, what went wrong, and what has changed.
//!
//! Each analysis reads the trace in time order. It keeps state for each lane, site and object, and
//! none for each event. None prints.

mod check;
mod diff;
mod distribution;
mod fact;
mod pairs;
mod report;
mod spot;
mod survey;
mod table;

pub use self::check::{Check, Fault, Finding};
pub use self::diff::{Diff, Difference, Key, Presence, Verdict};
pub use self::distribution::{Bar, Distribution};
pub use self::report::{Instance, LaneShare, Launch, QueueSide, Report, Step, Timing, Topic};
pub use self::spot::{Label, Moment};
use crate::Result;
use crate::decode::{Item, Trace};

/// Items between two calls for progress.
const STEP: u32 = 1 << 14;

/// Captures that can be read more than once.
pub trait Input {
    /// Starts a reading.
    fn open(&mut self) -> Result<Trace>;

    /// Is told how many bytes of the present reading are done.
    fn progress(&mut self, bytes: u64);
}

/// Passes each item to `take`, until that says that it has seen enough.
fn read(
    input: &mut dyn Input,
    trace: &mut Trace,
    mut take: impl FnMut(&Item) -> bool,
) -> Result<()> {
    let mut steps = 0;
    while trace.next_item()?.is_some_and(|item| take(&item)) {
        steps = (steps + 1) % STEP;
        if steps == 0 {
            input.progress(trace.bytes_read());
        }
    }
    Ok(())
}
