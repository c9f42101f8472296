//! What a source has left out on purpose: units of work, and the events of muted sites.
//!
//! None of that leaves a gap in the trace. So an analysis must ask here before it draws a conclusion
//! from an event that is missing.

use serde::Serialize;

use super::Label;
use dpa_capture::capture::{LeftOut, Recording, SlowUnit};
use dpa_capture::device::{Boot, Selection};
use dpa_capture::image::{Image, Site};
use dpa_decode::decode::Trace;

/// Which instances of a kernel, span or wait a number stands for. A later variant says less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Covers {
    #[default]
    All,
    /// Those in the units that were sampled, which are a fair sample of all.
    Sampled,
    /// Those in the units that were kept for being slow, which are no fair sample.
    Kept,
}

pub(crate) struct Omissions<'a> {
    /// Whether sampling has passed over units.
    pub lacks_unsampled: bool,
    /// Whether the events of quick units were taken back.
    pub lacks_quick: bool,
    /// The least limit of `--keep-slower-than`, if that was on during the capture.
    pub keep_slower_than_ns: Option<u64>,
    /// The sites that were muted at any time, or all sites if the capture does not say which.
    pub muted: Vec<&'a Site>,
}

impl<'a> Omissions<'a> {
    /// One for each source. A mute that had ended before the capture began is known only once the
    /// trace has been read.
    pub(crate) fn of(trace: &'a Trace) -> Vec<Self> {
        (0..trace.sources().len()).map(|source| Self::of_source(trace, source)).collect()
    }

    fn of_source(trace: &'a Trace, source: usize) -> Self {
        let traced = &trace.sources()[source];
        let Recording { selections, units, end_reason, .. } = trace.recording(traced);
        // In a capture that lacks its end, the counts may be older than the events.
        let may_have =
            |is_on: fn(&Selection) -> bool| end_reason.is_none() && selections.iter().any(is_on);
        let muted = match trace.muted(source) {
            Some(muted) if muted.is_empty() => Vec::new(),
            Some(muted) => traced.image.sites().filter(|site| muted.contains(site)).collect(),
            None => traced.image.sites().collect(),
        };
        Self {
            lacks_unsampled: units.left_out.not_sampled > 0
                || may_have(|selection| selection.sample.is_some()),
            lacks_quick: units.left_out.quick > 0
                || may_have(|selection| selection.keep_slower_than_ns.is_some()),
            keep_slower_than_ns: selections
                .iter()
                .filter_map(|selection| selection.keep_slower_than_ns)
                .min(),
            muted,
        }
    }

    pub(crate) fn lacks_units(&self) -> bool {
        self.lacks_unsampled || self.lacks_quick
    }

    /// What the events in the trace stand for.
    pub(crate) fn events_cover(&self) -> Covers {
        if self.lacks_quick { Covers::Kept } else { self.histograms_cover() }
    }

    /// What the device's histograms stand for. The device times only the units that it samples.
    pub(crate) fn histograms_cover(&self) -> Covers {
        if self.lacks_unsampled { Covers::Sampled } else { Covers::All }
    }

    /// The muted sites whose events have a meaning for the analyses, such as a wait or a post.
    pub(crate) fn muted_builtins(&self) -> impl Iterator<Item = &'a Site> {
        self.muted.iter().copied().filter(|site| site.category.is_none() && site.kind != "log")
    }

    /// Whether a wait, a signal, a post or the like may be missing.
    pub(crate) fn lacks_builtins(&self) -> bool {
        self.lacks_units() || self.muted_builtins().next().is_some()
    }
}

/// How many units of work were left out, and why. The fields' names are the JSON keys.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct LeftOutTotals {
    /// The units that have no events.
    pub units: u64,
    #[serde(flatten)]
    pub reasons: LeftOut,
}

impl From<LeftOut> for LeftOutTotals {
    fn from(reasons: LeftOut) -> Self {
        Self { units: reasons.units(), reasons }
    }
}

/// The slow unit that has frozen a ring. The fields' names are the JSON keys.
#[derive(Clone, Debug, Serialize)]
pub struct FreezingUnit {
    pub source: u32,
    pub lane: u32,
    /// It is empty without the image.
    #[serde(flatten)]
    pub label: Label,
    pub duration_ns: u64,
    /// When it ended.
    pub end_ns: u64,
    /// All of that as a phrase.
    pub message: String,
}

impl FreezingUnit {
    /// `shift_ns` is the boot's start on the trace's time axis.
    pub fn new(
        source: usize,
        unit: &SlowUnit,
        boot: &Boot,
        image: Option<&Image>,
        shift_ns: u64,
    ) -> Self {
        let site = image.and_then(|image| image.site_of_unit(unit.site));
        let since_start_ns = u64::try_from(boot.since_start_ns(unit.timer)).unwrap_or(0);
        Self {
            source: source as u32,
            lane: unit.lane,
            label: site.map(|site| Label::new(site, site.into())).unwrap_or_default(),
            duration_ns: boot.cycles_in_ns(unit.cycles),
            end_ns: since_start_ns.saturating_add(shift_ns),
            message: dpa_decode::format::selection::slow_unit(unit, boot, image, shift_ns),
        }
    }

    /// One for each source that a slow unit has frozen.
    pub fn all(trace: &Trace) -> Vec<Self> {
        let sources = trace.sources().iter().enumerate();
        sources
            .filter_map(|(source, traced)| {
                let unit = trace.recording(traced).units.frozen_by?;
                let boot = &traced.source.boot;
                Some(Self::new(source, &unit, boot, Some(&traced.image), traced.shift_ns))
            })
            .collect()
    }
}
