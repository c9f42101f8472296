//! Scenarios for code that claims its own lane. Each holds the writer to one promise.

use dpa_trace::device::{Classes, Selection};

use super::Scenario;
use super::lane::CLane;
use super::port::{before_next_atomic, interrupt};
use super::stage::{Stage, Violation, expect, on_unit};
use crate::clocks;
use crate::random_run::TestLane;
use crate::weak::{World, world};

// SAFETY: this matches the definition in `device/explicit.c`.
unsafe extern "C" {
    fn explicit_next_ordinal(queue: u64) -> u64;
}

/// A chunk has room for two events with this filler, and not for three.
const FILLER: [u8; 54] = [0xff; 54];

pub const SCENARIOS: &[Scenario] = scenarios![
    a_wait_publishes_all_earlier_events,
    the_first_thread_need_not_publish,
    a_ring_without_a_host_gets_a_boot_id,
    a_lane_can_change_hands_during_a_claim,
    a_lane_can_change_hands_during_a_slow_claim,
    a_thread_can_have_its_lane_again_on_another_unit,
    a_claim_sees_that_the_ring_was_formatted_again,
    a_lane_publishes_each_chunk_that_it_leaves,
    a_wait_picks_up_new_settings,
    a_flush_picks_up_new_settings,
    a_fault_picks_up_new_settings,
    a_fault_freezes_another_lane_at_its_next_chunk,
    a_queue_keeps_its_count_on_another_unit,
    a_thread_that_finishes_quickly_leaves_its_lane_clean,
    a_unit_picks_up_new_settings,
    a_fault_is_recorded_in_an_activation_that_is_not_sampled,
];

fn a_wait_publishes_all_earlier_events(stage: &Stage) -> Result<(), Violation> {
    let mut lane = stage.claim(0)?;
    for value in 1..=3 {
        lane.data(value, &[0xff; 30]);
    }
    lane.wait(4);
    stage.expect_values(&[1, 2, 3, 4])
}

/// The first thread completes the ring's header, which the reader waits for.
fn the_first_thread_need_not_publish(stage: &Stage) -> Result<(), Violation> {
    let _silent = stage.claim(0)?;
    on_unit(1);
    stage.claim(1)?.exit(1);
    stage.expect_values(&[1])
}

fn a_ring_without_a_host_gets_a_boot_id(stage: &Stage) -> Result<(), Violation> {
    stage.clear_boot_id();
    the_first_thread_need_not_publish(stage)
}

/// The second holder looks at the ring while the first is still writing to the lane.
fn a_lane_can_change_hands_during_a_claim(stage: &Stage) -> Result<(), Violation> {
    let mut first = stage.claim(0)?;
    first.wait(1);
    on_unit(1);
    let first_leaves = move || {
        on_unit(0);
        first.exit(2);
        on_unit(1);
    };
    interrupt(|| stage.claim(0), first_leaves)?.exit(3);
    stage.expect_values(&[1, 2, 3])
}

/// The same, when the second holder has found the lane taken once, and now tries one after another.
fn a_lane_can_change_hands_during_a_slow_claim(stage: &Stage) -> Result<(), Violation> {
    let mut first = stage.claim(0)?;
    first.wait(1);
    on_unit(1);
    let first_leaves = move || {
        on_unit(0);
        first.exit(2);
        on_unit(1);
    };
    interrupt(|| stage.claim(0), || before_next_atomic(first_leaves))?.exit(3);
    stage.expect_values(&[1, 2, 3])
}

/// From its third claim on, the thread finds in its own cache that nothing has changed.
fn a_thread_can_have_its_lane_again_on_another_unit(stage: &Stage) -> Result<(), Violation> {
    for value in 0..6 {
        on_unit(value as usize % 2);
        stage.claim(0)?.exit(value);
    }
    stage.expect_values(&[0, 1, 2, 3, 4, 5])
}

/// The unit's cache still says that the ring has been checked.
fn a_claim_sees_that_the_ring_was_formatted_again(stage: &Stage) -> Result<(), Violation> {
    stage.claim(0)?.exit(1);
    stage.format_again();
    stage.claim(0)?.exit(2);
    // The reader may have missed the first boot.
    let decoded = stage.read()?;
    let second = decoded.events().filter(|event| event["fields"]["value"] == 2);
    expect("the events of the second boot", second.count(), 1)
}

