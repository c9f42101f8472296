//! Makes captures from a capture.

mod redact;
mod split;

pub use self::redact::{RedactOptions, redact};
pub use self::split::{Parts, SplitBy, split};
use dpa_capture::Result;
use dpa_capture::capture::{Record, Recording, Source, UnitCounts, Writer};

/// Few enough for one block, whatever their names.
const NOTES_IN_BLOCK: usize = 1024;

/// Writes all that a source has apart from its chunks, its marks, its objects and its end.
fn begin(out: &mut Writer, number: u16, source: &Source, recording: &Recording) -> Result<()> {
    out.record(number, Record::Source(source))?;
    let pairs = recording.clock_pairs.into_iter().flat_map(<[_; 2]>::from).map(Record::Clock);
    let selections = recording.selections.iter().map(Record::Selection);
    let settings = recording.settings.iter().copied().map(Record::Settings);
    // A part says that the whole has left units out, but the durations of all units are not its own.
    let mut units = recording.units.clone();
    units.histograms.retain(|_| source.part.is_none());
    let units = (units != UnitCounts::default()).then_some(Record::Units(&units));
    let mut records = settings.chain(selections).chain(units).chain(pairs);
    records.try_for_each(|record| out.record(number, record))
}

/// Ends a source as its recording ends, or fails to.
fn end(out: &mut Writer, number: u16, source: &Source, recording: &Recording) -> Result<()> {
    match recording.end_reason {
        Some(reason) => {
            out.record(number, Record::End(reason, source, &recording.counts, recording.ended_ns))
        }
        None => [Record::Counts(&recording.counts), Record::Source(source)]
            .into_iter()
            .try_for_each(|record| out.record(number, record)),
    }
}
