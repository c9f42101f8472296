//! A seeded run of a writer on the memory of `weak`: late write-backs in any order, stale reads,
//! torn copies, and a device that dies at any step.

use dpa_trace::device::{Layout, Policy};
use dpa_wire::ring::Geometry;
use fastrand::Rng;

use crate::rig::{Decoded, Recorder, decode, new_ring, number};
use crate::weak::{CallSite, Replay, World, world};

/// A lane of the writer under test, which is in Rust or in C. Each event has a field `value`.
pub trait TestLane: Sized {
    /// Gives no lane if the claim fails.
    ///
    /// # Safety
    ///
    /// `ring` must be the formatted ring of this thread's [`World`].
    unsafe fn claim(ring: *mut u8, thread: u32) -> Option<Self>;
    /// Records the event `data`, which does not publish.
    fn data(&mut self, value: u64, filler: &[u8]);
    /// Records the event `wait`, which publishes.
    fn wait(&mut self, value: u64);
    /// Records the event `exit`, which publishes and releases the lane.
    fn exit(self, value: u64);
    /// The same for a thread that does not come back.
    fn finish(self, value: u64);
    /// Records the entry `kernel`.
    fn enter(&mut self, value: u64);
    /// Records the event `data` within the span `unit`, which is a unit of work that takes this long.
    fn unit(&mut self, value: u64, nanoseconds: u64);
}

/// An event as it was recorded.
pub struct Emitted {
    pub name: &'static str,
    pub value: u64,
    pub thread: usize,
}

#[derive(Default)]
pub struct LaneLog {
    pub events: Vec<Emitted>,
    /// The length of the history, and of `events`, after each publish that a thread asked for.
    pub publishes: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, Default)]
pub struct Sabotage {
    pub fence: Option<CallSite>,
    pub second_look: bool,
}

/// Lets more threads than lanes claim, record, wait and exit in a random order.
fn write<L: TestLane>(
    rng: &mut Rng,
    layout: Layout,
    policy: Policy,
    ring: *mut u8,
    threads: usize,
) -> Vec<LaneLog> {
    let mut new = new_ring(layout);
    new.settings.policy = policy;
    world(|world| new.write(world)).unwrap();

    let mut logs: Vec<LaneLog> = (0..layout.lanes).map(|_| LaneLog::default()).collect();
    let mut held: Vec<Option<(L, usize)>> = (0..threads).map(|_| None).collect();
    let mut thread = 0;
    let steps = rng.usize(50..400);
    for step in 0..steps + threads {
        let leaving = step >= steps;
        if leaving || rng.u8(..6) == 0 {
            thread = if leaving { step - steps } else { rng.usize(..threads) };
        }
        world(|world| world.switch_to(thread));
        if rng.u8(..100) == 0 {
            new.settings.eager = rng.u8(..3) == 0;
            world(|world| new.settings.write(world)).unwrap();
        }
        let Some((lane, index)) = &mut held[thread] else {
            if !leaving {
                // SAFETY: formatted above, and never freed.
                let lane = unsafe { L::claim(ring, thread as u32) };
                held[thread] = lane.map(|lane| (lane, world(|world| world.claimed)));
            }
            continue;
        };
        let (log, value) = (&mut logs[*index], rng.u64(..));
        let name = match if leaving { 0 } else { rng.u8(..30) } {
            0 => {
                let (lane, _) = held[thread].take().unwrap();
                lane.exit(value);
                "exit"
            }
            1 => {
                lane.wait(value);
                "wait"
            }
            _ => {
                lane.data(value, &filler(value));
                "data"
            }
        };
        log.events.push(Emitted { name, value, thread });
        if name != "data" {
            log.publishes.push((world(|world| world.history.len()), log.events.len()));
        }
        world(World::evict);
    }
    logs
}

pub fn filler(value: u64) -> Vec<u8> {
    value.to_le_bytes().repeat(value as usize % 5)
}

