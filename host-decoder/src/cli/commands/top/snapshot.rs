//! All that `top` shows at one moment. The fields' names are the JSON keys.

use dpa_trace::analysis::Topic;
use dpa_trace::capture::{EndReason, LeftOut};
use dpa_trace::device::Settings;
use dpa_trace::image::Site;
use serde::Serialize;

#[derive(Debug, Default, Serialize)]
pub struct Snapshot {
    pub device: String,
    /// `waiting`, `running`, `ended` or `faulted`, as in `list`.
    pub state: &'static str,
    pub ended: Option<EndReason>,
    pub lanes: u32,
    /// The time that the rates and latencies cover. It takes two readings of a running device; without
    /// it there are no rates, and the latencies and sites cover all that was read.
    pub interval_ns: Option<u64>,
    pub settings: Option<Settings>,
    /// One phrase for each part of the selection that is on.
    pub selection: Vec<String>,
    pub events: u64,
    pub events_per_second: Option<f64>,
    pub wakeups_per_second: Option<f64>,
    pub left_out: LeftOut,
    pub left_out_per_second: Option<f64>,
    pub loss: Loss,
    pub hung_threads: usize,
    /// Hung threads come first, then faulted ones, then the rest by lane.
    pub threads: Vec<Thread>,
    /// The most frequent come first.
    pub latencies: Vec<Latency>,
    /// The noisiest come first.
    pub sites: Vec<NoisySite>,
}

/// All counts are since the device's start.
#[derive(Debug, Default, Serialize)]
pub struct Loss {
    pub dropped: u64,
    pub failed_claims: u64,
    pub faults: u64,
    pub frozen: bool,
    /// The slow unit of work that has frozen the ring, in words.
    pub frozen_by: Option<String>,
    /// Events that the ring no longer holds. A capture may have taken them in time.
    pub overwritten: u64,
    /// The shortest time that a lane holds, of the lanes that have wrapped.
    pub history_ns: Option<u64>,
}

/// One lane, and the thread that holds it or held it last.
#[derive(Debug, Serialize)]
pub struct Thread {
    pub lane: u32,
    pub thread: Option<u32>,
    pub state: ThreadState,
    pub hung: bool,
    /// Whether a thread that is marked as hung may only be doing work that `top` cannot see.
    pub hung_is_uncertain: bool,
    /// How long it has been in this state. For a running thread that hangs, since its last progress.
    pub for_ns: Option<u64>,
    /// Whether that time counts only from when `top` first saw the state.
    pub for_is_lower_bound: bool,
    /// What it waits on or polls.
    pub object: Option<Object>,
    pub kernel: Option<String>,
    /// The innermost open span.
    pub span: Option<String>,
    /// The open wait or poll, and else the last event.
    pub site: Option<Place>,
    pub events: u64,
    pub events_per_second: Option<f64>,
    pub wakeups_per_second: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ThreadState {
    Running,
    Waiting,
    Polling,
    /// It does not hold its lane just now, but has had activations that were left out.
    Active,
    Asleep,
    Finished,
    /// It has released its lane, and no event says how.
    Idle,
    Faulted,
}

impl ThreadState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Polling => "polling",
            Self::Active => "active",
            Self::Asleep => "asleep",
            Self::Finished => "finished",
            Self::Idle => "idle",
            Self::Faulted => "faulted",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Object {
    pub handle: u64,
    pub name: Option<String>,
    pub key: Option<u64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Place {
    pub name: String,
    pub kind: String,
    pub file: String,
    pub line: u32,
}

impl From<&Site> for Place {
    fn from(site: &Site) -> Self {
        let Site { name, kind, file, line, .. } = site;
        Self { name: name.clone(), kind: kind.clone(), file: file.clone(), line: *line }
    }
}

#[derive(Debug, Serialize)]
pub struct Latency {
    /// Both are `None` for the units of all sites that found no histogram of their own.
    pub topic: Option<Topic>,
    pub site: Option<Place>,
    pub from: Basis,
    /// How many durations were measured.
    pub count: u64,
    pub p50_ns: u64,
    pub p99_ns: u64,
    pub p999_ns: u64,
    pub max_ns: u64,
}

/// Where a latency's durations come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// The device's histogram, which has every unit that was timed.
    Histogram,
    /// The newest events.
    Events,
    /// The newest events, from which the device has taken back the quick units.
    KeptEvents,
}

#[derive(Debug, Serialize)]
pub struct NoisySite {
    pub site: Place,
    /// Its part of the recorded events, from 0 to 1.
    pub share: f64,
    pub events_per_second: Option<f64>,
}
