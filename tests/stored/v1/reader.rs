//! A reader against the host library of the first release. It is never to be edited.

use std::path::Path;

use dpa_trace::capture::Capture;
use dpa_trace::decode::{Filter, Item, Trace, Value};
use dpa_trace::format::{Format, JsonLines};
use dpa_trace::image::Finder;

/// A capture's JSON Lines, the bytes that it posted, and the events that it emitted.
pub fn read(capture: &Path, image: &Path) -> dpa_trace::Result<(String, u128, u64)> {
    let mut trace = Trace::open(vec![Capture::open(capture)?], Finder::new(&[image.into()]))?;
    let (mut format, mut lines, mut bytes) = (JsonLines::default(), String::new(), 0);
    let mut filter = Filter::default();
    filter.names.push("rdma_*".to_owned());
    while let Some(item) = trace.next_item()? {
        format.write(&item, &mut lines).unwrap();
        if let Item::Event(event) = item
            && filter.keeps(&item)
            && event.location().line == Some(event.site().line)
            && let Some(Value::Unsigned(posted)) = event.field("bytes")
        {
            bytes += posted;
        }
    }
    Ok((lines, bytes, trace.totals().iter().map(|lane| lane.emitted).sum()))
}
