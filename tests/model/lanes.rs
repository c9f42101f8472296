//! The writer's side of the protocol: leases, policies, masks, spans and faults.

use std::collections::BTreeSet;

use dpa_runtime::{
    Exit, Ring, error, event, kernel_enter, kernel_exit, poll_begin, record_trap, span, wait_begin,
};
use dpa_trace::device::{Classes, Device, Policy, Settings};
use serde_json::json;

use crate::clocks;
use crate::rig::{Coherent, Memory, Recorder, Rig, SMALL_CHUNK, count, decode, number};

#[test]
fn a_full_lane_keeps_its_newest_events() {
    let mut rig = Rig::with_chunks(4);
    count(&rig.claim(0), 0..10_000);
    let trace = rig.drain();
    let first = trace.counted()[0];
    assert_eq!(trace.counted(), Vec::from_iter(first..10_000));
    assert_eq!(trace.gaps(), [(0, first, "overwritten")]);
    assert!(first < 9_900 && trace.totals[0].emitted_is_exact);
}

#[test]
fn a_lane_that_stops_keeps_its_first_events_and_counts_the_rest() {
    // Four to fill, and the one that is saved for a crash.
    let mut rig = Rig::with_chunks(5);
    rig.set(|settings| settings.policy = Policy::Stop);
    let lane = rig.claim(0);
    count(&lane, 0..10_000);
    error!(&lane, "unseen");
    drop(lane);
    let trace = rig.drain();
    let kept = trace.totals[0].events;
    assert_eq!(trace.counted(), Vec::from_iter(0..kept));
    assert_eq!(trace.gaps(), [(kept, 10_001 - kept, "stopped")]);
    assert!(kept > 100);
    assert_eq!(trace.totals[0].faults, 1);
}

#[test]
fn a_stopped_lane_counts_both_ends_of_a_span_and_every_activation() {
    let mut rig = Rig::with_chunks(3);
    rig.set(|settings| settings.policy = Policy::Stop);
    for _ in 0..1000 {
        let lane = rig.claim(0);
        kernel_enter!(&lane, "handler", 0, 1);
        drop(span!(&lane, "packet"));
        wait_begin!(&lane, 0, 0, 0);
        kernel_exit!(&lane, Exit::Reschedule);
    }
    let totals = &rig.drain().totals[0];
    assert_eq!((totals.emitted, totals.emitted_is_exact), (5000, true));
}

#[test]
fn a_stopped_lane_goes_on_when_the_policy_changes() {
    let mut rig = Rig::with_chunks(3);
    rig.set(|settings| settings.policy = Policy::Stop);
    let lane = rig.claim(0);
    count(&lane, 0..500);
    let kept = rig.published().totals[0].events;
    rig.set(|settings| settings.policy = Policy::Wrap);
    lane.flush();
    count(&lane, 500..510);
    let trace = rig.drain();
    assert_eq!(trace.gaps(), [(kept, 500 - kept, "stopped")]);
    assert_eq!(trace.counted().last(), Some(&509));
}

#[test]
fn a_fault_freezes_every_lane_by_its_next_chunk() {
    let mut rig = Rig::new(2, 4, SMALL_CHUNK);
    rig.set(|settings| settings.freeze_on_fault = true);
    let (failing, busy) = (rig.claim(0), rig.claim(1));
    count(&busy, 0..1000);
    error!(&failing, "broken");
    count(&busy, 1000..9000);
    drop((failing, busy));
    let trace = rig.drain();
    assert_eq!(trace.named("broken").count(), 1);
    assert!((999..1050).contains(trace.counted().last().unwrap()));
    assert_eq!(trace.totals[1].emitted, 9000);
    assert!(trace.trace.captures()[0].recordings().all(|recording| recording.counts.frozen));
}

