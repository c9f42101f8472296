//! Times the kernels, spans and waits, and shares out each lane's time.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

use super::histograms::Histograms;
use super::kept::KeptUnits;
use crate::analysis::builtin::BuiltinEvent;
use crate::analysis::event_ref::{EventRef, Label};
use crate::analysis::omissions::{Covers, Omissions};
use crate::analysis::table::{PerLane, PerSite};
use crate::analysis::{Closing, Distribution, Ending, Role, Stack, Topic};
use dpa_decode::decode::{Cause, Event, Item, Trace};

const SLOWEST: usize = 3;

/// The instances of one kernel, span or wait whose begin and end are both in the trace, or that
/// the device has counted in a histogram.
#[derive(Debug, Serialize)]
pub struct Timing {
    pub kind: Topic,
    #[serde(flatten)]
    pub label: Label,
    #[serde(flatten)]
    pub durations: Distribution,
    pub measured_by: MeasuredBy,
    /// Which instances `durations` stands for.
    pub covers: Covers,
    /// How many are in the trace. The fields below know only of those.
    pub recorded: u64,
    /// The part of their total in which nothing was open inside them.
    pub self_ns: u64,
    /// Those that began, and whose end is not in the trace.
    pub unfinished: u64,
    pub slowest: Vec<Instance>,
}

/// Where the durations of a timing come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MeasuredBy {
    Events,
    /// The histogram of at least one device.
    Histogram,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Instance {
    pub duration_ns: u64,
    pub source: u32,
    pub lane: u32,
    pub thread: u32,
    /// Those of its begin.
    pub seq: u64,
    pub time_ns: u64,
}

/// A lane's time from the trace's first event to its last, or in a hang to the capture's end.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct LaneShare {
    pub source: u32,
    pub lane: u32,
    /// In a kernel or span, and in no wait or poll.
    pub busy_ns: u64,
    pub waiting_ns: u64,
    pub idle_ns: u64,
    /// In a gap, or in a partial lane outside all kernels and spans.
    pub unknown_ns: u64,
    /// Whether units, spans or waits were left out on purpose. The lane may then have been busy when it
    /// seems idle, and waiting when it seems busy.
    pub partial: bool,
}

#[derive(Clone, Default)]
struct Row {
    begun: u64,
    durations: Distribution,
    self_ns: u64,
    slowest: Vec<Instance>,
}

impl Row {
    fn record(&mut self, begin: EventRef, duration_ns: u64, self_ns: u64) {
        self.durations.record(duration_ns);
        self.self_ns = self.self_ns.saturating_add(self_ns);
        let EventRef { source, lane, thread, seq, time_ns, .. } = begin;
        self.rank(Instance { duration_ns, source, lane, thread, seq, time_ns });
    }

    fn rank(&mut self, instance: Instance) {
        if self
            .slowest
            .get(SLOWEST - 1)
            .is_none_or(|least| least.duration_ns < instance.duration_ns)
        {
            self.slowest
                .insert(self.slowest.partition_point(|slower| *slower > instance), instance);
            self.slowest.truncate(SLOWEST);
        }
    }
}

/// The rows and histograms of one site in all sources.
#[derive(Default)]
struct Merged {
    row: Row,
    recorded: u64,
    covers: Covers,
}

struct Open {
    topic: Topic,
    begin: EventRef,
    self_ns: u64,
}

#[derive(Clone, Copy, Default)]
enum Activity {
    #[default]
    Idle,
    Busy,
    Waiting,
    Unknown,
}

#[derive(Default)]
struct LaneTimes {
    open: Stack<Open>,
    /// The entry, until the kernel communicates.
    silent_since: Option<EventRef>,
    activity: Activity,
    since_ns: Option<u64>,
    /// By `Activity`.
    times: [u64; 4],
    /// Whether the time before its first event is in a gap.
    starts_late: bool,
    first_ns: u64,
}

impl LaneTimes {
    fn advance(&mut self, time_ns: u64) {
        let Some(since_ns) = self.since_ns.replace(time_ns) else {
            (self.first_ns, self.starts_late) =
                (time_ns, matches!(self.activity, Activity::Unknown));
            return;
        };
        self.times[self.activity as usize] += time_ns - since_ns;
        if let Some(innermost) = self.open.slices_mut().next_back() {
            innermost.self_ns += time_ns - since_ns;
        }
    }

    #[inline]
    fn innermost(&self) -> Option<Topic> {
        self.open.slices().next_back().map(|open| open.topic)
    }
}

pub(super) struct Lanes {
    lanes: PerLane<LaneTimes>,
    /// By the site that begins it.
    rows: PerSite<Option<Box<Row>>>,
    first_communications: PerSite<Option<Box<Row>>>,
    pub kept_units: KeptUnits,
}

impl Lanes {
    pub(super) fn new(trace: &Trace) -> Self {
        Self {
            lanes: PerLane::new(trace),
            rows: PerSite::default(),
            first_communications: PerSite::default(),
            kept_units: KeptUnits::new(trace),
        }
    }

