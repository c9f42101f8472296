//! Finds the arrows: from a signal to the wait that it ends, from a post to its completion, and from
//! a flow's begin to its end. Where a gap may hide the true other end, there is none.
//!
//! An export names an arrow at its tail, before anything is known of its head. So more are started
//! than are ever ended.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use dpa_wire::vocabulary::Kind;
use foldhash::HashMap;

use super::fact::{Fact, Signal, Wait};
use super::pairs::{Link, Pairs};
use super::survey::{Handle, Survey};
use super::table::{Lane, PerLane, entry};
use super::{Input, Spot};
use crate::Result;
use crate::decode::{Event, Item, Trace, Value};

/// How many signals an object keeps for waits that begin after them.
const MAX_EARLY: usize = 16;

/// Where an arrow starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tail {
    pub id: u64,
    pub spot: Spot,
}

/// The arrows of one event.
#[derive(Debug, Default)]
pub(crate) struct Ends {
    pub started: Vec<u64>,
    pub ended: Vec<Tail>,
}

#[derive(Default)]
struct SyncEvent {
    value: u64,
    waiters: Vec<Lane>,
    /// Signals that ended no wait, each with the value before and after it.
    early: VecDeque<(Tail, u64, u64)>,
}

#[derive(Clone, Copy)]
struct Waiting {
    wait: Wait,
    since_ns: u64,
    /// The signal that passed the threshold, or failing that the last.
    signal: Option<Tail>,
    is_met: bool,
}

#[derive(Clone, Copy, Default)]
enum Flow {
    #[default]
    Closed,
    Begun(Tail),
    /// An end with no begin, which may still come from another lane within the clocks' error.
    Ended(Spot),
}

pub(crate) struct Arrows {
    survey: Survey,
    pairs: Pairs,
    sync_events: HashMap<Handle, SyncEvent>,
    waits: PerLane<Option<Waiting>>,
    /// By source, the hash of the name, and id.
    flows: HashMap<(u32, u64, u64), Flow>,
    /// Up to when events may be missing.
    lossy_until_ns: Option<u64>,
    /// How far two lanes' events can be out of order.
    disorder_ns: u64,
    /// The index of each source's first lane, among all.
    first_lanes: Vec<u64>,
    last_id: u64,
}

impl Arrows {
    /// Whether the images have any site at which an arrow starts.
    pub(crate) fn are_possible(trace: &Trace) -> bool {
        let mut sites = trace.sources().iter().flat_map(|traced| traced.image.sites());
        sites.any(|site| {
            matches!(
                site.known_kind,
                Some(Kind::Signal | Kind::RemoteSignal | Kind::RdmaPost | Kind::FlowBegin)
            )
        })
    }

    /// `trace` has been read, so that it knows its error.
    pub(crate) fn new(input: &mut dyn Input, trace: &Trace) -> Result<Self> {
        let lanes = trace.sources().iter().map(|traced| u64::from(traced.source.boot.layout.lanes));
        let is_part = trace.sources().iter().any(|traced| traced.source.part.is_some());
        Ok(Self {
            survey: Survey::new(input, trace)?,
            pairs: Pairs::default(),
            sync_events: HashMap::default(),
            waits: PerLane::new(trace),
            flows: HashMap::default(),
            lossy_until_ns: is_part.then_some(0),
            disorder_ns: trace.time_error_ns().unwrap_or(0).saturating_mul(2),
            first_lanes: lanes
                .scan(0, |sum, lanes| Some(std::mem::replace(sum, *sum + lanes)))
                .collect(),
            last_id: 0,
        })
    }

    /// Takes the trace's next item, and sets `ends` to its arrows.
    #[inline]
    pub(crate) fn take(&mut self, item: &Item, ends: &mut Ends) {
        ends.started.clear();
        ends.ended.clear();
        let lossy_until_ns = match item {
            Item::Event(event) => return self.event(event, ends),
            Item::Gap(gap) if gap.site.is_none_or(|site| !site.own_fields().is_empty()) => {
                gap.until_ns
            }
            Item::Change(change) => change.place.time_ns,
            _ => return,
        };
        self.lossy_until_ns = self.lossy_until_ns.max(Some(lossy_until_ns));
    }

    fn is_whole_since(&self, time_ns: u64) -> bool {
        self.lossy_until_ns.is_none_or(|until_ns| until_ns <= time_ns)
    }