#[test]
fn an_old_fault_does_not_freeze_the_ring_again() {
    let mut rig = Rig::new(2, 4, SMALL_CHUNK);
    rig.set(|settings| settings.freeze_on_fault = true);
    error!(&rig.claim(0), "broken");
    count(&rig.claim(1), 0..200);
    // Other changes keep it frozen.
    rig.set(|settings| settings.policy = Policy::Stop);
    rig.set(|settings| settings.policy = Policy::Wrap);
    count(&rig.claim(1), 200..300);
    assert!(rig.published().counted().len() < 100);
    // No lane runs while it is off.
    for freeze in [false, true] {
        rig.set(|settings| settings.freeze_on_fault = freeze);
    }
    count(&rig.claim(1), 300..1000);
    let trace = rig.drain();
    assert_eq!(trace.counted().last(), Some(&999));
    assert!(trace.trace.captures()[0].recordings().all(|recording| !recording.counts.frozen));
}

#[test]
fn a_trap_is_recorded_in_a_lane_that_is_full_frozen_or_masked() {
    let changes: [fn(&mut Settings); 3] = [
        |settings| settings.policy = Policy::Stop,
        |settings| settings.freeze_on_fault = true,
        |settings| settings.classes = "rdma".parse().unwrap(),
    ];
    for (change, events) in changes.into_iter().flat_map(|it| (0..150).map(move |n| (it, n))) {
        let mut rig = Rig::with_chunks(3);
        rig.set(change);
        let lane = rig.claim(0);
        error!(&lane, "earlier");
        count(&lane, 1..events);
        drop(lane);
        // SAFETY: formatted, and never freed.
        record_trap(unsafe { Ring::attach(rig.memory.start) }, 0, 5, 0x10, 0x18, 0);
        let trace = rig.drain();
        assert_eq!(trace.names().last(), Some(&"trap"), "after {events} events");
        assert!(trace.gaps().iter().all(|gap| gap.2 == "stopped"));
    }
}

#[test]
fn a_fault_that_finds_no_lane_is_counted_and_freezes_the_ring() {
    for (lanes, laneless) in [(1, 1), (2, 0)] {
        let mut rig = Rig::new(lanes, 4, 256);
        rig.set(|settings| settings.freeze_on_fault = true);
        let _held = rig.claim(0);
        // SAFETY: formatted, and never freed.
        record_trap(unsafe { Ring::attach(rig.memory.start) }, 0, 5, 0x10, 0x18, 0);
        let trace = rig.drain();
        let counts = &trace.trace.captures()[0].recordings().next().unwrap().counts;
        assert_eq!(
            (counts.laneless_faults, counts.frozen, trace.named("trap").count() as u64),
            (laneless, true, 1 - laneless)
        );
    }
}

#[test]
fn a_lane_publishes_when_it_waits_polls_faults_exits_or_is_told_to() {
    let published_after = |action: fn(&crate::rig::CoherentLane), eager: bool| {
        let mut rig = Rig::with_chunks(4);
        rig.set(|settings| settings.eager = eager);
        let lane = rig.claim(0);
        count(&lane, 0..3);
        action(&lane);
        rig.published().counted().len()
    };
    assert_eq!(published_after(|_| {}, false), 0);
    assert_eq!(published_after(|_| {}, true), 3);
    assert_eq!(published_after(|lane| lane.flush(), false), 3);
    assert_eq!(published_after(|lane| wait_begin!(lane, 0, 0, 0), false), 3);
    assert_eq!(published_after(|lane| poll_begin!(lane, 0), false), 3);
    assert_eq!(published_after(|lane| error!(lane, "bad"), false), 3);
    assert_eq!(published_after(|lane| kernel_exit!(lane, Exit::Return), false), 3);
}

