//! `stuck-wait`: a wait or poll that is open at the end.

use std::collections::BTreeMap;

use super::deadlock;
use super::open_wait::OpenWait;
use crate::analysis::check::context::CheckContext;
use crate::analysis::check::finding::{Finding, FindingKind, Findings};
use crate::analysis::check::rule::Rule;
use crate::analysis::check::sync::Blocked;
use dpa_decode::format::Nanoseconds;
use dpa_wire::vocabulary::Class;

const STUCK_WAIT: FindingKind =
    FindingKind { name: "stuck-wait", order: 70, needs: &[Class::KERNEL, Class::SYNC] };

/// This rule also finds deadlocks, so that their waits are not reported a second time as stuck.
pub(super) struct StuckWaits;

impl Rule for StuckWaits {
    fn wants_every_event(&self) -> bool {
        false
    }

    fn finish(&self, context: &CheckContext, findings: &mut Findings) {
        let open = |blocked: Blocked| OpenWait {
            blocked,
            object: blocked.wait.and_then(|_| {
                context.sync.objects.get(&(blocked.event_ref.source, blocked.handle))
            }),
        };
        let open: Vec<_> =
            context.sync.lanes.iter().filter_map(|(_, lane)| lane.blocked.map(open)).collect();
        let mut activity = BTreeMap::new();
        for source in open.iter().map(|open| open.blocked.event_ref.source) {
            activity.entry(source).or_insert_with(|| context.activity(source));
        }
        let in_cycle = deadlock::find(context, &open, &activity, findings);
        for (open, _) in open.iter().zip(in_cycle).filter(|(_, in_cycle)| !in_cycle) {
            let event_ref = open.blocked.event_ref;
            let finding = Finding::at(STUCK_WAIT, event_ref, describe(context, open))
                .shown_by(open.last_signal())
                .showing_hang();
            findings.add(
                finding
                    .inconclusive_if(open.doubt(context))
                    .inconclusive_if(activity[&event_ref.source].clone()),
            );
        }
    }
}

fn describe(context: &CheckContext, open: &OpenWait) -> String {
    let Blocked { event_ref, handle, wait } = open.blocked;
    let name = context.object_table.name((event_ref.source, handle));
    let lasted = context
        .coverage
        .lasted(event_ref.source, event_ref.time_ns)
        .map(|lasted| format!(" after {}", Nanoseconds(lasted)));
    let lasted = lasted.unwrap_or_default();
    let Some(wait) = wait else {
        return format!("thread {} is still polling {name}{lasted}", event_ref.thread);
    };
    let last = match open.last_signal().zip(open.object) {
        Some((signal, object)) => format!(
            "The last signal came from {} at {}, and the signals in the trace bring the value to {}",
            signal.lane_name(context.trace),
            signal.label(context.trace),
            object.value & wait.mask
        ),
        None => "The trace has no signal to this sync event; the signal may have to come from the host or another rank".to_owned(),
    };
    format!(
        "thread {} is still waiting{lasted} for {name} to exceed {}. {last}",
        event_ref.thread, wait.threshold
    )
}
