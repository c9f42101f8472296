//! A kernel under test stores to the wrong address, and hits the ring.

use std::mem::offset_of;

use dpa_runtime::{Exit, event, kernel_enter, kernel_exit, span, wait_begin, wait_end};
use dpa_trace::device::Device;
use dpa_wire::ring::{ChunkHeader, Status, Writer};
use fastrand::Rng;
use serde_json::Value;

use crate::clocks;
use crate::rig::{Decoded, Rig, SMALL_CHUNK, decode, number};

const CHUNKS: u32 = 16;
/// The chunk that is hit.
const VICTIM: u32 = 2;
/// How many chunks a run fills.
const FILLED: u32 = 6;

/// Runs handlers of one seed, and lets `meddle` at the ring between any two of their events.
fn run(seed: u64, mut meddle: impl FnMut(&mut Rig, u32)) -> (Decoded, Vec<u64>) {
    let (mut rig, mut rng) = (Rig::selecting(1, CHUNKS, SMALL_CHUNK), Rng::with_seed(seed));
    let (geometry, mut step, mut starts) = (rig.layout.geometry(), 0, Vec::new());
    let mut pause = |rig: &mut Rig, rng: &mut Rng| {
        clocks::pass(rng.u64(..3000));
        meddle(rig, step);
        step += 1;
    };
    for _ in 0..FILLED * 2 {
        let lane = rig.claim(0);
        kernel_enter!(&lane, "handler", 0, 1);
        for _ in 0..6 {
            pause(&mut rig, &mut rng);
            match rng.u8(..8) {
                0 => {
                    wait_begin!(&lane, 1, 0, 0);
                    pause(&mut rig, &mut rng);
                    wait_end!(&lane, 1);
                }
                1 | 2 => drop(span!(&lane, "work", size: u32 = rng.u32(..300))),
                3 => event!(&lane, "named", text: &str = &"abcdef"[rng.usize(..6)..]),
                _ => event!(&lane, "packet", size: u32 = rng.u32(..) >> rng.u32(..32)),
            }
        }
        kernel_exit!(&lane, Exit::Reschedule);
    }
    meddle(&mut rig, u32::MAX);
    for chunk in 0..FILLED as usize {
        let header = geometry.slots(0) + chunk * SMALL_CHUNK as usize;
        starts.push(word(&rig, header + offset_of!(ChunkHeader, events)));
    }
    (decode(&rig.capture()).unwrap(), starts)
}

fn word(rig: &Rig, offset: usize) -> u64 {
    bytemuck::pod_read_unaligned(&rig.memory.bytes(offset, 8))
}

/// The sequence of the chunk that the lane is in.
fn current_chunk(rig: &Rig) -> u64 {
    dpa_wire::ring::Position(word(rig, rig.layout.geometry().status(0))).sequence()
}

/// What a wrong store may write: zeros, ones, a small number, an address, or noise.
fn stray_bytes(rng: &mut Rng, width: usize) -> Vec<u8> {
    let value = [0, u64::MAX, rng.u64(..70), 0x8000_0000 + 8 * rng.u64(..9999), rng.u64(..)];
    rng.choice(value).unwrap().to_le_bytes()[..width].to_vec()
}

/// Whether a time that is not marked as uncertain is within the bound of the true trace's.
fn is_timely(event: &Value, truth: &Value, decoded: &Decoded) -> bool {
    let error = number(&event["time_ns"]).abs_diff(number(&truth["time_ns"]));
    event["uncertain"] == true || error <= decoded.trace.time_error_ns().unwrap().min(2000)
}

/// Checks a damaged trace against the true one, and gives the number of events that it has lost.
#[track_caller]
fn check(damaged: &Decoded, truth: &Decoded, may_lose: std::ops::Range<u64>, what: &str) -> u64 {
    for event in damaged.events() {
        let true_event = &truth.items[number(&event["seq"]) as usize];
        for key in ["name", "kind", "line", "thread"] {
            assert_eq!(event[key], true_event[key], "{what} invents {event}");
        }
        assert!(is_timely(event, true_event, damaged), "{what} moves {true_event} to {event}");
    }
    for (first, lost, cause) in damaged.gaps() {
        assert!(
            may_lose.start <= first && first + lost <= may_lose.end && cause == "damaged",
            "{what} loses {lost} events from {first} as {cause}, not within {may_lose:?}"
        );
    }
    assert_eq!(damaged.totals[0].emitted, truth.totals[0].emitted, "{what}");
    damaged.totals[0].lost
}