#[test]
fn claims_probe_then_fail_and_are_counted() {
    let mut rig = Rig::new(3, 2, 256);
    let lanes = [7, 7, 2, 9].map(|thread| rig.claim(thread));
    assert_eq!(lanes.each_ref().map(|lane| lane.is_armed()), [true, true, true, false]);
    for lane in &lanes {
        let _span = span!(lane, "held");
    }
    kernel_exit!(&lanes[1], Exit::Finish);
    event!(&lanes[1], "after_exit");
    event!(&rig.claim(300), "next_holder");
    drop(lanes);

    let trace = rig.drain();
    let threads = |name| {
        BTreeSet::from_iter(
            trace.named(name).map(|event| (number(&event["lane"]), number(&event["thread"]))),
        )
    };
    assert_eq!(threads("held"), [(0, 7), (1, 7), (2, 2)].into());
    assert_eq!(threads("next_holder"), [(1, 300)].into());
    assert_eq!(threads("after_exit"), [].into());
    assert_eq!(trace.trace.captures()[0].recordings().next().unwrap().counts.failed_claims, 1);
}

#[test]
fn a_ring_may_have_more_than_256_lanes() {
    let mut rig = Rig::new(300, 2, 256);
    (0..300).for_each(|thread| count(&rig.claim(thread), 0..2));
    let trace = rig.drain();
    assert_eq!(trace.counted().len(), 600);
    assert!(trace.events().all(|event| event["lane"] == event["thread"]));
}

#[test]
fn memory_that_is_no_ring_leaves_the_kernel_untraced() {
    let mut later = Rig::with_chunks(2);
    later.memory.write(8, &3_u32.to_le_bytes()).unwrap();
    for address in [
        std::ptr::null_mut(),
        Memory::new(1024).start,
        Rig::with_chunks(2).memory.start.wrapping_add(8),
        later.memory.start,
    ] {
        // SAFETY: each is null or readable, and is refused before anything is written.
        let lane = unsafe { Ring::<Coherent>::__attach(address, 0) }.claim(0);
        count(&lane, 0..1);
        assert!(!lane.is_armed());
    }
    let error = later.recorder.session.poll(&mut later.memory).unwrap_err().to_string();
    assert!(error.contains("version 3") && error.contains("2"), "{error}");
}

#[test]
fn a_masked_site_evaluates_nothing_and_its_fault_still_counts() {
    let mut rig = Rig::with_chunks(4);
    rig.set(|settings| settings.classes = "-user2,-fault".parse().unwrap());
    let (lane, mut evaluated) = (rig.claim(0), 0);
    event!(&lane, category: 2, "chatty", n: () = evaluated += 1);
    event!(&lane, category: 1, "quiet", n: () = evaluated += 10);
    error!(&lane, "bad");
    let trace = rig.drain();
    assert_eq!((trace.names(), evaluated, trace.totals[0].faults), (vec!["quiet"], 10, 1));
}

#[test]
fn a_lane_with_everything_masked_still_follows_the_host() {
    let mut rig = Rig::with_chunks(4);
    rig.set(|settings| settings.classes = "log".parse().unwrap());
    let lane = rig.claim(0);
    (0..1000).for_each(|_| wait_begin!(&lane, 0, 0, 0));
    rig.set(|settings| settings.classes = Classes::TRACE);
    event!(&lane, "too_soon");
    wait_begin!(&lane, 0, 0, 0);
    count(&lane, 0..2);
    rig.set(|settings| settings.classes = Classes::CRIT);
    drop(lane);
    count(&rig.claim(0), 2..4);

    let trace = rig.drain();
    assert_eq!(trace.names(), ["count", "count"]);
    let changes: Vec<_> =
        trace.changes.iter().map(|(seq, settings)| (*seq, settings.classes)).collect();
    assert_eq!(changes, [(0, Classes::TRACE), (2, Classes::CRIT)]);
    assert!(trace.totals[0].ring_bytes < 256, "masked waits must not fill the ring with anchors");
}

#[test]
fn a_span_ends_as_it_began_whatever_the_mask_does() {
    let mut rig = Rig::with_chunks(4);
    let lane = rig.claim(0);
    let recorded = span!(&lane, "recorded");
    rig.set(|settings| settings.classes = Classes::CRIT);
    lane.flush();
    let masked = span!(&lane, "masked");
    drop(recorded);
    rig.set(|settings| settings.classes = Classes::TRACE);
    lane.flush();
    drop(masked);
    let trace = rig.drain();
    assert_eq!(trace.names(), ["recorded", "recorded"]);
    assert!(trace.items[1]["duration_ns"].is_u64());
}