fn a_lane_publishes_each_chunk_that_it_leaves(stage: &Stage) -> Result<(), Violation> {
    let mut lane = stage.claim(0)?;
    for value in 1..=3 {
        lane.data(value, &FILLER);
    }
    stage.expect_values(&[1, 2])
}

/// Masks the class of `data`, which the lane must find out in `publish`.
fn picks_up_new_settings(
    stage: &Stage,
    publish: fn(&mut CLane),
    expected: &[u64],
) -> Result<(), Violation> {
    let mut lane = stage.claim(0)?;
    lane.data(0, &[]);
    stage.set(|settings| settings.classes = Classes::CRIT);
    publish(&mut lane);
    lane.data(2, &[]);
    lane.exit(3);
    stage.expect_values(expected)
}

fn a_wait_picks_up_new_settings(stage: &Stage) -> Result<(), Violation> {
    picks_up_new_settings(stage, |lane| lane.wait(1), &[0, 1, 3])
}

fn a_flush_picks_up_new_settings(stage: &Stage) -> Result<(), Violation> {
    picks_up_new_settings(stage, CLane::flush, &[0, 3])
}

fn a_fault_picks_up_new_settings(stage: &Stage) -> Result<(), Violation> {
    picks_up_new_settings(stage, |lane| lane.error(1), &[0, 1, 3])
}

fn a_fault_freezes_another_lane_at_its_next_chunk(stage: &Stage) -> Result<(), Violation> {
    stage.set(|settings| settings.freeze_on_fault = true);
    let mut bystander = stage.claim(0)?;
    bystander.data(1, &FILLER);
    on_unit(1);
    stage.claim(1)?.error(2);
    on_unit(0);
    for value in 3..7 {
        bystander.data(value, &FILLER);
    }
    bystander.exit(7);
    stage.expect_values(&[1, 2, 3])
}

fn a_queue_keeps_its_count_on_another_unit(_: &Stage) -> Result<(), Violation> {
    let ordinals = [0, 1, 0, 1].map(|unit| {
        on_unit(unit);
        // SAFETY: the stage holds the lock on the table of queues.
        unsafe { explicit_next_ordinal(0x1234) }
    });
    expect("the posts' ordinals", ordinals, [0, 1, 2, 3])
}

const MILLISECOND: u64 = 1_000_000;

fn keeping_slower_than(nanoseconds: u64) -> Selection {
    Selection { keep_slower_than_ns: Some(nanoseconds), ..Selection::default() }
}

/// The frames that it has taken back must not later overwrite those of the lane's next holder.
fn a_thread_that_finishes_quickly_leaves_its_lane_clean(stage: &Stage) -> Result<(), Violation> {
    stage.select(&keeping_slower_than(MILLISECOND));
    clocks::pass(1000);
    for value in 0..20 {
        let mut lane = stage.claim(0)?;
        lane.enter(value);
        lane.finish(value);
    }
    on_unit(1);
    let mut next = stage.claim(0)?;
    next.enter(100);
    clocks::pass(MILLISECOND);
    next.finish(101);
    on_unit(0);
    world(World::write_back);
    stage.expect_values(&[100, 101])
}

fn a_unit_picks_up_new_settings(stage: &Stage) -> Result<(), Violation> {
    stage.select(&keeping_slower_than(MILLISECOND));
    let mut lane = stage.claim(0)?;
    lane.unit(1, 1000);
    stage.select(&Selection::default());
    lane.unit(2, 1000);
    lane.exit(3);
    stage.expect_values(&[2, 2, 3])
}

/// The unit's cache does not have the ring's address, which an atomic has put into the stand-in.
fn a_fault_is_recorded_in_an_activation_that_is_not_sampled(
    stage: &Stage,
) -> Result<(), Violation> {
    stage.select(&Selection { sample: Some(1000), ..Selection::default() });
    stage.claim(0)?.exit(1);
    on_unit(1);
    world(World::invalidate);
    on_unit(0);
    stage.claim(1)?.exit(2);
    on_unit(1);
    // SAFETY: the stage has formatted the ring.
    let (mut skipped, is_armed) = unsafe { CLane::claim_any(stage.ring, 1) };
    expect("whether the second activation is sampled", is_armed, false)?;
    skipped.error(3);
    skipped.exit(4);
    stage.expect_values(&[1, 2, 3])
}