    #[inline]
    pub(super) fn event(
        &mut self,
        item: &Item,
        event: &Event,
        event_ref: EventRef,
        builtin: BuiltinEvent,
    ) {
        let lane = &mut self.lanes[event_ref.lane()];
        lane.advance(event_ref.time_ns);
        // Most events change nothing else.
        if matches!(lane.innermost(), Some(Topic::Kernel | Topic::Span))
            && lane.open.take_plain(event)
        {
            lane.activity = Activity::Busy;
            return;
        }
        let role = lane.open.take(item, |Closing { slice: open, time_ns, ending, .. }| {
            if ending == Ending::Seen {
                let row = self.rows.at(open.begin.site()).get_or_insert_default();
                row.record(open.begin, time_ns - open.begin.time_ns, open.self_ns);
                self.kept_units.take(open.topic, open.begin, event_ref);
            }
        });
        if let Some(topic) = event.site().known_kind.and_then(Topic::begun_by) {
            self.rows.at(event_ref.site()).get_or_insert_default().begun += 1;
            if role == Role::Begin(topic) {
                lane.open.push(event, topic, Open { topic, begin: event_ref, self_ns: 0 });
            }
        }
        match builtin {
            BuiltinEvent::Other => {}
            BuiltinEvent::Enter { .. } => lane.silent_since = Some(event_ref),
            BuiltinEvent::Exit { .. } => lane.silent_since = None,
            _ => {
                if let Some(entry) = lane.silent_since.take_if(|_| builtin.communicates()) {
                    let row = self.first_communications.at(entry.site()).get_or_insert_default();
                    row.record(
                        entry,
                        event_ref.time_ns - entry.time_ns,
                        event_ref.time_ns - entry.time_ns,
                    );
                }
            }
        }
        let is_outside = || event.depth() == 0 && event.kernel().is_none();
        lane.activity = match lane.innermost() {
            Some(Topic::Wait | Topic::Poll) => Activity::Waiting,
            None if matches!(builtin, BuiltinEvent::Exit { .. }) || is_outside() => Activity::Idle,
            _ => Activity::Busy,
        };
    }

    /// Takes a gap or a change of settings, either of which may hide what comes next.
    pub(super) fn interrupt(&mut self, item: &Item) {
        let lane = &mut self.lanes[(item.place().source as u32, item.place().lane)];
        lane.open.take(item, drop);
        match item {
            Item::Gap(gap) if matches!(gap.cause, Cause::Oversized(_)) => {}
            Item::Gap(_) => (lane.silent_since, lane.activity) = (None, Activity::Unknown),
            _ => lane.silent_since = None,
        }
    }

    /// The durations of each site's instances that are in the trace.
    pub(super) fn recorded(&self) -> BTreeMap<(u32, u32), &Distribution> {
        self.rows.iter().filter_map(|(site, row)| Some((site, &row.as_ref()?.durations))).collect()
    }

    /// A site that several sources have is one timing.
    pub(super) fn timings(
        &self,
        trace: &Trace,
        omissions: &[Omissions],
        histograms: &Histograms,
    ) -> Vec<Timing> {
        let topic = |(source, site): (u32, u32)| {
            Topic::begun_by(trace.sources()[source as usize].site(site)?.known_kind?)
        };
        let rows =
            self.rows.iter().filter_map(|(site, row)| Some((site, row.as_ref()?, topic(site)?)));
        let firsts = self
            .first_communications
            .iter()
            .filter_map(|(site, row)| Some((site, row.as_ref()?, Topic::FirstCommunication)));
        let mut merged = BTreeMap::<_, Merged>::new();
        for (&site, durations) in &histograms.sites {
            let Some(topic) = topic(site) else { continue };
            let all = merged.entry((topic, Label::of(trace, site))).or_default();
            all.row.durations.add(durations);
            all.covers = all.covers.max(omissions[site.0 as usize].histograms_cover());
        }
        for (site, row, topic) in rows.chain(firsts) {
            let Merged { row: all, recorded, covers } =
                merged.entry((topic, Label::of(trace, site))).or_default();
            all.begun += row.begun;
            *recorded += row.durations.count;
            if topic == Topic::FirstCommunication || !histograms.sites.contains_key(&site) {
                all.durations.add(&row.durations);
                *covers = omissions[site.0 as usize].events_cover().max(*covers);
            }
            all.self_ns = all.self_ns.saturating_add(row.self_ns);
            row.slowest.iter().for_each(|&instance| all.rank(instance));
        }
        let timing = |((kind, label), Merged { row, recorded, covers })| Timing {
            kind,
            label,
            measured_by: match row.durations.least_error_ns() {
                Some(_) => MeasuredBy::Histogram,
                None => MeasuredBy::Events,
            },
            covers,
            recorded,
            unfinished: row.begun.saturating_sub(recorded),
            durations: row.durations,
            self_ns: row.self_ns,
            slowest: row.slowest,
        };
        let mut timings: Vec<_> = merged.into_iter().map(timing).collect();
        timings.sort_by_key(|timing| (timing.kind, Reverse(timing.durations.total_ns)));
        timings
    }

    /// Whether the trace ends with a lane busy or waiting.
    pub(super) fn has_open(&self) -> bool {
        self.lanes
            .iter()
            .any(|(_, lane)| matches!(lane.activity, Activity::Busy | Activity::Waiting))
    }

    pub(super) fn shares(&self, window: &Range<u64>, omissions: &[Omissions]) -> Vec<LaneShare> {
        let is_partial = Vec::from_iter(omissions.iter().map(|omissions| {
            let mut kinds = omissions.muted.iter().filter_map(|site| site.known_kind);
            omissions.lacks_units() || kinds.any(|kind| Topic::begun_by(kind).is_some())
        }));
        let share = |((source, number), lane): (_, &LaneTimes)| {
            let mut times = lane.times;
            times[lane.activity as usize] += window.end - lane.since_ns.unwrap_or(window.start);
            let before = if lane.starts_late { Activity::Unknown } else { Activity::Idle };
            times[before as usize] += lane.first_ns.saturating_sub(window.start);
            let partial = is_partial[source as usize];
            if partial {
                times[Activity::Unknown as usize] +=
                    std::mem::take(&mut times[Activity::Idle as usize]);
            }
            let [idle_ns, busy_ns, waiting_ns, unknown_ns] = times;
            LaneShare { source, lane: number, busy_ns, waiting_ns, idle_ns, unknown_ns, partial }
        };
        self.lanes.iter().map(share).collect()
    }
}
