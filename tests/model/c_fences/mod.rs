//! The C writer on the memory of `weak`, and the proof that it needs each of its fences.
//!
//! A fence is a write-back or an invalidate. After adding one to the C runtime, add a scenario that
//! goes wrong without it. Run these tests with `--nocapture` to see what each fence prevents.

/// Lists scenarios under the names of their functions.
macro_rules! scenarios {
    ($($function:ident,)*) => {
        &[$(Scenario { name: stringify!($function), play: $function }),*]
    };
}

mod automatic;
mod explicit;
mod lane;
mod port;
mod sources;
mod stage;

use std::collections::BTreeSet;

use self::lane::CLane;
use self::stage::{Stage, Violation};
use crate::random_run::check_runs;
use crate::weak::{CallSite, world};

/// A scenario fixes what the threads do. The seed decides the order in which lines reach memory,
/// and when the reader copies them.
const SEEDS: std::ops::Range<u64> = 0..20;

struct Scenario {
    name: &'static str,
    play: fn(&Stage) -> Result<(), Violation>,
}

impl Scenario {
    fn all() -> impl Iterator<Item = &'static Self> {
        explicit::SCENARIOS.iter().chain(automatic::SCENARIOS)
    }

    fn run(&self, seed: u64, skipped: Option<CallSite>) -> Result<(), Violation> {
        (self.play)(&Stage::new(seed, skipped))
            .map_err(|violation| format!("{}, seed {seed}: {violation}", self.name))
    }
}

#[test]
fn every_event_is_right_and_every_loss_is_counted() {
    check_runs::<CLane>(0..100);
}

#[test]
fn no_reader_shows_an_event_that_was_taken_back() {
    crate::random_units::check_runs::<CLane>(0..50);
}

#[test]
fn the_scenarios_pass_and_reach_every_fence() {
    let mut reached = BTreeSet::new();
    for seed in SEEDS {
        for scenario in Scenario::all() {
            scenario.run(seed, None).unwrap();
            world(|world| reached.append(&mut world.reached));
        }
    }
    assert_eq!(
        Vec::from_iter(reached),
        sources::fence_sites(),
        "the scenarios (left) must reach each fence in the source (right), one fence to a line"
    );
}

#[test]
fn a_scenario_fails_without_any_one_fence() {
    let mut needless = sources::fence_sites();
    needless.retain(|&site| {
        let violation = SEEDS.into_iter().find_map(|seed| {
            Scenario::all().find_map(|scenario| scenario.run(seed, Some(site)).err())
        });
        violation.inspect(|violation| println!("without {site}: {violation}")).is_none()
    });
    assert_eq!(needless, [], "no scenario fails without these fences: add one that does");
}
