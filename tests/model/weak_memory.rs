//! The ring protocol on the memory of `weak`: late write-backs in any order, stale reads, torn
//! copies, and a device that dies at any step.

use dpa_runtime::{Exit, Lane, Ring, event, kernel_exit, wait_begin};
use dpa_trace::device::{Layout, Policy};
use dpa_wire::ring::Geometry;
use fastrand::Rng;

use crate::rig::{Decoded, Recorder, decode, new_ring, number};
use crate::weak::{CallSite, Replay, Weak, World, world};

const SEEDS: std::ops::Range<u64> = 0..300;

/// An event as it was recorded.
struct Emitted {
    name: &'static str,
    value: u64,
    thread: usize,
}

#[derive(Default)]
struct LaneLog {
    events: Vec<Emitted>,
    /// The length of the history, and of `events`, after each publish that a thread asked for.
    publishes: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, Default)]
struct Sabotage {
    write_back: Option<CallSite>,
    second_look: bool,
}

/// Lets more threads than lanes claim, record, wait and exit in a random order.
fn write(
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
    let mut held: Vec<Option<(Lane<Weak>, usize)>> = (0..threads).map(|_| None).collect();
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
        let Some((lane, index)) = &held[thread] else {
            if !leaving {
                // SAFETY: formatted above, and never freed.
                let lane = unsafe { Ring::<Weak>::__attach(ring, 0) }.claim(thread as u32);
                held[thread] = lane.is_armed().then(|| (lane, world(|world| world.claimed)));
            }
            continue;
        };
        let (log, value) = (&mut logs[*index], rng.u64(..));
        let name = match if leaving { 0 } else { rng.u8(..30) } {
            0 => {
                kernel_exit!(lane, Exit::Reschedule, value: u64);
                held[thread] = None;
                "exit"
            }
            1 => {
                wait_begin!(lane, 0, 0, 0, value: u64);
                "wait"
            }
            _ => {
                event!(lane, "data", value: u64, filler: &[u8] = &filler(value));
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

fn filler(value: u64) -> Vec<u8> {
    value.to_le_bytes().repeat(value as usize % 5)
}

/// Returns how many events were decoded and lost, or what was wrong.
fn run(seed: u64, sabotage: Sabotage) -> Result<(u64, u64), String> {
    let mut rng = Rng::with_seed(seed);
    let layout = Layout::from(dpa_wire::ring::Geometry {
        lanes: rng.u32(1..=3),
        chunks: rng.u32(2..=5),
        chunk_size: 256,
    });
    let geometry =
        Geometry { lanes: layout.lanes, chunks: layout.chunks, chunk_size: layout.chunk_size };
    let policy = if rng.u8(..6) == 0 { Policy::Stop } else { Policy::Wrap };
    let threads = layout.lanes as usize + rng.usize(..3);
    let ring = World::install(rng.u64(..), geometry, threads, sabotage.write_back);
    let logs = write(&mut rng, layout, policy, ring, threads);

    let mut history = world(|world| std::mem::take(&mut world.history));
    let dies = rng.bool();
    let lifetime = if dies { rng.usize(..history.len()) } else { history.len() };
    history.truncate(lifetime);
    let mut replay = Replay::new(rng.u64(..), geometry, history);
    replay.without_second_look = sabotage.second_look;
    let mut recorder = Recorder::new();
    while replay.advance() {
        recorder.session.poll(&mut replay).map_err(|error| error.to_string())?;
    }
    let decoded = decode(&recorder.finish(&mut replay)).map_err(|error| error.to_string())?;

    check_events(&decoded, &logs)?;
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
    Ok(decoded
        .totals
        .iter()
        .fold((0, 0), |(events, lost), lane| (events + lane.events, lost + lane.lost)))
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
                && event["fields"]["value"] == value
                && event["thread"] == thread
                && filled
        });
        if !right {
            return Err(format!("this was never recorded: {event}"));
        }
    }
    Ok(())
}

#[test]
fn every_event_is_right_and_every_loss_is_counted() {
    let results = SEEDS.map(|seed| {
        run(seed, Sabotage::default()).unwrap_or_else(|wrong| panic!("seed {seed}: {wrong}"))
    });
    let (events, lost) = results.fold((0, 0), |all, run| (all.0 + run.0, all.1 + run.1));
    assert!(
        events > 10_000 && lost > 1_000,
        "the runs must both keep up and be lapped: {events}, {lost}"
    );
}

/// Whether some seed shows a wrong event, and not merely a late one.
fn corrupts(sabotage: Sabotage) -> bool {
    let wrong = |seed| {
        run(seed, sabotage)
            .is_err_and(|wrong| wrong.contains("never recorded") || wrong.contains("no frames"))
    };
    SEEDS.into_iter().any(wrong)
}

#[test]
fn it_fails_without_any_one_write_back() {
    run(0, Sabotage::default()).unwrap();
    let sites = world(|world| world.write_backs.clone());
    let sources = std::fs::read_dir(xtask::root().join("dpa-runtime/src")).unwrap();
    let sources = sources.filter_map(|entry| std::fs::read_to_string(entry.unwrap().path()).ok());
    let calls: usize = sources.map(|source| source.matches("M::write_back()").count()).sum();
    assert_eq!(sites.len(), calls, "the run must reach every write-back in the runtime");
    for site in sites {
        assert!(
            corrupts(Sabotage { write_back: Some(site), ..Sabotage::default() }),
            "{site} is not missed"
        );
    }
}

#[test]
fn it_fails_without_the_second_look() {
    assert!(corrupts(Sabotage { second_look: true, ..Sabotage::default() }));
}
