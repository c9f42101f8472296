//! `deadlock`: a cycle of open waits.
//!
//! A sync event has no owner. So a wait is taken to be for the threads that have signalled its object
//! before, or failing those, for the others that have declared it.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::open_wait::OpenWait;
use crate::analysis::check::context::CheckContext;
use crate::analysis::check::finding::{Finding, FindingKind, Findings};
use crate::analysis::check::sync::ThreadState;
use dpa_wire::vocabulary::Class;

const DEADLOCK: FindingKind =
    FindingKind { name: "deadlock", order: 60, needs: &[Class::KERNEL, Class::SYNC] };

/// The most waits that a message spells out.
const MAX_LISTED: usize = 8;

/// Says of each wait whether it is in a cycle. `activity` has, by source, a lane that is at work.
pub(super) fn find(
    context: &CheckContext,
    open: &[OpenWait],
    activity: &BTreeMap<u32, Option<String>>,
    findings: &mut Findings,
) -> Vec<bool> {
    let next = edges(context, open);
    let (mut visited_from, mut in_cycle) = (vec![None; open.len()], vec![false; open.len()]);
    for start in 0..open.len() {
        let mut at = Some(start);
        while let Some(new) = at.filter(|&at| visited_from[at].is_none()) {
            (visited_from[new], at) = (Some(start), next[new]);
        }
        if let Some(first) = at.filter(|&at| visited_from[at] == Some(start)) {
            let cycle =
                std::iter::successors(Some(first), |&at| next[at].filter(|&next| next != first));
            let cycle: Vec<_> =
                cycle.inspect(|&at| in_cycle[at] = true).map(|at| &open[at]).collect();
            findings.add(judge(context, &cycle, activity));
        }
    }
    in_cycle
}

/// For each wait that only other blocked threads can end, the index of one of those threads' waits.
fn edges(context: &CheckContext, open: &[OpenWait]) -> Vec<Option<usize>> {
    let by_thread: HashMap<_, _> = open
        .iter()
        .enumerate()
        .map(|(index, open)| (open.blocked.event_ref.thread(), index))
        .collect();
    let blockers = |own: &OpenWait| {
        let expected =
            own.object.filter(|_| !own.is_met())?.expected_from(own.blocked.event_ref.thread());
        let live =
            expected.iter().filter(|&&thread| context.sync.state(thread) == ThreadState::Alive);
        let mut waits =
            live.map(|thread| by_thread.get(thread).copied()).collect::<Option<Vec<_>>>()?;
        // A thread that waits on the same sync event, as at a barrier, has already signalled it.
        let is_beside = |other: usize| {
            open[other].blocked.handle == own.blocked.handle
                && open[other].blocked.event_ref.source == own.blocked.event_ref.source
        };
        waits.retain(|&other| !is_beside(other));
        Some(waits)
    };
    let mut blockers: Vec<Option<Vec<usize>>> = open.iter().map(blockers).collect();
    loop {
        let is_free = |waits: &Vec<usize>| {
            waits.is_empty() || waits.iter().any(|&other| blockers[other].is_none())
        };
        let free = Vec::from_iter(
            (0..open.len()).filter(|&index| blockers[index].as_ref().is_some_and(is_free)),
        );
        if free.is_empty() {
            return blockers.into_iter().map(|waits| waits?.first().copied()).collect();
        }
        for index in free {
            blockers[index] = None;
        }
    }
}

fn judge(
    context: &CheckContext,
    cycle: &[&OpenWait],
    activity: &BTreeMap<u32, Option<String>>,
) -> Finding {
    let event_refs = || cycle.iter().map(|open| open.blocked.event_ref);
    let first = cycle[0].blocked.event_ref;
    let link = |(index, open): (usize, &&OpenWait)| {
        let event_ref = open.blocked.event_ref;
        let name = context.object_table.name((event_ref.source, open.blocked.handle));
        let (lane, place) = (event_ref.lane_name(context.trace), event_ref.label(context.trace));
        let waits = if index == 0 { " waits" } else { ", which waits" };
        format!("{lane}{waits} at {place} for {name} from ")
    };
    let links: Vec<_> = cycle.iter().take(MAX_LISTED).enumerate().map(link).collect();
    let rest = if cycle.len() > MAX_LISTED {
        format!(
            "a chain of {} more lanes, which ends in a wait for a signal from ",
            cycle.len() - MAX_LISTED
        )
    } else {
        String::new()
    };
    let message = links.concat() + &rest + &first.lane_name(context.trace);

    let doubt = |open: &&OpenWait| {
        let source = open.blocked.event_ref.source;
        // Without a clock, a dump still has every signal if it has no gap.
        let is_whole = context.coverage.lasted(source, 0).is_none()
            && context.coverage.gap_since(source, 0).is_none();
        let is_standstill = is_whole
            && matches!(context.origin(source).device_kind.as_deref(), Some("dump" | "gdb"));
        open.doubt(context).filter(|_| !is_standstill).or(activity[&source].clone())
    };
    let signals = cycle.iter().take(MAX_LISTED).filter_map(|open| open.last_signal());
    let finding = Finding::at(DEADLOCK, first, message)
        .shown_by(event_refs().take(MAX_LISTED).chain(signals))
        .showing_hang();
    Finding {
        cycle: event_refs().map(|event_ref| event_ref.summary(context.trace)).collect(),
        ..finding
    }
    .inconclusive_if(cycle.iter().find_map(doubt))
}
