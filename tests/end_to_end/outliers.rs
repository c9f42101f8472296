//! Catching the rare slow packet: the settings that leave out units of work and sites, on real devices.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use xtask::build::Device;

use crate::attach::start;
use crate::sandbox::{Sandbox, image, line_of, wait_until};

on_both_devices!(
    every_slow_packet_is_whole_in_a_small_ring_that_nobody_reads,
    the_settings_change_while_the_kernel_runs,
    the_first_slow_packet_freezes_the_ring_and_is_no_fault,
);

/// One has an activation for each packet, in Rust, and the other a span, in C.
const KERNELS: [&str; 2] = ["packets", "packets_c"];

/// The entry of `report`'s timings for a packet.
fn packet_timing(sandbox: &Sandbox, file: &str) -> Value {
    let report = sandbox.run(&format!("report --json {file}")).exits(0).json();
    let mut timings = report["timings"].as_array().unwrap().iter();
    timings.find(|timing| timing["name"] == "on_packet").unwrap().clone()
}

fn names(items: &[Value]) -> BTreeSet<&str> {
    items.iter().filter_map(|item| item["name"].as_str()).collect()
}

fn every_slow_packet_is_whole_in_a_small_ring_that_nobody_reads(device: Device) {
    let packets: u64 = if device == Device::Native { 10_000_000 } else { 320_000 };
    for kernel in KERNELS {
        let sandbox = Sandbox::new();
        let flags =
            format!("--lanes 16 --ring-size 1M --keep-slower-than 400us --arg {}", packets / 16);
        let mut run =
            sandbox.command(&format!("run IMAGE --no-capture {flags}"), &image(kernel, device));
        let _run = sandbox.spawn("run", &mut run);
        // Listing a device reads none of its chunks.
        crate::attach::wait_for_state(&sandbox, "ended");
        sandbox
            .run("capture --device first -o run.dpt")
            .exits(0)
            .says("left out on purpose, as quick");

        // A thread that the host has preempted makes one more slow packet.
        let mut items = sandbox.decode("run.dpt");
        assert!(items.iter().all(|item| item["kind"] != "gap"), "{kernel}");
        items.sort_by_key(|item| item["lane"].as_u64());
        let is_tunnelled = |events: &&[Value]| events[1]["fields"]["proto"] == 47;
        let mut slow = Vec::new();
        for events in items.windows(6).filter(is_tunnelled) {
            let names = Vec::from_iter(events.iter().map(|event| event["name"].as_str().unwrap()));
            assert_eq!(names[..5], ["on_packet", "receive", "find_tunnel", "find_tunnel", "send"]);
            assert!(events[5]["duration_ns"].as_u64().unwrap() > 490_000, "{}", events[5]);
            slow.push(events[1]["fields"]["id"].as_u64().unwrap());
        }
        assert_eq!(slow, Vec::from_iter((7_777..packets).step_by(100_000)), "{kernel}");
        assert_eq!(packet_timing(&sandbox, "run.dpt")["count"], packets, "{kernel}");
    }
}

#[track_caller]
fn assert_percentiles_agree(by_histogram: &Value, by_events: &Value, extra_ns: f64) {
    assert_eq!(by_histogram["count"], by_events["count"]);
    let precision = by_histogram["precision"]["percent"].as_f64().unwrap();
    for key in ["p50_ns", "p999_ns"] {
        let [ours, full] = [by_histogram, by_events].map(|timing| timing[key].as_f64().unwrap());
        let error = full * precision / 100.0;
        assert!((-error..=error + extra_ns).contains(&(ours - full)), "{key}: {ours} and {full}");
    }
}

/// When QEMU counts instructions, two runs take the same times.
#[test]
#[ignore = "needs QEMU: run `cargo xtask test`"]
fn the_percentiles_are_those_of_a_full_trace() {
    // Timing a marked span makes it longer, by as many instructions as the manual says.
    for (kernel, extra_ns) in KERNELS.into_iter().zip([0.0, 100.0]) {
        let (sandbox, image) = (Sandbox::new(), image(kernel, Device::Qemu));
        let run = "run IMAGE -q --lanes 1 --arg 20000 --count-instructions";
        sandbox.run_on(&image, &format!("{run} -o full.dpt")).exits(0);
        sandbox.run_on(&image, &format!("{run} -o slow.dpt --keep-slower-than 400us")).exits(0);
        assert!(sandbox.info("slow.dpt")["events"].as_u64().unwrap() < 10);
        assert_percentiles_agree(
            &packet_timing(&sandbox, "slow.dpt"),
            &packet_timing(&sandbox, "full.dpt"),
            extra_ns,
        );
    }
}

