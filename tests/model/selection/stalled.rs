//! The reader of coherent memory takes the unpublished events of a lane that stands still. It must not
//! take those of a unit that the lane may still take back.

use std::time::{Duration, Instant};

use dpa_runtime::{Exit, event, kernel_enter, kernel_exit, unit};
use dpa_trace::capture::EndReason;
use dpa_trace::device::ClockPair;

use super::{LIMIT_NS, handle, ids, keeping, taking};
use crate::clocks;
use crate::rig::{Rig, decode};

const PAIR: ClockPair = ClockPair { timer: 0, unix_ns: 1 << 60, error_ns: 1 };

/// What a capture of the running device has, after it has watched for long enough to take
/// unpublished events. It ends with the pass that takes all that it can.
fn watch(rig: &mut Rig) -> Vec<u64> {
    let start = Instant::now();
    let until =
        |_: &mut _| (start.elapsed() > Duration::from_millis(60)).then_some(EndReason::Duration);
    rig.recorder.session.run(&mut rig.memory, until).unwrap();
    ids(&decode(&std::mem::replace(&mut rig.recorder, crate::rig::Recorder::new()).bytes())
        .unwrap())
}

#[test]
fn an_open_unit_shows_only_once_it_is_sure_to_be_kept() {
    // Without a pair of clocks, the device's time may stand still with the lane.
    for (limit, pair, is_shown) in
        [(LIMIT_NS, None, false), (10_000_000_000, Some(PAIR), false), (LIMIT_NS, Some(PAIR), true)]
    {
        // After enough activations, an entry takes the fast path.
        for (earlier, in_span) in [(0, false), (50, false), (0, true)] {
            let mut rig = keeping();
            rig.select(|request| request.keep_slower_than_ns = Some(limit));
            rig.memory.clock_pair = pair;
            (0..earlier).for_each(|id| handle(&rig, 0, id, taking(1000)));
            let lane = rig.claim(0);
            if in_span {
                event!(&lane, "request", id: u64 = 98);
            } else {
                kernel_enter!(&lane, "on_request", 0, 0);
            }
            let _unit = in_span.then(|| unit!(&lane, "batch"));
            event!(&lane, "request", id: u64 = 99);
            let expected = [in_span.then_some(98), is_shown.then_some(99)];
            assert_eq!(
                watch(&mut rig),
                Vec::from_iter(expected.into_iter().flatten()),
                "{limit}, {earlier}"
            );
        }
    }
}

#[test]
fn a_lane_whose_quick_units_all_stop_at_one_cursor_does_not_stand_still() {
    let mut rig = keeping();
    rig.memory.clock_pair = Some(PAIR);
    let (memory, start) = (rig.memory, Instant::now());
    let enter = || {
        // SAFETY: formatted, and never freed.
        let lane: crate::rig::CoherentLane =
            unsafe { dpa_runtime::Ring::__attach(memory.start, 0) }.claim(0);
        kernel_enter!(&lane, "on_request", 0, 0);
        event!(&lane, "request", id: u64 = 1);
        lane
    };
    let mut open = Some(enter());
    let until = |_: &mut _| {
        clocks::pass(1000);
        kernel_exit!(&open.take()?, Exit::Reschedule);
        open = (start.elapsed() < Duration::from_millis(300)).then(enter);
        open.is_none().then_some(EndReason::Duration)
    };
    rig.recorder.session.run(&mut rig.memory, until).unwrap();
    let decoded = decode(&rig.recorder.bytes()).unwrap();
    assert_eq!((decoded.items.len(), decoded.damage.len()), (0, 0));
    assert!(decoded.units().left_out.quick > 0);
}

#[test]
fn the_open_unit_of_a_device_that_has_died_shows() {
    let mut rig = keeping();
    (0..50).for_each(|id| handle(&rig, 0, id, taking(1000)));
    let lane = rig.claim(0);
    kernel_enter!(&lane, "on_request", 0, 0);
    event!(&lane, "request", id: u64 = 99);
    assert_eq!(ids(&rig.drain()), [99]);
}
