//! Recording one unit in N.

use dpa_runtime::{Exit, error, event, kernel_enter, kernel_exit, notify, unit};

use super::{LIMIT_NS, handle, ids, taking};
use crate::rig::Rig;

fn sampling(one_in: u64, marks_spans: bool) -> Rig {
    let mut rig = Rig::selecting(2, 64, 4096);
    rig.marks_spans = marks_spans;
    rig.select(|request| request.sample = Some(one_in));
    rig
}

#[test]
fn a_sample_is_whole_counts_the_rest_and_locks_onto_no_period() {
    const UNITS: u64 = 100_000;
    for one_in in [64, 100] {
        let mut rig = sampling(one_in, false);
        (0..UNITS).for_each(|id| handle(&rig, 0, id, taking(0)));
        let decoded = rig.drain();
        let ids = ids(&decoded);
        assert_eq!(decoded.names(), ["on_request", "request", "exit"].repeat(ids.len()));
        assert_eq!(ids.len() as u64 + decoded.units().left_out.not_sampled, UNITS);
        let expected = (UNITS / one_in) as f64;
        assert!(
            (ids.len() as f64 - expected).abs() < 4.0 * expected.sqrt() && ids[0] == 0,
            "{}",
            ids.len()
        );
        for period in (2..=256).chain([377, 610, 987, 1000, 1024]) {
            let mut found = vec![0.0_f64; period];
            ids.iter().for_each(|&id| found[id as usize % period] += 1.0);
            // Pearson's statistic, whose mean for a random sample is just below the period.
            let each = ids.len() as f64 / period as f64;
            let statistic: f64 = found.iter().map(|found| (found - each).powi(2) / each).sum();
            let most = period as f64 + 6.0 * (2.0 * period as f64).sqrt();
            assert!(
                statistic < most,
                "1 in {one_in} has locked onto the period {period}: {statistic}"
            );
        }
    }
}

#[test]
fn a_fault_is_recorded_in_an_activation_that_is_not_sampled() {
    let mut rig = sampling(1000, false);
    for id in 0..3 {
        handle(&rig, 1, id, |lane| (0..id).for_each(|_| error!(lane, "refused", id: u64)));
    }
    let decoded = rig.drain();
    assert_eq!(decoded.names(), ["on_request", "request", "exit", "refused", "refused", "refused"]);
    assert!(decoded.events().all(|event| event["thread"] == 1));
    assert!(decoded.totals[1].faults == 3 && decoded.totals[1].emitted_is_exact);
}

#[test]
fn in_a_loop_the_spans_are_sampled_and_its_faults_and_its_exit_stay() {
    let mut rig = sampling(1000, true);
    for _ in 0..2 {
        let lane = rig.claim(0);
        kernel_enter!(&lane, "server", 0, 0);
        for id in 0..10_u64 {
            let _unit = unit!(&lane, "batch");
            event!(&lane, "request", id: u64);
            notify!(&lane, id);
            match id {
                5 => error!(&lane, "refused"),
                9 => kernel_exit!(&lane, Exit::Finish),
                _ => {}
            }
        }
    }
    let decoded = rig.drain();
    let sampled = ["server", "batch", "request", "notify", "batch", "refused", "exit"];
    assert_eq!(decoded.names(), [&sampled[..], &["server", "refused", "exit"]].concat());
    assert_eq!(decoded.units().left_out.not_sampled, 19);
}

#[test]
fn of_a_sample_only_the_slow_units_are_kept_if_both_are_asked_for() {
    let mut rig = sampling(10, false);
    rig.select(|request| request.keep_slower_than_ns = Some(LIMIT_NS));
    (0..1000).for_each(|id| handle(&rig, 0, id, taking(id % 2 * LIMIT_NS)));
    let decoded = rig.drain();
    let (ids, left_out) = (ids(&decoded), decoded.units().left_out);
    assert!((30..=70).contains(&ids.len()) && ids.iter().all(|id| id % 2 == 1), "{ids:?}");
    assert_eq!(ids.len() as u64 + left_out.units(), 1000);
}
