//! What was left out on purpose is a blind spot, and never a finding.

use super::check;
use crate::table::Case;

const KEEP: &str = "device: keep 100us";
const SAMPLE: &str = "device: sample 1000";

/// A correct kernel, which reads the completion of its first post in a quick unit.
const COMPLETES_IN_A_UNIT: &str = "
    0us lane 0: enter; declare_queue 0; unit_begin; span_end; write 0 ordinal=0; write 0 ordinal=1
    10us lane 0: unit_begin; completion 0 index=0; span_end
    500us lane 0: completion 0 index=1; exit";

/// A correct kernel, in which each thread waits for the signal that it is sent.
const BOTH_WAIT: &str = "
    0us lane 0,1: enter threads=2; declare own
    10us lane 0: signal 1
    10us lane 1: signal 0
    20us lane 0: wait_begin 0; wait_end 0
    500us lane 0,1: exit";
const SECOND_WAITS: &str = "20us lane 1: second_wait_begin 1; wait_end 1";
const SECOND_WAITS_IN_A_UNIT: &str = "
    1us lane 1: unit_begin; span_end
    20us lane 1: unit_begin; second_wait_begin 1; wait_end 1; span_end";

const HANGS: &str = "
    0us lane 1: enter
    5us lane 1: exit
    10us lane 0: enter; wait_begin 0
    2s stopped";

#[test]
fn a_correct_kernel_gets_no_result() {
    check(&[
        Case {
            claim: "a completion in a unit that was taken back is not lost",
            trace: &[KEEP, COMPLETES_IN_A_UNIT],
            expect: &["not seen: units-left-out"],
        },
        Case {
            claim: "nor is one in a unit that was not sampled",
            trace: &[SAMPLE, COMPLETES_IN_A_UNIT],
            expect: &["not seen: units-left-out"],
        },
        Case {
            claim: "a wait in a unit that was not sampled is not missed",
            trace: &[SAMPLE, BOTH_WAIT, SECOND_WAITS_IN_A_UNIT],
            expect: &["not seen: units-left-out"],
        },
        Case {
            claim: "nor is a muted wait",
            trace: &["device: mute wait", BOTH_WAIT, SECOND_WAITS],
            expect: &["not seen: muted"],
        },
        Case {
            claim: "a lane that has kept a slow activation is no straggler beside lanes that kept less",
            trace: &[
                KEEP,
                "0us lane 3: enter
                 1us lane 3: exit
                 10us lane 0,1,2: enter
                 200us lane 0,1: exit
                 90ms lane 2: exit",
            ],
            expect: &["not seen: units-left-out"],
        },
        Case {
            claim: "a ring that a slow unit has frozen is no fault",
            trace: &["device: freeze 100us
                 0us lane 0: enter
                 500us lane 0: exit"],
            expect: &["not seen: frozen"],
        },
    ]);
}

#[test]
fn a_bug_that_the_trace_still_shows_is_reported() {
    check(&[
        Case {
            claim: "a hang is inconclusive once a unit was left out",
            trace: &[KEEP, HANGS],
            expect: &["maybe stuck-wait on lane 0 at wait_begin", "not seen: units-left-out"],
        },
        Case {
            claim: "a hang is a finding if no unit was quick",
            trace: &["device: keep 2us", HANGS],
            expect: &["stuck-wait on lane 0 at wait_begin"],
        },
        Case {
            claim: "a hang is inconclusive if signals were muted",
            trace: &["device: mute signal", HANGS],
            expect: &["maybe stuck-wait on lane 0 at wait_begin", "not seen: muted"],
        },
        Case {
            claim: "a muted site that the rule does not read changes nothing",
            trace: &["device: mute a; mute rdma_post", BOTH_WAIT],
            expect: &["missed-wait on lane 1 at wait_begin", "not seen: muted"],
        },
        Case {
            claim: "an error in a quick unit is a finding",
            trace: &[KEEP, "1us lane 0: enter; exit; enter; error; exit"],
            expect: &["fault on lane 0 at error", "not seen: units-left-out"],
        },
    ]);
}
