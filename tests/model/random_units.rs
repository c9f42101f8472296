//! A seeded run in which lanes take back their quick units of work, on the memory of `weak`.
//!
//! The log of a lane loses what the lane takes back, so the reader is wrong if it shows any of that.

use dpa_trace::device::{Layout, Policy};
use dpa_wire::ring::Geometry;
use dpa_wire::selection::Area;
use fastrand::Rng;

use crate::clocks::{self, Clocks};
use crate::random_run::{Emitted, LaneLog, Sabotage, TestLane, filler, read};
use crate::rig::{ENCODING, new_ring};
use crate::weak::{World, world};

const LIMIT_NS: u64 = 1_000_000;

/// What a run has done.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    units: u64,
    taken_back: u64,
    /// Of those, the activations that made no write-back.
    parked: u64,
    decoded: u64,
}

/// An activation that is under way.
struct Held<L> {
    lane: L,
    index: usize,
    /// The length of the lane's log before it.
    first: usize,
    began_ns: u64,
}

struct Threads<L> {
    ring: *mut u8,
    held: Vec<Option<Held<L>>>,
    logs: Vec<LaneLog>,
    tally: Tally,
}

impl<L: TestLane> Threads<L> {
    fn step(&mut self, rng: &mut Rng, thread: usize, must_leave: bool) -> Result<(), String> {
        let value = rng.u64(..);
        let Some(mut held) = self.held[thread].take() else {
            // SAFETY: the ring has been formatted, and is never freed.
            let lane = (!must_leave).then(|| unsafe { L::claim(self.ring, thread as u32) });
            self.held[thread] = lane.flatten().map(|mut lane| {
                let (index, began_ns) = (world(|world| world.claimed), clocks::now_ns());
                lane.enter(value);
                let events = &mut self.logs[index].events;
                events.push(Emitted { name: "kernel", value, thread });
                Held { lane, index, first: events.len() - 1, began_ns }
            });
            return Ok(());
        };
        let (index, events) = (held.index, &mut self.logs[held.index].events);
        let emitted = |name| Emitted { name, value, thread };
        match if must_leave { 0 } else { rng.u8(..200) } {
            how @ 0..100 => {
                let write_backs = world(|world| world.write_backs);
                if how < 90 {
                    held.lane.exit(value)
                } else {
                    held.lane.finish(value)
                }
                events.push(emitted("exit"));
                self.end_unit(index, held.first, clocks::now_ns() - held.began_ns)?;
                self.tally.parked += u64::from(world(|world| world.write_backs) == write_backs);
                return Ok(());
            }
            100..103 => clocks::pass(LIMIT_NS),
            103 => {
                held.lane.wait(value);
                events.push(emitted("wait"));
            }
            104..120 => {
                let (first, nanoseconds) =
                    (events.len(), if rng.u8(..8) == 0 { LIMIT_NS } else { 100 });
                // Such a value has no filler.
                let value = value - value % 5;
                held.lane.unit(value, nanoseconds);
                events.extend(["unit", "data", "unit"].map(|name| Emitted { name, value, thread }));
                self.end_unit(index, first, nanoseconds)?;
            }
            _ => {
                held.lane.data(value, &filler(value));
                events.push(emitted("data"));
            }
        }
        self.held[thread] = Some(held);
        Ok(())
    }

    /// Finds out whether the lane has taken a unit back, which it may do only as a whole and in time.
    fn end_unit(&mut self, index: usize, first: usize, nanoseconds: u64) -> Result<(), String> {
        let log = &mut self.logs[index];
        let emitted = ENCODING.events_of(&world(|world| world.writer(index))) as usize;
        self.tally.units += 1;
        if emitted == log.events.len() {
            if nanoseconds >= LIMIT_NS {
                log.publishes.push((world(|world| world.history.len()), emitted));
            }
        } else if emitted == first && nanoseconds < LIMIT_NS {
            log.events.truncate(first);
            self.tally.taken_back += 1;
        } else {
            let events = first..log.events.len();
            return Err(format!(
                "a count that was never recorded: {emitted} after {events:?} in {nanoseconds} ns"
            ));
        }
        Ok(())
    }
}

pub fn run<L: TestLane>(seed: u64, sabotage: Sabotage) -> Result<Tally, String> {
    let mut rng = Rng::with_seed(seed);
    clocks::change(|clocks| *clocks = Clocks { read_ns: 5, ..Clocks::default() });
    let geometry = Geometry { lanes: rng.u32(1..=2), chunks: rng.u32(2..=4), chunk_size: 512 };
    let layout = Layout::from(Area { geometry, histograms: 1 });
    let count = layout.lanes as usize + rng.usize(..2);
    let ring = World::install(rng.u64(..), layout, count, sabotage.fence);
    let mut new = new_ring(layout);
    new.selection.keep_slower_than_ns = Some(LIMIT_NS);
    world(|world| new.write(world)).unwrap();

    let mut threads = Threads::<L> {
        ring,
        held: (0..count).map(|_| None).collect(),
        logs: (0..layout.lanes).map(|_| LaneLog::default()).collect(),
        tally: Tally::default(),
    };
    let (steps, mut thread) = (rng.usize(200..600), 0);
    for step in 0..steps + count {
        // A thread needs many turns in a row before it parks its lane.
        if step >= steps || rng.u8(..60) == 0 {
            thread = step.checked_sub(steps).unwrap_or_else(|| rng.usize(..count));
        }
        world(|world| world.switch_to(thread));
        threads.step(&mut rng, thread, step >= steps)?;
        world(World::evict);
    }

    let (decoded, has_died) = read(&mut rng, layout, Policy::Wrap, &threads.logs, sabotage)?;
    let tally = Tally { decoded: decoded.events().count() as u64, ..threads.tally };
    if has_died {
        return Ok(tally);
    }
    let units = decoded.units();
    let timed: u64 = units
        .histograms
        .iter()
        .flat_map(|histogram| histogram.ranges())
        .map(|(_, count)| count)
        .sum();
    if (units.left_out.quick, timed) != (tally.taken_back, tally.units) {
        return Err(format!("the device counted {units:?} of {tally:?}"));
    }
    Ok(tally)
}

/// Asserts that each of these runs is right, and that they keep, take back and park.
pub fn check_runs<L: TestLane>(seeds: std::ops::Range<u64>) {
    let (runs, mut all) = (seeds.end - seeds.start, Tally::default());
    for seed in seeds {
        let tally = run::<L>(seed, Sabotage::default())
            .unwrap_or_else(|wrong| panic!("seed {seed}: {wrong}"));
        all.taken_back += tally.taken_back;
        all.parked += tally.parked;
        all.decoded += tally.decoded;
    }
    assert!(
        all.taken_back > 50 * runs && all.parked > 20 * runs && all.decoded > 10 * runs,
        "{all:?}"
    );
}
