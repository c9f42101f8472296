//! Seeded runs of threads that move between execution units, for a writer in either language.

use fastrand::Rng;

use crate::clocks;
use crate::rig::{CoherentLane, Decoded, Rig, SMALL_CHUNK, number};

#[derive(Clone, Copy)]
pub enum Step {
    Enter,
    WaitBegin,
    WaitEnd,
    Yield,
    /// The event `stamp`, whose field `truth` holds the true time at which it began.
    Stamp,
    Exit,
}

pub trait TimedWriter {
    fn claim(rig: &Rig, thread: u32) -> CoherentLane;
    fn record(lane: &CoherentLane, step: Step);
}

/// The most that a stamp's time can be after its truth: the slow path reads a clock several times.
const STAMP_NS: u64 = 60;

/// The largest error of any stamp, on a time axis that starts with the timer's tick at `origin_ns`.
pub fn worst_error(decoded: &Decoded, origin_ns: u64) -> u64 {
    let error = |event: &serde_json::Value| {
        let (time, truth) =
            (number(&event["time_ns"]) + origin_ns, number(&event["fields"]["truth"]));
        time.saturating_sub(truth + STAMP_NS).max(truth.saturating_sub(time))
    };
    decoded.named("stamp").filter(|event| event["uncertain"] != true).map(error).max().unwrap()
}

/// The units' counters at time zero. One is about to wrap.
const FAR_APART: [u64; 4] = [0, 90_000, 1 << 40, u64::MAX - 3_000_000];
/// So near each other that no single anchor tells them apart.
const CLOSE: [u64; 4] = [0, 700, 1_500, 2_500];

/// Threads that move to another unit whenever the hardware allows it. Returns the printed bound.
fn run<W: TimedWriter>(
    seed: u64,
    drift_ppm: i64,
    timer_start: u64,
    classes: &str,
    units: &[u64],
) -> u64 {
    let mut rng = Rng::with_seed(seed);
    let mut rig = Rig::new(2, 400, rng.choice([SMALL_CHUNK, 1024, 4096]).unwrap());
    rig.set(|settings| settings.classes = classes.parse().unwrap());
    let origin_ns = rng.u64(..1000) * 1000;
    clocks::change(|clocks| {
        (clocks.drift_ppm, clocks.timer_start, clocks.now_ns) =
            (drift_ppm, timer_start, origin_ns + rng.u64(..900))
    });
    let change_unit =
        |rng: &mut Rng| clocks::change(|clocks| clocks.unit_start = *rng.choice(units).unwrap());

    for activation in 0..6 {
        change_unit(&mut rng);
        let lane = W::claim(&rig, activation);
        W::record(&lane, Step::Enter);
        let scale = rng.choice([100, 10_000, 1_000_000]).unwrap();
        for _ in 0..rng.u32(..300) {
            match rng.u8(..60) {
                0 => {
                    W::record(&lane, Step::WaitBegin);
                    clocks::pass(rng.u64(..3 * scale));
                    change_unit(&mut rng);
                    W::record(&lane, Step::WaitEnd);
                }
                1 => {
                    W::record(&lane, Step::Yield);
                    change_unit(&mut rng);
                }
                2 => rig.poll(),
                // An idle hour.
                3 if rng.u8(..10) == 0 => clocks::pass(3_600_000_000_000),
                _ => clocks::pass(rng.u64(..scale)),
            }
            W::record(&lane, Step::Stamp);
        }
        W::record(&lane, Step::Stamp);
        W::record(&lane, Step::Exit);
    }

    let decoded = rig.drain();
    let (worst, bound) = (worst_error(&decoded, origin_ns), decoded.trace.time_error_ns().unwrap());
    assert!(worst <= bound, "seed {seed}: an event is {worst} ns off, and the bound is {bound} ns");
    assert!(decoded.totals.iter().all(|lane| lane.uncertain == 0 && lane.lost == 0), "seed {seed}");
    bound
}

/// The greatest bound that some seeds print.
fn widest(seeds: u64, run: impl Fn(u64) -> u64) -> u64 {
    (0..seeds).map(run).max().unwrap()
}

pub fn check_moves<W: TimedWriter>() {
    let bound = widest(40, |seed| run::<W>(seed, 0, 0, "-log", &FAR_APART));
    assert!(bound <= 1_600, "a bound of {bound} ns for a timer of 1000 ns says little");
}

pub fn check_drift<W: TimedWriter>() {
    let drift_ppm = |seed| if seed % 2 == 0 { 50 } else { -50 };
    let bound = widest(40, |seed| run::<W>(seed, drift_ppm(seed), 0, "-log", &FAR_APART));
    assert!(bound <= 2_600, "{bound} ns");
}

pub fn check_moves_too_small_to_see<W: TimedWriter>() {
    let bound = widest(40, |seed| run::<W>(seed, 0, 0, "-log", &CLOSE));
    assert!(bound <= 2_600, "{bound} ns");
}

/// A masked entry or wait must still bring an anchor.
pub fn check_masked_moves<W: TimedWriter>() {
    let bound = widest(20, |seed| run::<W>(seed, 0, 0, "user", &FAR_APART));
    assert!(bound <= 1_600, "{bound} ns");
}

pub fn check_timer_past_its_middle_and_its_end<W: TimedWriter>() {
    for timer_start in [(1 << 63) - 1500, u64::MAX - 1500] {
        let bound = widest(5, |seed| run::<W>(seed, 0, timer_start, "-log", &FAR_APART));
        assert!(bound <= 1_600, "{bound} ns");
    }
}
