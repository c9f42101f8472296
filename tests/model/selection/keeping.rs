//! Keeping only slow units, and freezing the ring at one.

use dpa_runtime::{
    Exit, error, event, kernel_enter, kernel_exit, span, unit, wait_begin, wait_end,
};
use dpa_trace::capture::LeftOut;

use super::{LIMIT_NS, handle, ids, keeping, taking};
use crate::clocks::{self, CYCLE_HZ};
use crate::rig::{Decoded, IMAGE, Rig, number};

/// For each histogram, its site's name and the lower bound in nanoseconds of each of its units.
fn histograms(decoded: &Decoded) -> Vec<(&str, Vec<u64>)> {
    let histograms = decoded.units().histograms.iter().map(|histogram| {
        let site = histogram.site.map(|site| IMAGE.site_of_unit(site).unwrap().name.as_str());
        let each = histogram.ranges().flat_map(|(cycles, count)| {
            std::iter::repeat_n(cycles.start * 1_000_000_000 / CYCLE_HZ, count as usize)
        });
        (site.unwrap_or("other"), each.collect())
    });
    let mut histograms = Vec::from_iter(histograms);
    histograms.sort();
    histograms
}

fn counts(decoded: &Decoded) -> Vec<(&str, usize)> {
    histograms(decoded).into_iter().map(|(name, each)| (name, each.len())).collect()
}

#[test]
fn slow_activations_are_whole_and_all_are_in_the_histogram() {
    let (mut rig, mut random) = (keeping(), fastrand::Rng::with_seed(1));
    let mut durations = Vec::from_iter((0..5000).map(|id| match id % 100 {
        7 => random.u64(LIMIT_NS..100 * LIMIT_NS),
        _ => random.u64(1000..LIMIT_NS - 100),
    }));
    for (id, &nanoseconds) in (0..).zip(&durations) {
        handle(&rig, 0, id, taking(nanoseconds));
    }
    let decoded = rig.drain();
    assert_eq!(ids(&decoded), Vec::from_iter((7..5000).step_by(100)));
    assert_eq!(decoded.names(), ["on_request", "request", "exit"].repeat(50));
    assert_eq!(decoded.units().left_out, LeftOut { quick: 4950, ..LeftOut::default() });
    assert!(decoded.totals[0].emitted_is_exact, "a parked lane is not in use");
    assert_eq!(decoded.totals[0].uncertain, 0);

    durations.sort_unstable();
    let [(_, bounds)] = &histograms(&decoded)[..] else { panic!("one site has one histogram") };
    assert_eq!(bounds.len(), durations.len());
    for (&bound, truth) in bounds.iter().zip(durations) {
        // Each read of a clock takes 5 ns more.
        assert!((truth - truth / 16 - 5..=truth + 40).contains(&bound), "{bound} for {truth}");
    }
}

#[test]
fn a_quick_unit_that_has_a_fault_or_a_wait_is_kept_and_counted_as_such() {
    let mut rig = keeping();
    for id in 0..100 {
        handle(&rig, 0, id, |lane| match id {
            40 => error!(lane, "refused"),
            50 => {
                wait_begin!(lane, 1, 0, 0);
                wait_end!(lane, 1);
            }
            _ => {}
        });
    }
    let decoded = rig.drain();
    assert_eq!(ids(&decoded), [40, 50]);
    assert_eq!(
        decoded.units().left_out,
        LeftOut { quick: 98, kept_though_quick: 2, not_sampled: 0 }
    );
}

#[test]
fn a_thread_that_moves_in_a_wait_is_timed_by_the_timer() {
    let mut rig = keeping();
    handle(&rig, 0, 0, |lane| {
        wait_begin!(lane, 1, 0, 0);
        clocks::change(|clocks| clocks.unit_start = 1 << 35);
        clocks::pass(200_000);
        wait_end!(lane, 1);
    });
    let decoded = rig.drain();
    assert!((187_000..=201_000).contains(&histograms(&decoded)[0].1[0]), "{:?}", decoded.units());
}

#[test]
fn a_loop_keeps_its_slow_spans_and_what_lies_between_them() {
    let mut rig = keeping();
    let lane = rig.claim(0);
    kernel_enter!(&lane, "server", 0, 0);
    let outer = span!(&lane, "session");
    for id in 0..3000_u64 {
        let batch = unit!(&lane, "batch");
        drop(unit!(&lane, "inner"));
        event!(&lane, "request", id: u64);
        clocks::pass(if id % 1000 == 1 { LIMIT_NS } else { 3000 });
        drop(batch);
        if id == 1500 {
            event!(&lane, "between");
        }
    }
    drop(outer);
    kernel_exit!(&lane, Exit::Finish);
    let decoded = rig.drain();
    let slow = ["batch", "inner", "inner", "request", "batch"];
    let expected =
        [&["server", "session"][..], &slow, &slow, &["between"], &slow, &["session", "exit"]];
    assert_eq!(decoded.names(), expected.concat());
    assert_eq!(counts(&decoded), [("batch", 3000), ("server", 1)]);
    let session = decoded.named("session").last().unwrap();
    assert!(
        number(&session["duration_ns"]) > 9_000_000,
        "the outer span has lost its begin: {session}"
    );
}