    fn event(&mut self, event: &Event, ends: &mut Ends) {
        let spot = Spot::of(event);
        match Fact::of(event) {
            Fact::Signal(signal) => self.signal(spot, signal, ends),
            Fact::WaitBegin(wait) => self.begin_wait(spot, wait),
            Fact::WaitEnd { .. } => {
                let began_ns =
                    event.pairing().and_then(|pairing| Some(spot.time_ns - pairing.duration_ns()?));
                let waiting =
                    self.end_wait(spot.lane()).filter(|own| Some(own.since_ns) == began_ns);
                ends.ended.extend(
                    waiting
                        .filter(|own| self.is_whole_since(own.since_ns))
                        .and_then(|own| own.signal),
                );
            }
            Fact::Post(post) => {
                let side = self.pairs.post(&self.survey, spot, post, drop);
                if side.is_some_and(|side| self.pairs.sides[side].link == Link::Matched) {
                    ends.started.push(post_id(&self.first_lanes, spot));
                }
            }
            Fact::Completion(completion) => {
                let tail = |spot| Tail { id: post_id(&self.first_lanes, spot), spot };
                self.pairs.complete(&self.survey, spot, completion, |pair| {
                    ends.ended.push(tail(pair.post.spot))
                });
                ends.ended.retain(|tail| self.is_whole_since(tail.spot.time_ns));
            }
            _ if matches!(event.site().known_kind, Some(Kind::FlowBegin | Kind::FlowEnd)) => {
                self.flow(event, spot, ends)
            }
            _ => {}
        }
    }

    fn signal(&mut self, spot: Spot, signal: Signal, ends: &mut Ends) {
        let knows_values = self.lossy_until_ns.is_none();
        let Some(object) = entry(&mut self.sync_events, self.survey.target(spot.source, signal))
        else {
            return;
        };
        let (before, after) = (object.value, signal.applied_to(object.value));
        object.value = after;
        for &waiter in &object.waiters {
            if let Some(waiting) = self.waits[waiter].as_mut().filter(|waiting| !waiting.is_met) {
                waiting.signal = Some(start(&mut self.last_id, spot, ends));
                waiting.is_met = knows_values && waiting.wait.is_met_by(after);
            }
        }
        if ends.started.is_empty() && knows_values {
            object.early.drain(..object.early.len().saturating_sub(MAX_EARLY - 1));
            object.early.push_back((start(&mut self.last_id, spot, ends), before, after));
        }
    }

    fn begin_wait(&mut self, spot: Spot, wait: Wait) {
        self.end_wait(spot.lane());
        let Some(object) = entry(&mut self.sync_events, (spot.source, wait.object)) else { return };
        let is_met = self.lossy_until_ns.is_none() && wait.is_met_by(object.value);
        let passed = |&(_, before, after): &(Tail, u64, u64)| {
            is_met && wait.is_met_by(after) && !wait.is_met_by(before)
        };
        let early = object.early.iter().rposition(passed).and_then(|at| object.early.remove(at));
        object.waiters.push(spot.lane());
        self.waits[spot.lane()] = Some(Waiting {
            wait,
            since_ns: spot.time_ns,
            signal: early.map(|early| early.0),
            is_met,
        });
    }

    fn end_wait(&mut self, lane: Lane) -> Option<Waiting> {
        let waiting = self.waits[lane].take()?;
        self.sync_events
            .get_mut(&(lane.0, waiting.wait.object))?
            .waiters
            .retain(|&other| other != lane);
        Some(waiting)
    }

    fn flow(&mut self, event: &Event, spot: Spot, ends: &mut Ends) {
        let Some(Value::Unsigned(id)) = event.fields().next().map(|id| id.value) else { return };
        let key = (spot.source, self.flows.hasher().hash_one(&event.site().name), id as u64);
        let new = match (
            self.flows.remove(&key).unwrap_or_default(),
            event.site().known_kind == Some(Kind::FlowBegin),
        ) {
            (Flow::Ended(end), true)
                if end.lane != spot.lane && spot.time_ns - end.time_ns <= self.disorder_ns =>
            {
                return;
            }
            (_, true) => Flow::Begun(start(&mut self.last_id, spot, ends)),
            (Flow::Begun(tail), false) => {
                return ends.ended.extend(self.is_whole_since(tail.spot.time_ns).then_some(tail));
            }
            (_, false) => Flow::Ended(spot),
        };
        entry(&mut self.flows, key).into_iter().for_each(|flow| *flow = new);
    }
}

/// The ids that are counted are even.
fn start(last_id: &mut u64, spot: Spot, ends: &mut Ends) -> Tail {
    *last_id += 2;
    ends.started.push(*last_id);
    Tail { id: *last_id, spot }
}

/// A post's id is odd, and follows from its place.
fn post_id(first_lanes: &[u64], spot: Spot) -> u64 {
    spot.seq << 21 | (first_lanes[spot.source as usize] + u64::from(spot.lane)) << 1 | 1
}