/// Returns how many events were decoded and lost, or what was wrong.
pub fn run<L: TestLane>(seed: u64, sabotage: Sabotage) -> Result<(u64, u64), String> {
    let mut rng = Rng::with_seed(seed);
    let layout =
        Layout::from(Geometry { lanes: rng.u32(1..=3), chunks: rng.u32(2..=5), chunk_size: 256 });
    let policy = if rng.u8(..6) == 0 { Policy::Stop } else { Policy::Wrap };
    let threads = layout.lanes as usize + rng.usize(..3);
    let ring = World::install(rng.u64(..), layout, threads, sabotage.fence);
    let logs = write::<L>(&mut rng, layout, policy, ring, threads);
    let (decoded, _) = read(&mut rng, layout, policy, &logs, sabotage)?;
    Ok(decoded
        .totals
        .iter()
        .fold((0, 0), |(events, lost), lane| (events + lane.events, lost + lane.lost)))
}

/// Lets the reader watch what the threads did, and holds its events to the logs. Also says whether
/// the device has died on the way.
pub fn read(
    rng: &mut Rng,
    layout: Layout,
    policy: Policy,
    logs: &[LaneLog],
    sabotage: Sabotage,
) -> Result<(Decoded, bool), String> {
    let mut history = world(|world| std::mem::take(&mut world.history));
    let dies = rng.bool();
    let lifetime = if dies { rng.usize(..history.len()) } else { history.len() };
    history.truncate(lifetime);
    let mut replay = Replay::new(rng.u64(..), layout, history);
    replay.without_second_look = sabotage.second_look;
    let mut recorder = Recorder::new();
    while replay.advance() {
        recorder.session.poll(&mut replay).map_err(|error| error.to_string())?;
    }
    let decoded = decode(&recorder.finish(&mut replay)).map_err(|error| error.to_string())?;

    check_events(&decoded, logs)?;
    for (lane, log) in logs.iter().enumerate() {
        let totals = decoded.totals.get(lane).cloned().unwrap_or_default();
        let published =
            log.publishes.iter().rfind(|&&(at, _)| at <= lifetime).map_or(0, |&(_, events)| events);
        if !(published..=log.events.len()).contains(&(totals.emitted as usize))
            || !(dies || totals.emitted_is_exact)
        {
            return Err(format!(
                "lane {lane} published {published} of {}, but has {totals:?}",
                log.events.len()
            ));
        }
        let last = decoded
            .events()
            .rfind(|event| event["lane"] == lane)
            .map_or(0, |event| number(&event["seq"]) + 1);
        if policy == Policy::Wrap && (last as usize) < published {
            return Err(format!("lane {lane} published {published} events, but ends at {last}"));
        }
    }
    Ok((decoded, dies))
}

fn check_events(decoded: &Decoded, logs: &[LaneLog]) -> Result<(), String> {
    if !decoded.damage.is_empty() {
        return Err("the capture holds bytes that are no frames".to_owned());
    }
    for event in decoded.events() {
        let emitted =
            logs[number(&event["lane"]) as usize].events.get(number(&event["seq"]) as usize);
        let right = emitted.is_some_and(|&Emitted { name, value, thread }| {
            let filled = name != "data" || event["fields"]["filler"] == hex::encode(filler(value));
            event["name"] == name
                && (event["fields"]["value"] == value || event["kind"] == "span_end")
                && event["thread"] == thread
                && filled
        });
        if !right {
            return Err(format!("this was never recorded: {event}"));
        }
    }
    Ok(())
}

/// Asserts that each of these runs is right, and that the reader both keeps up and is lapped.
pub fn check_runs<L: TestLane>(seeds: std::ops::Range<u64>) {
    let runs = seeds.end - seeds.start;
    let results = seeds.map(|seed| {
        run::<L>(seed, Sabotage::default()).unwrap_or_else(|wrong| panic!("seed {seed}: {wrong}"))
    });
    let (events, lost) = results.fold((0, 0), |all, run| (all.0 + run.0, all.1 + run.1));
    assert!(
        events > 35 * runs && lost > 4 * runs,
        "the runs must both keep up and be lapped: {events}, {lost}"
    );
}
