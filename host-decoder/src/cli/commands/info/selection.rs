//! What `info` says of one source's selection. The fields' names are the JSON keys.

use dpa_trace::analysis::{FreezingUnit, LeftOutTotals};
use dpa_trace::capture::{Recording, Source};
use dpa_trace::decode::Trace;
use dpa_trace::device::Selection;
use dpa_trace::format::selection;
use dpa_trace::image::Image;
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct SelectionReport {
    /// The last selection that was on.
    selection: Option<Limits>,
    pub left_out: LeftOutTotals,
    /// The sites that were muted at any time. It is `None` if only the missing image could name them.
    muted: Option<Vec<String>>,
    frozen_by: Option<FreezingUnit>,
    /// Each of the selections in turn, as text.
    #[serde(skip)]
    history: Option<String>,
    /// The id of the boot at which the counts start.
    #[serde(skip)]
    pub boot: u64,
}

#[derive(Serialize)]
struct Limits {
    sample: Option<u64>,
    keep_slower_than_ns: Option<u64>,
    freeze_slower_than_ns: Option<u64>,
}

impl SelectionReport {
    /// The trace must have been read to its end.
    pub(super) fn decoded(trace: &Trace, index: usize) -> Self {
        let traced = &trace.sources()[index];
        let (recording, image) = (trace.recording(traced), Some(&*traced.image));
        let muted = Some(selection::muted_in(trace, index));
        Self { muted, ..Self::new(index, recording, &traced.source, image, traced.shift_ns) }
    }

    pub(super) fn undecoded(index: usize, recording: &Recording, source: &Source) -> Self {
        Self::new(index, recording, source, None, 0)
    }

    fn new(
        index: usize,
        recording: &Recording,
        source: &Source,
        image: Option<&Image>,
        shift_ns: u64,
    ) -> Self {
        let Recording { selections, units, .. } = recording;
        let limits =
            |&Selection { sample, keep_slower_than_ns, freeze_slower_than_ns, .. }: &Selection| {
                Limits { sample, keep_slower_than_ns, freeze_slower_than_ns }
            };
        Self {
            selection: selections.iter().rfind(|selection| !selection.is_off()).map(limits),
            left_out: units.left_out.into(),
            muted: selections.iter().all(|selection| selection.muted.is_empty()).then(Vec::new),
            frozen_by: units
                .frozen_by
                .map(|unit| FreezingUnit::new(index, &unit, &source.boot, image, shift_ns)),
            history: selection::history(selections, image),
            boot: source.boot.id,
        }
    }

    /// Each row of the text, as its label and its value.
    pub(super) fn rows(&self) -> Vec<(&'static str, &String)> {
        let history = self.history.iter().map(|history| ("selection", history));
        let muted = self.muted.iter().flatten().map(|site| ("muted", site));
        let frozen_by = self.frozen_by.iter().map(|unit| ("frozen by", &unit.message));
        history.chain(muted).chain(frozen_by).collect()
    }
}
