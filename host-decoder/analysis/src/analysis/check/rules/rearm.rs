//! `missed-rearm`: a thread took a completion and rescheduled, with nothing armed to wake it.
//!
//! Arming before the queue is drained is as good as arming after. A thread may also be woken by
//! another queue, or by itself, so only one that never ran again is a finding.

use foldhash::{HashMap, HashSet};

use crate::analysis::builtin::BuiltinEvent;
use crate::analysis::check::context::CheckContext;
use crate::analysis::check::finding::{Finding, FindingKind, Findings};
use crate::analysis::check::rule::{Observed, Rule};
use crate::analysis::event_ref::{EventRef, Thread};
use crate::analysis::object_table::{Handle, ObjectTable};
use crate::analysis::table::{self, PerLane, entry};
use dpa_decode::decode::Trace;
use dpa_wire::vocabulary::Class;

const MISSED_REARM: FindingKind =
    FindingKind { name: "missed-rearm", order: 40, needs: &[Class::KERNEL, Class::COMPLETION] };

#[derive(Clone, Copy)]
struct Activation {
    entry: EventRef,
    /// The last completion that it took, and from which queue.
    completion: Option<(EventRef, Handle)>,
    has_armed: bool,
}

pub(super) struct Rearms {
    /// Each lane's current activation, if all of its events so far are in the trace.
    activations: PerLane<Option<Activation>>,
    /// Each queue's latest arming.
    armed: HashMap<Handle, EventRef>,
    /// The kernels that have been seen to arm. The host may have done a queue's first arming.
    arming_kernels: HashSet<(u32, u32)>,
    /// The threads whose latest activation is suspect, with its exit.
    asleep: HashMap<Thread, Option<(Activation, EventRef)>>,
}

impl Rearms {
    pub(super) fn new(trace: &Trace) -> Self {
        Self {
            activations: PerLane::new(trace),
            armed: HashMap::default(),
            arming_kernels: HashSet::default(),
            asleep: HashMap::default(),
        }
    }

    /// Gives the finding, and whether the queue was armed before the activation began. Gives `None`
    /// if the queue has been armed since.
    fn describe(
        &self,
        object_table: &ObjectTable,
        (activation, exit): (Activation, EventRef),
    ) -> Option<(Finding, bool)> {
        let (completion, queue) = activation.completion?;
        let armed = self.armed.get(&queue).copied();
        if armed.is_some_and(|armed| armed.time_ns > activation.entry.time_ns) {
            return None;
        }
        let message = format!(
            "thread {} read a completion from {}, and rescheduled without arming that queue again",
            exit.thread,
            object_table.name(queue)
        );
        Some((
            Finding::at(MISSED_REARM, exit, message)
                .shown_by(armed.into_iter().chain([completion])),
            armed.is_some(),
        ))
    }
}

impl Rule for Rearms {
    fn wants_every_event(&self) -> bool {
        false
    }

    fn event(&mut self, observed: &Observed, findings: &mut Findings) {
        let Observed { event_ref, builtin, object_table, .. } = *observed;
        let activation = &mut self.activations[event_ref.lane()];
        match (*builtin, activation.as_mut()) {
            (BuiltinEvent::Enter { .. }, _) => {
                *activation =
                    Some(Activation { entry: event_ref, completion: None, has_armed: false });
                let suspect = self.asleep.remove(&event_ref.thread()).flatten();
                if let Some((finding, true)) =
                    suspect.and_then(|suspect| self.describe(object_table, suspect))
                {
                    findings.add(finding.inconclusive_if(Some(
                        "the thread ran again, so something else woke it".to_owned(),
                    )));
                }
            }
            (BuiltinEvent::Completion(completion), Some(activation))
                if completion.syndrome.is_none() =>
            {
                activation.completion = Some((event_ref, (event_ref.source, completion.queue)));
            }
            (BuiltinEvent::Rearm { queue }, activation) => {
                if let Some(activation) = activation {
                    activation.has_armed = true;
                    self.arming_kernels.insert(activation.entry.site());
                }
                if let Some(armed) = entry(&mut self.armed, (event_ref.source, queue)) {
                    *armed = event_ref;
                }
            }
            (BuiltinEvent::Exit { sleeps, .. }, _) => {
                let suspect = activation
                    .take()
                    .filter(|ended| sleeps && ended.completion.is_some() && !ended.has_armed);
                if let Some((ended, asleep)) = suspect
                    .and_then(|ended| Some((ended, entry(&mut self.asleep, event_ref.thread())?)))
                {
                    *asleep = Some((ended, event_ref));
                }
            }
            _ => {}
        }
    }

    fn gap(&mut self, lane: table::LaneId) {
        self.activations[lane] = None;
    }

    fn finish(&self, context: &CheckContext, findings: &mut Findings) {
        let mut suspects: Vec<_> = self.asleep.values().flatten().copied().collect();
        suspects.sort_unstable_by_key(|&(_, exit)| exit);
        for (activation, exit) in suspects {
            let Some((finding, was_armed)) =
                self.describe(context.object_table, (activation, exit))
            else {
                continue;
            };
            let other_way = (!was_armed && !self.arming_kernels.contains(&activation.entry.site())).then(|| "this kernel never arms a queue in the trace, and no thread arms this queue, so the thread may be woken in another way".to_owned());
            let finding = finding
                .inconclusive_if(context.coverage.gap_since(exit.source, activation.entry.time_ns))
                .inconclusive_if(context.coverage.crash(exit.source));
            findings.add(
                finding
                    .inconclusive_if(context.coverage.may_yet_come(exit.source, exit.time_ns))
                    .inconclusive_if(other_way)
                    .showing_hang_if_conclusive(),
            );
        }
    }
}
