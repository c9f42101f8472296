//! Times the kernels, spans and waits, and shares out each lane's time.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use dpa_wire::vocabulary::{Class, Kind};
use serde::Serialize;

use crate::analysis::Distribution;
use crate::analysis::fact::Fact;
use crate::analysis::spot::{Label, Spot};
use crate::analysis::table::{PerLane, PerSite};
use crate::decode::{Cause, Change, Event, Gap, MAX_OPEN, Pairing, Trace};

const SLOWEST: usize = 3;

/// What is timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Kernel,
    Span,
    Wait,
    Poll,
    Channel,
    /// From a kernel's entry to its first post, signal, notification or channel call.
    FirstCommunication,
}

impl Topic {
    #[inline]
    pub(crate) fn begun_by(kind: Kind) -> Option<Self> {
        Some(match kind {
            Kind::KernelEnter => Self::Kernel,
            Kind::SpanBegin => Self::Span,
            Kind::WaitBegin => Self::Wait,
            Kind::PollBegin => Self::Poll,
            Kind::ChannelSend | Kind::ChannelReceive => Self::Channel,
            _ => return None,
        })
    }

    /// One without which its end is not recorded. A span's always is.
    pub(crate) fn class(self) -> Option<Class> {
        match self {
            Self::Kernel => Some(Class::KERNEL),
            Self::Wait => Some(Class::SYNC),
            Self::Poll => Some(Class::COMPLETION),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        ["kernel", "span", "wait", "poll", "channel", "first_communication"][self as usize]
    }
}

/// The instances of one kernel, span or wait whose begin and end are both in the trace.
#[derive(Debug, Serialize)]
pub struct Timing {
    pub kind: Topic,
    #[serde(flatten)]
    pub label: Label,
    #[serde(flatten)]
    pub durations: Distribution,
    /// The part of the total in which nothing was open inside them.
    pub self_ns: u64,
    /// Those that began, and whose end is not in the trace.
    pub unfinished: u64,
    pub slowest: Vec<Instance>,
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
    /// In a gap.
    pub unknown_ns: u64,
}

#[derive(Clone, Default)]
struct Row {
    begun: u64,
    durations: Distribution,
    self_ns: u64,
    slowest: Vec<Instance>,
}

impl Row {
    fn record(&mut self, begin: Spot, duration_ns: u64, self_ns: u64) {
        self.durations.record(duration_ns);
        self.self_ns = self.self_ns.saturating_add(self_ns);
        let Spot { source, lane, thread, seq, time_ns, .. } = begin;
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

struct Open {
    topic: Topic,
    begin: Spot,
    /// The same for the two sites of a span.
    place: u32,
    self_ns: u64,
}

#[derive(Clone, Copy, Default)]
enum Doing {
    #[default]
    Idle,
    Busy,
    Waiting,
    Unknown,
}

#[derive(Default)]
struct Lane {
    open: Vec<Open>,
    /// The entry, until the kernel communicates.
    silent_since: Option<Spot>,
    doing: Doing,
    since_ns: Option<u64>,
    /// By `Doing`.
    times: [u64; 4],
    /// Whether the time before its first event is in a gap.
    starts_late: bool,
    first_ns: u64,
}

impl Lane {
    fn advance(&mut self, time_ns: u64) {
        let Some(since_ns) = self.since_ns.replace(time_ns) else {
            (self.first_ns, self.starts_late) = (time_ns, matches!(self.doing, Doing::Unknown));
            return;
        };
        self.times[self.doing as usize] += time_ns - since_ns;
        if let Some(innermost) = self.open.last_mut() {
            innermost.self_ns += time_ns - since_ns;
        }
    }

    /// Takes what this event ends off the stack.
    fn end(&mut self, event: &Event, pairing: Pairing) -> Option<Open> {
        let site = event.site();
        let is_own = |open: &Open| match site.known_kind {
            Some(Kind::KernelExit) => open.topic == Topic::Kernel,
            Some(Kind::WaitEnd) => open.topic == Topic::Wait,
            Some(Kind::PollEnd) => open.topic == Topic::Poll,
            _ => open.topic.class().is_none() && open.place == site.place,
        };
        let open = self.open.remove(self.open.iter().rposition(is_own)?);
        (pairing.duration_ns() == Some(event.time_ns() - open.begin.time_ns)).then_some(open)
    }
}

pub(super) struct Lanes {
    lanes: PerLane<Lane>,
    /// By the site that begins it.
    rows: PerSite<Option<Box<Row>>>,
    first_communications: PerSite<Option<Box<Row>>>,
}

impl Lanes {
    pub(super) fn new(trace: &Trace) -> Self {
        Self {
            lanes: PerLane::new(trace),
            rows: PerSite::default(),
            first_communications: PerSite::default(),
        }
    }

    #[inline]
    pub(super) fn event(&mut self, event: &Event, spot: Spot, fact: Fact) {
        let (lane, site) = (&mut self.lanes[spot.lane()], event.site());
        lane.advance(spot.time_ns);
        // Most events change nothing else.
        let is_at_work = |open: &Open| {
            open.topic == Topic::Kernel || (open.topic == Topic::Span && event.depth() > 0)
        };
        if site.known_kind == Some(Kind::Event) && lane.open.last().is_some_and(is_at_work) {
            lane.doing = Doing::Busy;
            return;
        }
        if let Some(open) = event.pairing().and_then(|pairing| lane.end(event, pairing)) {
            self.rows.at(open.begin.site()).get_or_insert_default().record(
                open.begin,
                spot.time_ns - open.begin.time_ns,
                open.self_ns,
            );
        }
        if let Some(entry) = lane.silent_since.take_if(|_| fact.communicates()) {
            let row = self.first_communications.at(entry.site()).get_or_insert_default();
            row.record(entry, spot.time_ns - entry.time_ns, spot.time_ns - entry.time_ns);
        }
        let is_exit = matches!(fact, Fact::Exit { .. });
        if is_exit {
            lane.open.clear();
            lane.silent_since = None;
        }
        let topic = site.known_kind.and_then(Topic::begun_by);
        // An exit that was masked, or a release without one, has closed the spans.
        if event.depth() == 0 && lane.open.last().is_some_and(|open| open.topic.class().is_none()) {
            lane.open.retain(|open| open.topic.class().is_some());
        }
        if let Some(topic) = topic {
            if topic == Topic::Kernel {
                lane.open.retain(|open| open.topic.class().is_none());
                lane.silent_since = Some(spot);
            } else if topic.class().is_some() {
                lane.open.retain(|open| open.topic != topic);
            }
            self.rows.at(spot.site()).get_or_insert_default().begun += 1;
            if lane.open.len() < MAX_OPEN {
                lane.open.push(Open { topic, begin: spot, place: site.place, self_ns: 0 });
            }
        }
        lane.doing = match lane.open.last().map(|open| open.topic) {
            Some(Topic::Wait | Topic::Poll) => Doing::Waiting,
            None if is_exit || (event.depth() == 0 && event.kernel().is_none()) => Doing::Idle,
            _ => Doing::Busy,
        };
    }

    pub(super) fn gap(&mut self, gap: &Gap) {
        if !matches!(gap.cause, Cause::Oversized(_)) {
            let lane = &mut self.lanes[(gap.place.source as u32, gap.place.lane)];
            lane.open.clear();
            (lane.silent_since, lane.doing) = (None, Doing::Unknown);
        }
    }

    pub(super) fn change(&mut self, change: &Change) {
        let lane = &mut self.lanes[(change.place.source as u32, change.place.lane)];
        lane.open.retain(|open| {
            open.topic.class().is_none_or(|class| change.settings.classes.contains(class))
        });
        lane.silent_since = None;
    }

    /// A site that several sources have is one timing.
    pub(super) fn timings(&self, trace: &Trace) -> Vec<Timing> {
        let topic = |(source, site): (u32, u32)| {
            Topic::begun_by(trace.sources()[source as usize].site(site)?.known_kind?)
        };
        let rows =
            self.rows.iter().filter_map(|(site, row)| Some((site, row.as_ref()?, topic(site)?)));
        let firsts = self
            .first_communications
            .iter()
            .filter_map(|(site, row)| Some((site, row.as_ref()?, Topic::FirstCommunication)));
        let mut merged = BTreeMap::<_, Row>::new();
        for (site, row, topic) in rows.chain(firsts) {
            let all = merged.entry((topic, Label::of(trace, site))).or_default();
            all.begun += row.begun;
            all.durations.add(&row.durations);
            all.self_ns = all.self_ns.saturating_add(row.self_ns);
            row.slowest.iter().for_each(|&instance| all.rank(instance));
        }
        let timing =
            |((kind, label), Row { begun, durations, self_ns, slowest }): (_, Row)| Timing {
                kind,
                label,
                unfinished: begun.saturating_sub(durations.count),
                durations,
                self_ns,
                slowest,
            };
        let mut timings: Vec<_> = merged.into_iter().map(timing).collect();
        timings.sort_by_key(|timing| (timing.kind, Reverse(timing.durations.total_ns)));
        timings
    }

    /// Whether the trace ends with a lane busy or waiting.
    pub(super) fn has_open(&self) -> bool {
        self.lanes.iter().any(|(_, lane)| matches!(lane.doing, Doing::Busy | Doing::Waiting))
    }

    pub(super) fn shares(&self, window: &Range<u64>) -> Vec<LaneShare> {
        let share = |((source, number), lane): (_, &Lane)| {
            let mut times = lane.times;
            times[lane.doing as usize] += window.end - lane.since_ns.unwrap_or(window.start);
            let before = if lane.starts_late { Doing::Unknown } else { Doing::Idle };
            times[before as usize] += lane.first_ns.saturating_sub(window.start);
            let [idle_ns, busy_ns, waiting_ns, unknown_ns] = times;
            LaneShare { source, lane: number, busy_ns, waiting_ns, idle_ns, unknown_ns }
        };
        self.lanes.iter().map(share).collect()
    }
}
