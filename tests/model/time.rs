//! Times, against a truth that only the test knows.

use dpa_runtime::{
    Exit, event, kernel_enter, kernel_exit, kernel_yield, span, wait_begin, wait_end,
};
use dpa_trace::device::{ClockPair, Device};
use dpa_wire::frame::Encoding;
use fastrand::Rng;

use crate::clocks;
use crate::rig::{CoherentLane, ENCODING, Memory, Rig, decode, new_ring, number};
use crate::timed_run::{self, Step, TimedWriter, worst_error};

/// Records an event that holds the true time at which it began.
fn stamp(lane: &CoherentLane) {
    event!(lane, "stamp", truth: u64 = clocks::now_ns());
}

struct InRust;

impl TimedWriter for InRust {
    fn claim(rig: &Rig, thread: u32) -> CoherentLane {
        rig.claim(thread)
    }

    fn record(lane: &CoherentLane, step: Step) {
        match step {
            Step::Enter => kernel_enter!(lane, "timed", 0, 6),
            Step::WaitBegin => wait_begin!(lane, 1, 0, 0),
            Step::WaitEnd => wait_end!(lane, 1),
            Step::Yield => kernel_yield!(lane),
            Step::Stamp => stamp(lane),
            Step::Exit => kernel_exit!(lane, Exit::Reschedule),
        }
    }
}

#[test]
fn times_stay_within_the_bound_as_threads_move() {
    timed_run::check_moves::<InRust>();
}

#[test]
fn times_stay_within_the_bound_under_drift() {
    timed_run::check_drift::<InRust>();
}

#[test]
fn times_stay_within_the_bound_when_a_move_is_too_small_to_see() {
    timed_run::check_moves_too_small_to_see::<InRust>();
}

#[test]
fn a_masked_entry_or_wait_still_brings_an_anchor() {
    timed_run::check_masked_moves::<InRust>();
}

#[test]
fn a_timer_may_pass_its_middle_and_its_end() {
    timed_run::check_timer_past_its_middle_and_its_end::<InRust>();
}

#[test]
fn durations_are_exact_across_chunks_and_waits() {
    let mut rig = Rig::with_chunks(200);
    clocks::change(|clocks| (clocks.read_ns, clocks.now_ns) = (0, 123));
    let (mut rng, lane) = (Rng::with_seed(1), rig.claim(0));
    let lengths: Vec<_> = (0..500).map(|_| rng.u64(1..500) * 5).collect();
    for &length in &lengths {
        let _span = span!(&lane, "work");
        wait_begin!(&lane, 1, 0, 0);
        clocks::pass(length);
        wait_end!(&lane, 1);
    }
    drop(lane);
    let decoded = rig.drain();
    let durations: Vec<_> =
        decoded.named("work").filter_map(|event| event["duration_ns"].as_u64()).collect();
    assert_eq!(durations.len(), lengths.len());
    assert!(
        durations.iter().zip(&lengths).all(|(duration, &length)| duration.abs_diff(length) <= 1)
    );
}

#[test]
fn a_counter_that_jumps_unannounced_marks_its_stretch_and_no_other() {
    for jump in [900_000, 1 << 40, 0_u64.wrapping_sub(900_000)] {
        let mut rig = Rig::new(1, 4, 4096);
        let lane = rig.claim(0);
        for stretch in 0..3 {
            for step in 0..10 {
                if (stretch, step) == (1, 5) {
                    clocks::change(|clocks| clocks.unit_start = jump);
                }
                clocks::pass(3000);
                stamp(&lane);
            }
            lane.flush();
        }
        drop(lane);
        let decoded = rig.drain();
        let uncertain: Vec<_> = decoded
            .events()
            .filter(|event| event["uncertain"] == true)
            .map(|event| number(&event["seq"]))
            .collect();
        // In the compact encoding a long delta brings an anchor at once, so later events are safe.
        let is_anchored = jump != 900_000 && ENCODING == Encoding::Compact;
        assert_eq!(uncertain, Vec::from_iter(if is_anchored { 10..15 } else { 10..20 }));
        assert!(worst_error(&decoded, 0) <= decoded.trace.time_error_ns().unwrap());
        assert!(decoded.trace.time_error_ns().unwrap() <= 1_600);
    }
}

#[test]
fn the_unpublished_events_of_a_hung_lane_are_marked_only_far_from_an_anchor() {
    let mut rig = Rig::with_chunks(4);
    let lane = rig.claim(0);
    for _ in 0..4 {
        stamp(&lane);
        clocks::pass(30_000_000);
    }
    let decoded = rig.drain();
    let marks = Vec::from_iter(decoded.events().map(|event| event["uncertain"] == true));
    // The compact encoding writes an anchor after each such pause.
    let is_far = ENCODING == Encoding::Fast;
    assert_eq!(marks, [false, false, is_far, is_far]);
    assert!(worst_error(&decoded, 0) <= decoded.trace.time_error_ns().unwrap());
}

#[test]
fn a_slow_reading_of_the_timer_does_not_widen_the_bound() {
    for slow_flushes in [3..4, 3..6] {
        let mut rig = Rig::new(1, 4, 4096);
        let lane = rig.claim(0);
        for stretch in 0..10 {
            for _ in 0..10 {
                clocks::pass(3000);
                stamp(&lane);
            }
            let read_ns = if slow_flushes.contains(&stretch) { 300_000 } else { 5 };
            clocks::change(|clocks| clocks.read_ns = read_ns);
            lane.flush();
            clocks::change(|clocks| clocks.read_ns = 5);
        }
        drop(lane);
        let decoded = rig.drain();
        let bound = decoded.trace.time_error_ns().unwrap();
        assert!(worst_error(&decoded, 0) <= bound && bound < 3_000, "{bound}");
        // Only a stretch between two slow readings is in doubt.
        let uncertain = decoded.totals[0].uncertain;
        assert_eq!(uncertain, 10 * (slow_flushes.len() as u64 - 1));
    }
}

/// Memory whose host has a wall clock that runs this many parts in a million fast.
struct Paired(Memory, u64);

impl Device for Paired {
    fn size(&self) -> usize {
        self.0.size()
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> dpa_trace::Result<()> {
        self.0.read(offset, bytes)
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) -> dpa_trace::Result<()> {
        self.0.write(offset, bytes)
    }

    fn clock_pair(&mut self) -> Option<ClockPair> {
        let (timer, now) = (clocks::timer(), clocks::now_ns());
        Some(ClockPair { timer, unix_ns: now + now / 1_000_000 * self.1, error_ns: 1000 })
    }
}

#[test]
fn the_bound_across_sources_needs_clock_pairs_and_grows_with_their_drift() {
    let bound = |drift_ppm: Option<u64>| {
        let mut rig = Rig::with_chunks(4);
        let (mut plain, mut paired) = (rig.memory, drift_ppm.map(|ppm| Paired(rig.memory, ppm)));
        let device = paired.as_mut().map_or(&mut plain as &mut dyn Device, |paired| paired);
        for _boot in 0..2 {
            new_ring(rig.layout).write(device).unwrap();
            stamp(&rig.claim(0));
            // One look finds the restart, and the next the new boot.
            for _ in 0..2 {
                rig.recorder.session.poll(device).unwrap();
            }
            clocks::pass(60_000_000_000);
        }
        decode(&rig.recorder.finish(device)).unwrap().trace.time_error_ns()
    };
    assert_eq!(bound(None), None);
    assert!(bound(Some(0)).unwrap() < 5_000);
    assert!((3_000_000..3_005_000).contains(&bound(Some(50)).unwrap()));
}