fn the_settings_change_while_the_kernel_runs(device: Device) {
    for (kernel, source) in KERNELS.into_iter().zip(["src/bin/packets.rs", "c/packets_c.c"]) {
        let sandbox = Sandbox::new();
        let _run = start(&sandbox, kernel, device, "--ring-size 16K --keep-slower-than 10s");
        let control =
            |flags: &str| sandbox.run(&format!("control --device first {flags}")).exits(0).stdout;
        let comes_to_show = |flags: &str, is_right: &dyn Fn(BTreeSet<&str>) -> bool| {
            wait_until(flags, || {
                sandbox
                    .run(&format!(
                        "capture --device first --duration 20ms --force -o c.dpt {flags}"
                    ))
                    .exits(0);
                let items = sandbox.decode("c.dpt");
                is_right(names(&items[items.len().saturating_sub(40)..]))
            });
        };
        assert_eq!(control(""), "TRACE, wrap, keep slower than 10.000 s\n");
        comes_to_show("--keep-slower-than off", &|names| names.contains("receive"));
        assert_eq!(
            control(""),
            "TRACE, wrap, keep slower than 10.000 s\n",
            "a capture takes its change back"
        );

        let place =
            format!("{source}:{}", line_of(&format!("tests/kernels/{source}"), "\"receive\""));
        let said = control(&format!("--keep-slower-than off --sample 10 --mute {place}"));
        assert_eq!(
            said,
            format!("TRACE, wrap, sample 1 in 10, muted: receive at tests/kernels/{place}\n")
        );
        comes_to_show("", &|names| names.contains("send") && !names.contains("receive"));
        sandbox.run("decode c.dpt").exits(0).says("not sampled").says("muted: receive at");
        assert_eq!(control("--unmute rec* --sample off"), "TRACE, wrap\n");
        comes_to_show("", &|names| names.contains("receive"));
    }
}

fn the_first_slow_packet_freezes_the_ring_and_is_no_fault(device: Device) {
    let sandbox = Sandbox::new();
    let flags = "--lanes 2 --ring-size 64K --arg 20000 --freeze-slower-than 400us -q -o run.dpt";
    let run = sandbox.run_on(&image("packets", device), &format!("run IMAGE {flags}")).exits(0);
    let run =
        run.says("a slow unit froze the ring: on_packet at tests/kernels/src/bin/packets.rs:");
    assert!(!run.stderr.contains("--policy"), "{}", run.stderr);
    let items = sandbox.decode("run.dpt");
    assert!(
        items
            .iter()
            .any(|item| item["kind"] == "kernel_exit"
                && item["duration_ns"].as_u64() > Some(400_000))
    );
    assert!(items.iter().any(|item| item["cause"] == "stopped"));
    assert_eq!(sandbox.run("check --json run.dpt").exits(0).json()["findings"], json!([]));
}

#[test]
fn control_unfreezes_the_ring_even_with_the_same_limit() {
    let sandbox = Sandbox::new();
    let flags = "--ring-size 16K --freeze-slower-than 400us";
    let _run = start(&sandbox, "packets", Device::Native, flags);
    let frozen_by = || {
        let top = sandbox.run("top --device first --interval 100ms --json").exits(0).json();
        Some(top["loss"]["frozen_by"].clone()).filter(|unit| !unit.is_null())
    };
    wait_until("a packet freezes the ring", || frozen_by().is_some());
    let first = frozen_by();
    sandbox.run("control --device first --freeze-slower-than 400us").exits(0);
    wait_until("another does", || frozen_by().is_some_and(|unit| Some(unit) != first));
}

#[test]
fn a_setting_that_cannot_hold_is_refused_before_anything_runs() {
    let (sandbox, image) = (Sandbox::new(), image("packets", Device::Native));
    let refuses = |flags: &str, message: &str| {
        sandbox.run_on(&image, &format!("run IMAGE -o run.dpt {flags}")).exits(2).says(message);
        assert!(!sandbox.path("run.dpt").exists());
    };
    refuses("--mute recieve", "the image's names are: find_tunnel, receive, send");
    refuses("--unmute packets.rs:1", "that file records at the lines");
    refuses("--mute on_packet", "cannot be muted");
    refuses("--sample 0", "from 1 to 1000000000");
    refuses("--keep-slower-than 50", "with its unit");
    refuses("--freeze-slower-than 11s", "from 1ns to 10s");
    let old = xtask::root().join("tests/stored/v1/showcase.elf");
    sandbox.run_on(old.to_str().unwrap(), "run IMAGE --sample 2").exits(2).says("an older runtime");
}

#[test]
fn a_defmt_statement_and_a_traced_function_can_be_muted_alone() {
    for (kernel, kind) in [("logs", "log"), ("functions_c", "span_begin")] {
        let (sandbox, image) = (Sandbox::new(), image(kernel, Device::Native));
        let run = |flags: &str| {
            let items = sandbox
                .run_on(&image, &format!("run IMAGE --lanes 1 --format jsonl {flags}"))
                .items();
            let place =
                |item: &Value| format!("{}:{}", item["file"].as_str().unwrap(), item["line"]);
            assert!(items.iter().all(|item| item["unmatched"].is_null()));
            Vec::from_iter(items.iter().filter(|item| item["kind"] == kind).map(place))
        };
        let mut all = run("");
        let last = all.last().unwrap().clone();
        all.retain(|place| *place != last);
        assert!(!all.is_empty());
        assert_eq!(run(&format!("--mute {last}")), all, "{kernel}");
    }
}