#[test]
fn a_store_at_any_offset_of_a_chunk_costs_at_most_two_chunks() {
    let (mut rng, mut noticed, mut stores) = (Rng::with_seed(7), 0, 0);
    let truths = [0, 1, 2].map(|seed| run(seed, |_, _| {}));
    for offset in 0..SMALL_CHUNK as usize {
        for width in [1, 2, 4, 8] {
            let (seed, bytes) = (rng.usize(..truths.len()), stray_bytes(&mut rng, width));
            // The store comes while the lane is in the chunk, or else before the host reads it.
            let mut delay = if rng.bool() { rng.u32(..10) } else { u32::MAX };
            let what =
                format!("{bytes:02x?} at {offset}, {delay} steps into the chunk, seed {seed}");
            let mut pending = Some(&bytes);
            let (damaged, _) = run(seed as u64, |rig, step| {
                let is_due = step == u32::MAX || delay == 0;
                delay = delay.saturating_sub((current_chunk(rig) >= VICTIM.into()).into());
                if let Some(bytes) =
                    pending.take_if(|_| is_due && current_chunk(rig) >= VICTIM.into())
                {
                    let chunk = rig.layout.geometry().slots(0) + (VICTIM * SMALL_CHUNK) as usize;
                    rig.memory.write(chunk + offset, bytes).unwrap();
                }
            });
            let (truth, starts) = &truths[seed];
            let may_lose = starts[VICTIM as usize]..starts[VICTIM as usize + 2];
            let lost = check(&damaged, truth, may_lose, &what);
            assert!(lost == 0 || !damaged.trace.captures()[0].ring_damage().is_empty(), "{what}");
            (noticed, stores) = (noticed + u32::from(lost > 0), stores + 1);
        }
    }
    // The others hit fields, or bytes that were not in use.
    assert!(noticed > stores / 4, "only {noticed} of {stores} stores were noticed");
}

#[test]
fn no_flipped_bit_turns_a_frame_into_another() {
    for seed in 0..2 {
        let (truth, starts) = run(seed, |_, _| {});
        // The low bits of a frame's first byte say what kind of frame it is.
        for (offset, bit) in
            (0..SMALL_CHUNK as usize).flat_map(|offset| [0, 1, 2].map(|bit| (offset, bit)))
        {
            let (damaged, _) = run(seed, |rig, step| {
                let at = rig.layout.geometry().slots(0) + (VICTIM * SMALL_CHUNK) as usize + offset;
                if step == u32::MAX {
                    let flipped = rig.memory.bytes(at, 1)[0] ^ 1 << bit;
                    rig.memory.write(at, &[flipped]).unwrap();
                }
            });
            let may_lose = starts[VICTIM as usize]..starts[VICTIM as usize + 1];
            check(&damaged, &truth, may_lose, &format!("bit {bit} at {offset}, seed {seed}"));
        }
    }
}

/// The words that hold addresses are left out: after a store into one of those, the lane itself
/// stores to the wrong address.
#[test]
fn a_store_into_a_lanes_counters_invents_no_event_and_leaves_no_wrong_time_unmarked() {
    let mut rng = Rng::with_seed(8);
    let (truth, starts) = run(0, |_, _| {});
    let geometry = Rig::with_chunks(CHUNKS).layout.geometry();
    let (status, writer) = (geometry.status(0), geometry.writer(0));
    let words = [
        ("position", status + offset_of!(Status, position)),
        ("events", status + offset_of!(Status, events)),
        ("origin", status + offset_of!(Status, origin)),
        ("timer", status + offset_of!(Status, timer)),
        ("cycles", writer + offset_of!(Writer, cycles)),
        ("anchored", writer + offset_of!(Writer, anchored)),
        ("control", writer + offset_of!(Writer, control)),
    ];
    for (name, offset) in words.into_iter().flat_map(|word| [word; 40]) {
        let (bytes, mut delay) = (stray_bytes(&mut rng, 8), rng.u32(1..10));
        let what = format!("{bytes:02x?} in `{name}`, {delay} steps into the chunk");
        let (damaged, _) = run(0, |rig, _| {
            if delay > 0 && current_chunk(rig) >= VICTIM.into() {
                delay -= 1;
                if delay == 0 {
                    rig.memory.write(offset, &bytes).unwrap();
                }
            }
        });
        check(&damaged, &truth, starts[VICTIM as usize]..starts[VICTIM as usize + 2], &what);
    }
}
