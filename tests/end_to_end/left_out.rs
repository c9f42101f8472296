//! What each command says of a capture from which units or sites were left out on purpose.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};
use xtask::build::Device;

use crate::sandbox::{Sandbox, image, line_of};

fn record(sandbox: &Sandbox, kernel: &str, device: Device, flags: &str) -> String {
    let words = format!("run IMAGE -q --force -o a.dpt {flags}");
    sandbox.run_on(&image(kernel, device), &words).exits(0).stderr
}

fn json_of(sandbox: &Sandbox, words: &str) -> Value {
    sandbox.run(&format!("{words} --json")).exits(0).json()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// A busy host may make any packet slow, but packet 7777 always is.
#[test]
fn report_counts_all_packets_and_shows_the_fields_of_the_slow_one() {
    let sandbox = Sandbox::new();
    for kernel in ["packets", "packets_c"] {
        record(&sandbox, kernel, Device::Native, "--lanes 1 --arg 8000 --keep-slower-than 400us");
        let report = json_of(&sandbox, "report a.dpt");
        let units = list(&report["timings"]).iter().find(|row| row["name"] == "on_packet").unwrap();
        assert_eq!(
            json!([
                units["count"],
                units["measured_by"],
                units["covers"],
                units["precision"]["percent"]
            ]),
            json!([8000, "histogram", "all", 3.2])
        );
        let [kept, quick] = [&units["recorded"], &report["left_out"]["quick"]].map(Value::as_u64);
        assert_eq!(kept.unwrap() + quick.unwrap(), 8000);
        let fields = json!({"id": 7777, "proto": 47, "len": 1500});
        assert!(
            list(&report["kept_units"]).iter().any(|unit| unit["events"][0]["fields"] == fields)
        );
        let text = sandbox.run("report a.dpt --top 100").exits(0).stdout;
        for part in ["receive id=7777 proto=47", "p99.9", "±3.2%", "only the recorded units"] {
            assert!(text.contains(part), "{part} is not in {text}");
        }
        assert!(!text.contains("Critical path of") && !text.contains("idle"), "{text}");
    }
    let diff = json_of(&sandbox, "diff a.dpt a.dpt --percentile 99.5 --threshold 1");
    assert_eq!(
        json!([diff["percentile"], diff["latencies"][0]["name"], diff["latencies"][0]["verdict"]]),
        json!([99.5, "on_packet", "within_noise"])
    );
    sandbox.run("diff a.dpt a.dpt --percentile 100").exits(2).says("below 100");
}

#[test]
fn every_output_of_an_empty_capture_says_what_was_left_out() {
    const PHRASE: &str = "500 units of work left out on purpose, as quick";
    let sandbox = Sandbox::new();
    let flags = "--lanes 1 --arg 500 --keep-slower-than 10s --mute send";
    let stderr = record(&sandbox, "packets", Device::Native, flags);
    assert!(stderr.contains("--keep-slower-than") && !stderr.contains("warning"), "{stderr}");
    let totals = json!({"units": 500, "not_sampled": 0, "quick": 500, "kept_though_quick": 0});
    for command in ["info", "report", "check"] {
        assert_eq!(json_of(&sandbox, &format!("{command} a.dpt"))["left_out"], totals);
    }
    assert_eq!(json_of(&sandbox, "diff a.dpt a.dpt")["left_out"]["after"], totals);
    for command in ["info", "report", "check", "doctor"] {
        assert!(sandbox.run(&format!("{command} a.dpt")).exits(0).stdout.contains(PHRASE));
    }
    sandbox.run("decode a.dpt --format jsonl").exits(0).says(PHRASE);

    let file = "tests/kernels/src/bin/packets.rs";
    let source = &sandbox.info("a.dpt")["sources"][0];
    assert_eq!(source["muted"], json!([format!("send at {file}:{}", line_of(file, "\"send\""))]));
    assert_eq!(source["selection"]["keep_slower_than_ns"], 10_000_000_000_u64);

    let chrome = sandbox.run("export a.dpt --format chrome -o -").exits(0).json();
    let instant = list(&chrome["traceEvents"]).iter().find(|event| event["name"] == "left_out");
    assert_eq!(instant.unwrap()["args"]["quick"], 500);
    for name in ["a.pfw", "a.pftrace", "a.parquet"] {
        sandbox.run(&format!("export a.dpt -o {name}")).exits(0).says(PHRASE);
        let bytes = fs::read(sandbox.path(name)).unwrap();
        assert!(String::from_utf8_lossy(&bytes).contains("not_sampled"), "{name}");
    }
    sandbox.run("redact a.dpt -o b.dpt").exits(0).says(PHRASE);
    assert_eq!(json_of(&sandbox, "report b.dpt")["timings"][0]["count"], 500);
}

#[test]
fn a_part_of_a_split_has_the_totals_of_the_whole() {
    let sandbox = Sandbox::new();
    record(&sandbox, "packets", Device::Native, "--lanes 2 --arg 500 --sample 10");
    let (whole, report) = (sandbox.info("a.dpt"), json_of(&sandbox, "report a.dpt"));
    let counts = [&whole["left_out"]["not_sampled"], &report["timings"][0]["count"]];
    assert_eq!(counts.iter().map(|count| count.as_u64().unwrap()).sum::<u64>(), 1000);
    assert_eq!(report["timings"][0]["covers"], "sampled");
    sandbox.run("split a.dpt --lanes 1").exits(0).says("left out on purpose, as not sampled");
    for parts in ["a.part-0001.dpt", "a.part-0000.dpt a.part-0001.dpt"] {
        assert_eq!(sandbox.info(parts)["left_out"], whole["left_out"]);
        assert_eq!(json_of(&sandbox, &format!("report {parts}"))["left_out"], whole["left_out"]);
    }
}

#[test]
fn a_ring_that_a_slow_unit_has_frozen_is_no_problem() {
    let sandbox = Sandbox::new();
    // No packet takes less than this, so the first one freezes the ring.
    record(&sandbox, "packets", Device::Native, "--lanes 1 --arg 50 --freeze-slower-than 10ns");
    let unit = &sandbox.info("a.dpt")["sources"][0]["frozen_by"];
    assert_eq!(json!([unit["name"], unit["lane"]]), json!(["on_packet", 0]));
    let doctor = sandbox.run("doctor a.dpt").exits(0).stdout;
    assert!(doctor.contains("a slow unit froze the ring") && !doctor.contains("--policy"));
    let check = json_of(&sandbox, "check a.dpt");
    assert_eq!(
        json!([check["inconclusive"], check["blind_spots"][0]["kind"]]),
        json!([[], "frozen"])
    );
}

/// Gives the kinds of the inconclusive results. A busy host makes real stragglers.
fn doubts_without_finding(sandbox: &Sandbox, what: &str) -> BTreeSet<String> {
    let check = sandbox.run("check a.dpt --json").json();
    let [findings, doubts] = ["findings", "inconclusive"].map(|key| {
        let kinds =
            list(&check[key]).iter().map(|found| found["kind"].as_str().unwrap().to_owned());
        BTreeSet::from_iter(kinds.filter(|kind| kind != "straggler"))
    });
    assert!(findings.is_empty(), "{what}: {check}");
    doubts
}

#[test]
fn no_selection_gives_a_correct_kernel_a_finding_or_a_new_doubt() {
    let sandbox = Sandbox::new();
    for (kernel, size) in [
        ("all_to_all", ""),
        ("all_to_all_c", ""),
        ("ping_pong", "--arg 5"),
        ("reflector", ""),
        ("pipeline", ""),
        ("packets", "--arg 100"),
        ("packets_c", "--arg 100"),
    ] {
        record(&sandbox, kernel, Device::Native, &format!("--lanes 4 {size}"));
        let usual = doubts_without_finding(&sandbox, kernel);
        let report = json_of(&sandbox, "report a.dpt");
        let sites = list(&report["sites"]).iter();
        let mutes = sites
            .filter(|site| site["kind"] != "kernel_enter" && site["kind"] != "kernel_exit")
            .map(|site| format!("--mute {}", site["name"].as_str().unwrap()));
        let samples = [2, 3, 10].map(|one_in| format!("--sample {one_in}"));
        let limits = ["1us", "50us", "10s"].map(|limit| format!("--keep-slower-than {limit}"));
        for flags in BTreeSet::from_iter(mutes.chain(samples).chain(limits)) {
            record(&sandbox, kernel, Device::Native, &format!("--lanes 4 {size} {flags}"));
            let what = format!("{kernel} {flags}");
            let mut doubts = doubts_without_finding(&sandbox, &what);
            // Whether the pipeline waits once for several signals depends on its timing.
            doubts.retain(|kind| kernel != "pipeline" || kind != "missed-wait");
            assert!(doubts.is_subset(&usual), "{what}: {doubts:?}");
        }
    }
}
