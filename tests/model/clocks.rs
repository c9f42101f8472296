//! The DPA's two clocks, over a true time that only the test knows.

use std::cell::Cell;

pub const TIMER_HZ: u64 = 1_000_000;
pub const CYCLE_HZ: u64 = 1_800_000_000;

#[derive(Clone, Copy, Default)]
pub struct Clocks {
    pub now_ns: u64,
    /// How long each read of a clock takes.
    pub read_ns: u64,
    /// The timer at time zero.
    pub timer_start: u64,
    /// The current execution unit's counter at time zero.
    pub unit_start: u64,
    /// How much faster the counters run than their nominal rate.
    pub drift_ppm: i64,
}

thread_local! {
    static CLOCKS: Cell<Clocks> = Cell::default();
}

pub fn change(change: impl FnOnce(&mut Clocks)) -> Clocks {
    let mut clocks = CLOCKS.get();
    change(&mut clocks);
    CLOCKS.set(clocks);
    clocks
}

pub fn pass(nanoseconds: u64) {
    change(|clocks| clocks.now_ns += nanoseconds);
}

pub fn now_ns() -> u64 {
    CLOCKS.get().now_ns
}

fn read() -> Clocks {
    change(|clocks| clocks.now_ns += clocks.read_ns)
}

pub fn cycles() -> u64 {
    let clocks = read();
    let rate = i128::from(CYCLE_HZ) * i128::from(1_000_000 + clocks.drift_ppm);
    clocks
        .unit_start
        .wrapping_add((i128::from(clocks.now_ns) * rate / 1_000_000_000_000_000) as u64)
}

pub fn timer() -> u64 {
    let clocks = read();
    clocks.timer_start.wrapping_add(clocks.now_ns / (1_000_000_000 / TIMER_HZ))
}