#[test]
fn spans_that_overlap_lose_a_begin_or_stay_open_are_marked() {
    let mut rig = Rig::with_chunks(3);
    let lane = rig.claim(5);
    let lost = span!(&lane, "lost");
    (0..500).for_each(|_| event!(&lane, "filler"));
    let (first, second) = (span!(&lane, "first"), span!(&lane, "second"));
    drop(span!(&lane, "whole"));
    drop((first, second, lost));
    let _closed = span!(&lane, "closed");
    kernel_exit!(&lane, Exit::Reschedule);
    let next = rig.claim(6);
    kernel_enter!(&next, "again", 0, 1);
    let _open = span!(&next, "open");

    let trace = rig.drain();
    let marks = |name| {
        let end = trace.named(name).last().unwrap();
        json!([end["duration_ns"].is_u64(), end["overlaps"], end["unmatched"], end["closes"]])
    };
    assert_eq!(marks("whole"), json!([true, null, null, null]));
    assert_eq!(marks("first"), json!([true, true, null, null]));
    assert_eq!(marks("second"), json!([true, null, null, null]));
    assert_eq!(marks("lost"), json!([false, null, true, null]));
    assert_eq!(marks("exit")[3], json!(["closed"]));
    let open =
        trace.totals[0].open.iter().map(|&site| &trace.trace.sources()[0].site(site).unwrap().name);
    assert_eq!(Vec::from_iter(open), ["again", "open"]);
    assert!(!trace.totals[0].emitted_is_exact);
}

#[test]
fn requests_in_flight_from_one_site_get_their_own_durations() {
    let (mut rig, mut rng) = (Rig::with_chunks(400), fastrand::Rng::with_seed(1));
    let (lane, mut in_flight, mut lengths) = (rig.claim(0), Vec::new(), Vec::new());
    for _ in 0..1000 {
        clocks::pass(10_000 * rng.u64(1..10));
        if in_flight.len() < rng.usize(1..200) {
            in_flight.push((span!(&lane, "request"), clocks::now_ns()));
        } else {
            let (span, began) = in_flight.swap_remove(rng.usize(..in_flight.len()));
            drop(span);
            lengths.push(clocks::now_ns() - began);
        }
    }
    let trace = rig.drain();
    let durations = Vec::from_iter(trace.events().filter_map(|end| end["duration_ns"].as_u64()));
    assert!(durations.len() == lengths.len() && lengths.len() > 300);
    for (duration, length) in durations.into_iter().zip(lengths) {
        assert!(duration.abs_diff(length) < 1000, "{duration} ns, not {length} ns");
    }
}

#[test]
fn an_end_whose_begin_was_lost_pairs_with_no_other_begin() {
    for polls_at in [None, Some(5)] {
        let mut rig = Rig::with_chunks(3);
        let lane = rig.claim(0);
        let mut in_flight = std::collections::VecDeque::new();
        for request in 0..1000 {
            clocks::pass(10_000);
            in_flight.push_back(span!(&lane, "request"));
            if in_flight.len() > 3 {
                in_flight.pop_front();
            }
            if polls_at == Some(request) {
                lane.flush();
                rig.poll();
            }
        }
        let trace = rig.drain();
        let durations =
            Vec::from_iter(trace.events().filter_map(|end| end["duration_ns"].as_u64()));
        assert!(durations.len() > 10 && trace.gaps().len() == 1);
        assert!(durations.iter().all(|duration| duration.abs_diff(30_000) < 1000), "{durations:?}");
    }
}

