//! A finding, and the list of them.

use std::collections::BTreeMap;

use dpa_wire::vocabulary::Class;
use serde::Serialize;

use super::context::CheckContext;
use crate::analysis::event_ref::{EventRef, EventSummary, Label};

/// The most findings that are kept of one kind at one site. A bug in a loop may recur without end.
const MAX_ALIKE: usize = 16;

/// A kind of finding. Each rule defines its own.
#[derive(Clone, Copy, Debug)]
pub struct FindingKind {
    /// The name in the output, which no other kind has.
    pub name: &'static str,
    /// Findings are listed by this number, which puts likely causes before their effects.
    pub(super) order: u8,
    /// A finding is inconclusive if one of these classes was masked, or if the trace is partial in
    /// another way. It is empty for a kind that rests on an event being there, and not missing.
    pub(super) needs: &'static [Class],
}

impl PartialEq for FindingKind {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Serialize for FindingKind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

/// The fields' names are the JSON keys.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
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
    pub cycle: Vec<EventSummary>,
    /// The events that show it, as JSON Lines has them.
    pub events: Vec<serde_json::Value>,
    /// The same as text.
    #[serde(skip)]
    pub lines: String,
    #[serde(skip)]
    pub(super) shown_by: Vec<EventRef>,
    /// The site from which the finding gets its label.
    #[serde(skip)]
    pub(super) site: Option<u32>,
    /// Whether it is reported, as inconclusive, even if events that were left out could explain it.
    #[serde(skip)]
    pub(super) shows_hang: bool,
}

impl Finding {
    /// A finding at this event's lane and site, with the event as its evidence.
    pub(super) fn at(kind: FindingKind, event_ref: EventRef, message: String) -> Self {
        Self {
            lane: Some(event_ref.lane),
            thread: Some(event_ref.thread),
            time_ns: Some(event_ref.time_ns),
            shown_by: vec![event_ref],
            site: Some(event_ref.site),
            ..Self::for_source(kind, event_ref.source, message)
        }
    }

    pub(super) fn for_source(kind: FindingKind, source: u32, message: String) -> Self {
        Self {
            kind,
            source,
            lane: None,
            thread: None,
            time_ns: None,
            label: Label::default(),
            message,
            reason: None,
            omitted: 0,
            cycle: Vec::new(),
            events: Vec::new(),
            lines: String::new(),
            shown_by: Vec::new(),
            site: None,
            shows_hang: false,
        }
    }

    pub(super) fn shown_by(mut self, event_refs: impl IntoIterator<Item = EventRef>) -> Self {
        self.shown_by.extend(event_refs);
        self
    }

    /// Notes that the trace shows a thread that stands still.
    pub(super) fn showing_hang(self) -> Self {
        Self { shows_hang: true, ..self }
    }

    /// Notes that it shows a hang, if nothing else has made it inconclusive.
    pub(super) fn showing_hang_if_conclusive(self) -> Self {
        Self { shows_hang: self.reason.is_none(), ..self }
    }

    /// Makes the finding inconclusive, if there is a reason.
    pub(super) fn inconclusive_if(mut self, reason: Option<String>) -> Self {
        self.reason = self.reason.or(reason);
        self
    }
}

/// Findings with the same key form one group. Groups are listed in the order of their keys.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GroupKey {
    kind: (u8, &'static str),
    source: u32,
    site: Option<u32>,
    /// A panic or trap has a line of its own.
    line: Option<u32>,
    is_inconclusive: bool,
}

#[derive(Default)]
pub(super) struct Findings(BTreeMap<GroupKey, Vec<Finding>>);

impl Findings {
    pub(super) fn add(&mut self, finding: Finding) {
        let key = GroupKey {
            kind: (finding.kind.order, finding.kind.name),
            source: finding.source,
            site: finding.site,
            line: finding.label.line,
            is_inconclusive: finding.reason.is_some(),
        };
        let alike = self.0.entry(key).or_default();
        match alike.get_mut(MAX_ALIKE - 1) {
            Some(last) => last.omitted += 1,
            None => alike.push(finding),
        }
    }

    pub(super) fn finish(self, context: &CheckContext) -> Vec<Finding> {
        let complete = |mut finding: Finding| {
            if let Some(site) = finding.site.filter(|_| finding.label == Label::default()) {
                finding.label = Label::of(context.trace, (finding.source, site));
            }
            let needs = finding.kind.needs;
            let doubt = context.coverage.unrecorded(finding.source, needs);
            let on_purpose = context.coverage.on_purpose.doubt(needs);
            (on_purpose.is_none() || finding.shows_hang).then(|| {
                finding
                    .inconclusive_if(doubt.filter(|_| !needs.is_empty()))
                    .inconclusive_if(on_purpose)
            })
        };
        self.0.into_values().flatten().filter_map(complete).collect()
    }
}
