//! Switching single sites off and on.

use dpa_runtime::{event, span, wait_begin, wait_end};
use dpa_trace::device::Muted;

use crate::clocks;
use crate::rig::{CoherentLane, IMAGE, Rig, number};

fn patterns(patterns: &[&str]) -> Vec<String> {
    patterns.iter().map(|&pattern| pattern.to_owned()).collect()
}

const FIRST_LINE: u32 = line!() + 2;
fn work(lane: &CoherentLane) {
    event!(lane, "noisy");
    event!(lane, "noisy");
    let _span = span!(lane, "noisy_span");
    wait_begin!(lane, 1, 0, 0);
    wait_end!(lane, 1);
    event!(lane, "wanted");
}

#[track_caller]
fn check(mute: &[&str], unmute: &[&str], expected: &str) {
    let mut rig = Rig::selecting(1, 4, 1024);
    rig.select(|request| (request.mute, request.unmute) = (patterns(mute), patterns(unmute)));
    work(&rig.claim(0));
    let decoded = rig.drain();
    assert_eq!(decoded.names().join(" "), expected);
    assert_eq!(decoded.totals[0].emitted, decoded.items.len() as u64, "what is muted is no loss");
}

#[test]
fn a_pattern_names_sites_by_name_or_by_line_and_pairs_go_together() {
    let at = |offset: u32| format!("muting.rs:{}", FIRST_LINE + offset);
    check(&["noisy"], &[], "noisy_span wait wait wanted noisy_span");
    check(&["noisy*"], &[], "wait wait wanted");
    check(&[&at(1), &at(2)], &[], "noisy wait wait wanted");
    check(&[&at(3)], &[], "noisy noisy noisy_span wanted noisy_span");
    check(&[&at(4)], &[], "noisy noisy noisy_span wanted noisy_span");
    check(&["*"], &["wanted"], "wanted");
    check(&["selection/muting.rs:*"], &["noisy_span"], "noisy_span noisy_span");
}

#[test]
fn a_pattern_that_names_nothing_to_mute_is_an_error() {
    let error = |pattern| Muted::matching(&patterns(&[pattern]), &IMAGE).unwrap_err().to_string();
    for pattern in ["noisey", "", "muting.rs:1", "uting.rs:*", ":*"] {
        assert!(error(pattern).contains(&format!("matches {pattern:?}")), "{}", error(pattern));
    }
    assert!(error("on_request").contains("cannot be muted"));
}

#[test]
fn a_span_has_both_ends_or_neither_when_the_setting_changes_within_it() {
    let mut rig = Rig::selecting(1, 4, 1024);
    let lane = rig.claim(0);
    for (n, mutes) in [(1_u32, true), (2, false), (3, true)] {
        let _span = span!(&lane, "flickering", n: u32);
        rig.select(|request| {
            *(if mutes { &mut request.mute } else { &mut request.unmute }) =
                patterns(&["flickering"])
        });
        lane.flush();
    }
    drop(lane);
    let decoded = rig.drain();
    let seen = decoded
        .events()
        .map(|event| (event["fields"]["n"].as_u64(), event["duration_ns"].is_u64()));
    assert_eq!(
        Vec::from_iter(seen),
        [(Some(1), false), (None, true), (Some(3), false), (None, true)]
    );
}

#[test]
fn times_stay_right_after_a_muted_wait_in_which_the_thread_has_moved() {
    let mut rig = Rig::selecting(1, 64, 1024);
    rig.select(|request| request.mute = patterns(&["wait"]));
    let lane = rig.claim(0);
    for step in 0..300 {
        event!(&lane, "stamp", truth: u64 = clocks::now_ns());
        if step % 7 == 0 {
            wait_begin!(&lane, 1, 0, 0);
            clocks::change(|clocks| clocks.unit_start += 7000);
            wait_end!(&lane, 1);
        }
        clocks::pass(200);
    }
    drop(lane);
    let decoded = rig.drain();
    assert_eq!((decoded.names(), decoded.totals[0].uncertain), (vec!["stamp"; 300], 0));
    for event in decoded.events() {
        let error = number(&event["time_ns"]).abs_diff(number(&event["fields"]["truth"]));
        assert!(error <= decoded.totals[0].time_error_ns, "{event}");
    }
}
