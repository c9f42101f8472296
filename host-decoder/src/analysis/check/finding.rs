//! A finding, and the list of them.

use std::collections::BTreeMap;

use dpa_wire::vocabulary::Class;
use serde::Serialize;

use super::Case;
use crate::analysis::spot::{Label, Moment, Spot};

/// The most that are kept of one kind at one site. A fault in a loop may recur without end.
const MAX_ALIKE: usize = 16;

/// In the order in which they are listed, which puts likely causes before their effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    ErrorCompletion,
    MissedWait,
    Fault,
    MissedRearm,
    LostCompletion,
    Deadlock,
    StuckWait,
    Straggler,
}

impl Fault {
    pub fn name(self) -> &'static str {
        match self {
            Self::ErrorCompletion => "error-completion",
            Self::MissedWait => "missed-wait",
            Self::Fault => "fault",
            Self::MissedRearm => "missed-rearm",
            Self::LostCompletion => "lost-completion",
            Self::Deadlock => "deadlock",
            Self::StuckWait => "stuck-wait",
            Self::Straggler => "straggler",
        }
    }

    /// The classes without which the evidence may be incomplete.
    fn needs(self) -> Option<&'static [Class]> {
        match self {
            Self::ErrorCompletion | Self::Fault => None,
            Self::LostCompletion => Some(&[Class::RDMA, Class::COMPLETION]),
            Self::MissedRearm => Some(&[Class::KERNEL, Class::COMPLETION]),
            Self::MissedWait | Self::Deadlock | Self::StuckWait => {
                Some(&[Class::KERNEL, Class::SYNC])
            }
            Self::Straggler => Some(&[Class::KERNEL, Class::SYNC, Class::COMPLETION]),
        }
    }
}

impl Serialize for Fault {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// The fields' names are the JSON keys.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub kind: Fault,
    pub source: u32,
    pub lane: Option<u32>,
    pub thread: Option<u32>,
    pub time_ns: Option<u64>,
    #[serde(flatten)]
    pub label: Label,
    pub message: String,
    /// Why it is inconclusive.
    pub reason: Option<String>,
    /// How many more of this kind at this site are left out after it.
    pub omitted: u64,
    /// A deadlock's waits, each of which is for a signal from the next.
    pub cycle: Vec<Moment>,
    /// The events that show it, as JSON Lines has them.
    pub events: Vec<serde_json::Value>,
    /// The same as text.
    #[serde(skip)]
    pub lines: String,
    #[serde(skip)]
    pub(super) shown_by: Vec<Spot>,
    /// The site whose label it is to get.
    #[serde(skip)]
    pub(super) site: Option<u32>,
}

impl Finding {
    /// One at this event's lane and site, which that event shows.
    pub(super) fn at(kind: Fault, spot: Spot, message: String) -> Self {
        Self {
            lane: Some(spot.lane),
            thread: Some(spot.thread),
            time_ns: Some(spot.time_ns),
            shown_by: vec![spot],
            site: Some(spot.site),
            ..Self::nowhere(kind, spot.source, message)
        }
    }

    pub(super) fn nowhere(kind: Fault, source: u32, message: String) -> Self {
        let (lane, thread, time_ns, label, reason, omitted, cycle, events, lines, shown_by, site) =
            Default::default();
        Self {
            kind,
            source,
            lane,
            thread,
            time_ns,
            label,
            message,
            reason,
            omitted,
            cycle,
            events,
            lines,
            shown_by,
            site,
        }
    }

    pub(super) fn shown_by(mut self, spots: impl IntoIterator<Item = Spot>) -> Self {
        self.shown_by.extend(spots);
        self
    }

    /// Makes it inconclusive, if there is a reason.
    pub(super) fn unless(mut self, reason: Option<String>) -> Self {
        self.reason = self.reason.or(reason);
        self
    }
}

/// The kind, source and site; a crash's own line; and whether it is inconclusive.
type Likeness = (Fault, u32, Option<u32>, Option<u32>, bool);

#[derive(Default)]
pub(super) struct Findings(BTreeMap<Likeness, Vec<Finding>>);

impl Findings {
    pub(super) fn add(&mut self, finding: Finding) {
        let Finding { kind, source, site, .. } = finding;
        let alike = self
            .0
            .entry((kind, source, site, finding.label.line, finding.reason.is_some()))
            .or_default();
        match alike.get_mut(MAX_ALIKE - 1) {
            Some(last) => last.omitted += 1,
            None => alike.push(finding),
        }
    }

    pub(super) fn finish(self, case: &Case) -> Vec<Finding> {
        let complete = |mut finding: Finding| {
            if let Some(site) = finding.site.filter(|_| finding.label == Label::default()) {
                finding.label = Label::of(case.trace, (finding.source, site));
            }
            let doubt = finding
                .kind
                .needs()
                .and_then(|classes| case.coverage.unrecorded(finding.source, classes));
            finding.unless(doubt)
        };
        self.0.into_values().flatten().map(complete).collect()
    }
}
