//! `stuck-wait`: a wait or poll that is open at the end.

use std::collections::BTreeMap;

use super::finding::{Fault, Finding, Findings};
use super::sync::{Blocked, SyncEvent};
use super::{Case, deadlock};
use crate::analysis::spot::Spot;
use crate::export::Nanoseconds;

/// A wait or poll that is open at the end.
pub(super) struct Open<'a> {
    pub blocked: Blocked,
    pub object: Option<&'a SyncEvent>,
}

impl Open<'_> {
    pub(super) fn last_signal(&self) -> Option<Spot> {
        self.object?.last_signal
    }

    /// Whether the trace's signals should have ended it.
    pub(super) fn is_met(&self) -> bool {
        self.blocked
            .wait
            .zip(self.object)
            .is_some_and(|(wait, object)| wait.is_met_by(object.value))
    }

    /// Why it may not be stuck, whatever the other lanes do.
    pub(super) fn doubt(&self, case: &Case) -> Option<String> {
        let spot = self.blocked.spot;
        let since_ns = self.last_signal().map_or(0, |signal| signal.time_ns).max(spot.time_ns);
        let unpublished = (self.is_met() && !case.shows_all(spot.source))
            .then(|| "its signal has come, so the thread may have gone on without publishing; capture with --eager".to_owned());
        case.coverage
            .crash(spot.source)
            .or(unpublished)
            .or_else(|| case.coverage.too_soon(spot.source, since_ns))
    }
}

impl Case<'_> {
    /// A lane that may yet end a wait in this source.
    fn activity(&self, source: u32) -> Option<String> {
        let others = self.sync.lanes.iter().filter(|((other, _), _)| {
            self.survey.run_together(*other, source) && !self.coverage.is_over(*other)
        });
        others.into_iter().find_map(|((other, number), lane)| {
            let counts = &self.trace.recording(&self.trace.sources()[other as usize]).counts;
            let is_held = counts.lanes.get(number as usize).is_some_and(|counts| counts.held);
            let quiet_ns = lane.last.and_then(|last| self.coverage.lasted(other, last.time_ns));
            let is_recent =
                quiet_ns.is_some_and(|quiet_ns| quiet_ns < self.coverage.stuck_after_ns);
            let is_at_work = is_recent || (is_held && lane.blocked.is_none());
            let name =
                Spot { source: other, lane: number, ..Spot::default() }.lane_name(self.trace);
            let place = lane
                .last
                .filter(|_| is_at_work)
                .map(|last| format!(", last at {}", last.label(self.trace)));
            let hidden = || {
                self.coverage
                    .gap_since(other, u64::MAX)
                    .filter(|_| self.coverage.stuck_after_ns > 0)
            };
            is_at_work
                .then(|| {
                    format!(
                        "{name} was still at work{}, and may yet end it",
                        place.unwrap_or_default()
                    )
                })
                .or_else(hidden)
        })
    }
}

pub(super) fn find(case: &Case, findings: &mut Findings) {
    let open = |blocked: Blocked| Open {
        blocked,
        object: blocked
            .wait
            .and_then(|_| case.sync.objects.get(&(blocked.spot.source, blocked.handle))),
    };
    let open: Vec<_> =
        case.sync.lanes.iter().filter_map(|(_, lane)| lane.blocked.map(open)).collect();
    let mut activity = BTreeMap::new();
    for source in open.iter().map(|open| open.blocked.spot.source) {
        activity.entry(source).or_insert_with(|| case.activity(source));
    }
    let in_cycle = deadlock::find(case, &open, &activity, findings);
    for (open, _) in open.iter().zip(in_cycle).filter(|(_, in_cycle)| !in_cycle) {
        let spot = open.blocked.spot;
        let finding =
            Finding::at(Fault::StuckWait, spot, describe(case, open)).shown_by(open.last_signal());
        findings.add(finding.unless(open.doubt(case)).unless(activity[&spot.source].clone()));
    }
}

fn describe(case: &Case, open: &Open) -> String {
    let Blocked { spot, handle, wait } = open.blocked;
    let name = case.survey.name((spot.source, handle));
    let lasted = case
        .coverage
        .lasted(spot.source, spot.time_ns)
        .map(|lasted| format!(" after {}", Nanoseconds(lasted)));
    let lasted = lasted.unwrap_or_default();
    let Some(wait) = wait else {
        return format!("thread {} still polls {name}{lasted}", spot.thread);
    };
    let last = match open.last_signal().zip(open.object) {
        Some((signal, object)) => format!(
            "its last signal came from {} at {}, and the trace's signals make it {}",
            signal.lane_name(case.trace),
            signal.label(case.trace),
            object.value & wait.mask
        ),
        None => "the trace has no signal to it, so the host or another rank may owe one".to_owned(),
    };
    format!(
        "thread {} still waits{lasted} for {name} to exceed {}; {last}",
        spot.thread, wait.threshold
    )
}