#[test]
fn an_entry_or_exit_that_is_too_large_still_changes_the_kernel() {
    let (mut rig, data) = (Rig::with_chunks(4), &[0; 1000][..]);
    let lane = rig.claim(0);
    event!(&lane, "outside");
    kernel_enter!(&lane, "kernel", 0, 1, #[max(1000)] data: &[u8]);
    event!(&lane, "inside");
    kernel_exit!(&lane, Exit::Finish, #[max(1000)] data: &[u8]);
    event!(&rig.claim(0), "outside");
    let (mut trace, mut in_kernel) = (crate::rig::open(&rig.capture()).unwrap(), Vec::new());
    while let Some(item) = trace.next_item().unwrap() {
        if let dpa_trace::decode::Item::Event(event) = item {
            in_kernel.push(event.kernel().is_some());
        }
    }
    assert_eq!(in_kernel, [false, true, false]);
}

#[test]
fn a_chunk_read_alone_knows_its_thread_kernel_and_depth() {
    let mut rig = Rig::with_chunks(2);
    let lane = rig.claim(42);
    kernel_enter!(&lane, "long_gone", 0, 1);
    let _spans = (span!(&lane, "outer"), span!(&lane, "inner"));
    (0..1000).for_each(|_| event!(&lane, "filler"));
    let mut trace = crate::rig::open(&rig.capture()).unwrap();
    trace.next_item().unwrap();
    let Some(dpa_trace::decode::Item::Event(event)) = trace.next_item().unwrap() else {
        panic!("no event follows the gap")
    };
    assert_eq!(
        (event.thread(), &*event.kernel().unwrap().name, event.depth()),
        (42, "long_gone", 2)
    );
}

#[test]
fn a_kernel_ends_with_its_lease() {
    let mut rig = Rig::with_chunks(16);
    for (thread, exit) in [(0, true), (0, false), (1, true)] {
        for _ in 0..2 {
            let lane = rig.claim(0);
            kernel_enter!(&lane, "kernel", 0, 1);
            event!(&lane, "inside");
            if exit {
                kernel_exit!(&lane, Exit::Finish);
            }
        }
        let lane = rig.claim(thread);
        (0..100).for_each(|_| event!(&lane, "outside"));
    }
    let (mut trace, mut seen) = (crate::rig::open(&rig.capture()).unwrap(), BTreeSet::new());
    while let Some(dpa_trace::decode::Item::Event(event)) = trace.next_item().unwrap() {
        seen.insert((event.site().name.clone(), event.kernel().is_some()));
    }
    let wanted = [("inside", true), ("kernel", true), ("exit", true), ("outside", false)];
    assert_eq!(seen, wanted.map(|(name, inside)| (name.to_owned(), inside)).into());
    assert_eq!(trace.totals()[0].events, 316);
}

dpa_runtime::static_ring! {
    fn static_ring;
    lanes: 2, chunks: 4, chunk_size: 256,
    timer_hz: 1_000_000, cycle_hz: 1_800_000_000,
}

#[test]
fn a_static_ring_is_found_by_its_symbol_and_checked_by_its_site_table() {
    unsafe extern "C" {
        static mut dpa_trace_ring: u8;
    }
    let mut memory = Memory::at(&raw mut dpa_trace_ring, Rig::new(2, 4, 256).layout.size());
    assert_eq!(dpa_trace::device::Boot::read(&mut memory).unwrap(), None);
    event!(&static_ring().claim(1), "from_the_image");
    let trace = decode(&Recorder::new().finish(&mut memory)).unwrap();
    assert_eq!((trace.names(), &trace.items[0]["lane"]), (vec!["from_the_image"], &json!(1)));
    assert_eq!(trace.trace.sources()[0].source.boot.image_hash, None);

    let checksum =
        dpa_wire::ring::STARTUP + std::mem::offset_of!(dpa_wire::ring::Startup, table_checksum);
    memory.write(checksum, &[1; 8]).unwrap();
    let error = decode(&Recorder::new().finish(&mut memory)).err().unwrap();
    assert_eq!(error.kind(), dpa_trace::ErrorKind::Image);
    assert!(error.details()[0].contains("checksum 0101010101010101"), "{error:?}");
}
