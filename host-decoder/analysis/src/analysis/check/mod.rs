//! Finds bugs in a trace.
//!
//! Most bugs show as a missing event. So each rule asks `coverage` whether the trace could have
//! missed that event. If so, the rule's result is inconclusive.
//!
//! Events that were left out on purpose are missing from every correct trace too. A result that they
//! could explain is dropped, unless it shows a hang, which is inconclusive.

mod blind_spots;
mod context;
mod coverage;
mod evidence;
mod finding;
mod on_purpose;
mod rule;
mod rules;
mod sync;

use std::time::Duration;

use serde::Serialize;

use self::context::CheckContext;
use self::coverage::Coverage;
use self::finding::Findings;
pub use self::finding::{Finding, FindingKind};
use self::rule::Observed;
use self::sync::SyncState;
use super::builtin::BuiltinEvent;
use super::event_ref::EventRef;
use super::object_table::ObjectTable;
use super::{Input, LeftOutTotals, read};
use dpa_capture::Result;
use dpa_decode::decode::{Item, Trace};
use dpa_decode::format::Text;

/// The fields' names are the JSON keys.
#[derive(Debug, Serialize)]
pub struct Check {
    pub findings: Vec<Finding>,
    /// What looks like a fault, and may have another reason.
    pub inconclusive: Vec<Finding>,
    /// What the trace lacks, so that a fault may not show.
    pub blind_spots: Vec<blind_spots::BlindSpot>,
    /// The units of work that were left out on purpose, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out: Option<LeftOutTotals>,
}

impl Check {
    /// A wait is stuck once nothing has happened for `stuck_after`. `text` makes the format in which
    /// events are shown. It also gives the trace, read to its end.
    pub fn of(
        input: &mut dyn Input,
        stuck_after: Duration,
        text: impl Fn(&Trace) -> Text,
    ) -> Result<(Self, Trace)> {
        let mut trace = input.open()?;
        let object_table = ObjectTable::new(input, &trace)?;
        let (mut coverage, mut sync) = (Coverage::new(&trace, stuck_after), SyncState::new(&trace));
        let (mut rules, mut findings) = (rules::all(&trace), Findings::default());
        rules.sort_by_key(|rule| !rule.wants_every_event());
        let wanting_all = rules.partition_point(|rule| rule.wants_every_event());
        read(input, &mut trace, |item| {
            match item {
                Item::Event(event) => {
                    let (event_ref, builtin) = (EventRef::of(event), BuiltinEvent::of(event));
                    sync.event(&object_table, event_ref, &builtin);
                    let interested = if builtin.is_other() { wanting_all } else { rules.len() };
                    let observed = Observed {
                        event,
                        event_ref,
                        builtin: &builtin,
                        object_table: &object_table,
                        coverage: &coverage,
                    };
                    for rule in &mut rules[..interested] {
                        rule.event(&observed, &mut findings);
                    }
                }
                Item::Gap(gap) if coverage.gap(gap) => {
                    let lane = (gap.place.source as u32, gap.place.lane);
                    sync.gap(lane);
                    rules.iter_mut().for_each(|rule| rule.gap(lane));
                }
                Item::Change(change) => sync.change(change),
                _ => {}
            }
            true
        })?;

        sync.finish(&trace);
        coverage.finish(&trace, &sync);
        let context = CheckContext {
            trace: &trace,
            object_table: &object_table,
            coverage: &coverage,
            sync: &sync,
        };
        rules.iter().for_each(|rule| rule.finish(&context, &mut findings));
        let mut all = findings.finish(&context);
        evidence::fetch(input, &mut all, text)?;
        let (findings, inconclusive) =
            all.into_iter().partition(|finding| finding.reason.is_none());
        let mut blind_spots = blind_spots::all(&context);
        blind_spots.extend(rules.iter().filter_map(|rule| rule.blind_spot()));
        let left_out = (trace.left_out().units() > 0).then(|| trace.left_out().into());
        Ok((Self { findings, inconclusive, blind_spots, left_out }, trace))
    }
}