#[test]
fn an_activation_whose_spans_were_all_quick_leaves_nothing() {
    let mut rig = keeping();
    for id in 0..200 {
        handle(&rig, 0, id, |lane| {
            for _ in 0..3 {
                let _unit = unit!(lane, "packet");
                clocks::pass(if id == 150 { LIMIT_NS } else { 1000 });
            }
        });
    }
    let decoded = rig.drain();
    assert_eq!(
        decoded.names(),
        [&["on_request", "request"][..], &["packet"; 6], &["exit"]].concat()
    );
    assert_eq!(counts(&decoded), [("on_request", 200), ("packet", 600)]);
}

#[test]
fn threads_that_share_a_lane_neither_starve_nor_push_the_slow_units_out() {
    let mut rig = keeping();
    handle(&rig, 0, 0, taking(LIMIT_NS));
    for id in 1..20_000 {
        handle(&rig, (id % 3) as u32, id, taking(if id == 19_000 { LIMIT_NS } else { 1000 }));
    }
    let decoded = rig.drain();
    assert_eq!((ids(&decoded), decoded.trace.failed_claims()), (vec![0, 19_000], 0));
    assert_eq!(decoded.named("request").last().unwrap()["thread"], 19_000 % 3);
}

#[test]
fn a_parked_lane_is_given_up_once_another_thread_has_asked_for_it() {
    let mut rig = keeping();
    (0..100).for_each(|id| handle(&rig, 0, id, taking(1000)));
    assert!(!rig.claim(1).is_armed());
    handle(&rig, 0, 100, taking(1000));
    handle(&rig, 1, 101, taking(LIMIT_NS));
    let decoded = rig.drain();
    assert_eq!((ids(&decoded), decoded.trace.failed_claims()), (vec![101], 1));
}

#[test]
fn each_site_has_its_own_histogram_until_they_run_out() {
    let mut rig = keeping();
    for _ in 0..50 {
        macro_rules! activations {
            ($($name:literal)*) => {$(
                let lane = rig.claim(0);
                kernel_enter!(&lane, $name, 0, 0);
                kernel_exit!(&lane, Exit::Reschedule);
            )*};
        }
        activations!("a" "a" "b" "c" "d" "e");
    }
    let decoded = rig.drain();
    assert_eq!(counts(&decoded), [("a", 50), ("a", 50), ("b", 50), ("other", 150)]);
}

#[test]
fn the_limit_changes_and_goes_while_the_kernel_runs() {
    let mut rig = keeping();
    for (first, limit) in [(0, LIMIT_NS), (100, 5000), (200, 0), (300, LIMIT_NS)] {
        rig.select(|request| request.keep_slower_than_ns = Some(limit));
        for id in first..first + 100 {
            handle(&rig, 0, id, taking(if id % 100 == 99 { 10_000 } else { 1000 }));
        }
    }
    assert_eq!(ids(&rig.drain()), Vec::from_iter(199..300));
}

#[test]
fn the_first_slow_unit_freezes_every_lane_and_is_named() {
    let mut rig = Rig::selecting(2, 4, 1024);
    rig.select(|request| request.freeze_slower_than_ns = Some(LIMIT_NS));
    for id in 0..2000 {
        handle(
            &rig,
            (id % 2) as u32,
            id,
            taking(if id % 1000 == 501 { 2 * LIMIT_NS } else { 1000 }),
        );
    }
    let decoded = rig.drain();
    let ids = ids(&decoded);
    assert!((480..=501).all(|id| ids.contains(&id)) && ids.iter().all(|&id| id < 600), "{ids:?}");
    let unit = decoded.units().frozen_by.unwrap();
    assert_eq!(
        (IMAGE.site_of_unit(unit.site).unwrap().name.as_str(), unit.lane),
        ("on_request", 1)
    );
    assert_eq!(unit.cycles * 1_000_000 / CYCLE_HZ, 2 * LIMIT_NS / 1000);
    assert!(decoded.totals.iter().all(|lane| lane.faults == 0));
    assert!(decoded.named("exit").any(|exit| exit["duration_ns"].as_u64() > Some(LIMIT_NS)));
}

#[test]
fn a_fault_does_not_freeze_the_ring_for_a_slow_unit_and_a_new_limit_thaws_it() {
    let mut rig = Rig::selecting(1, 4, 1024);
    rig.select(|request| request.freeze_slower_than_ns = Some(LIMIT_NS));
    handle(&rig, 0, 0, taking(LIMIT_NS));
    (1..200).for_each(|id| handle(&rig, 0, id, taking(1000)));
    rig.select(|request| request.freeze_slower_than_ns = Some(2 * LIMIT_NS));
    handle(&rig, 0, 200, |lane| error!(lane, "refused"));
    (201..400).for_each(|id| handle(&rig, 0, id, taking(1000)));
    let decoded = rig.drain();
    assert_eq!((ids(&decoded).last(), decoded.units().frozen_by), (Some(&399), None));
}

#[test]
fn a_unit_from_before_a_new_limit_does_not_undo_the_freeze_under_that_limit() {
    let mut rig = Rig::selecting(2, 4, 1024);
    rig.select(|request| request.freeze_slower_than_ns = Some(LIMIT_NS));
    let early = rig.claim(0);
    kernel_enter!(&early, "on_request", 0, 0);
    rig.select(|request| request.freeze_slower_than_ns = Some(2 * LIMIT_NS));
    handle(&rig, 1, 0, taking(3 * LIMIT_NS));
    kernel_exit!(&early, Exit::Reschedule);
    assert_eq!(rig.drain().units().frozen_by.map(|unit| unit.lane), Some(1));
}
