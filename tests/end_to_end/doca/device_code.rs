//! What the device's flags do, however the code is built and whatever its stack looks like.

use std::fs;

use serde_json::{Value, json};
use xtask::build::Device;
use xtask::c::Compiler;

use super::{DEVICES, Program, app, brief, has_no_finding, of_kind, tally, trace};
use crate::sandbox::{Outcome, Sandbox, line_of};

/// dpacc's options for `-O0` and `-O2`, with and without LTO.
const BUILDS: [&str; 4] = [
    "--devicecc-options=-O0",
    "--devicecc-options=-O0 -flto",
    "--devicecc-options=-O2",
    "--devicecc-options=-O2 -flto",
];
const BY_THREAD_ID: &str = "-DDPA_TRACE_BY_THREAD_ID -flto";

fn of_thread(items: &[Value], thread: u64) -> impl Iterator<Item = &Value> {
    items.iter().filter(move |item| item["thread"] == thread)
}

/// Checks every event of `tests/doca/launch`, and its place.
#[track_caller]
fn check_launch(program: &Program) {
    let sandbox = program.build();
    let items = trace(&sandbox, "");
    let at = |brief: &str, function: &str, file: &str, text: &str| {
        let path = format!("launch/{file}");
        json!([brief, function, path, line_of(&format!("tests/doca/{path}"), text)])
    };
    let round = [
        at("fence", "add_up", "kernel.c", "writeback"),
        at("signal", "meet", "helper.c", "update_add"),
        at("wait_begin", "meet", "helper.c", "wait_gt"),
        at("wait_end", "meet", "helper.c", "wait_gt"),
    ];
    for thread in 0..16 {
        let mut expected = vec![at("kernel_enter add_up", "add_up", "kernel.c", "add_up")];
        expected.extend(round.iter().cycle().take(12).cloned());
        let line = format!("log add_up: thread {thread} of 16 has 408");
        expected.push(at(&line, "add_up", "kernel.c", "LOG_INFO"));
        expected.push(at("kernel_exit return", "add_up", "kernel.c", "add_up"));
        let place =
            |item: &Value| json!([brief(item), item["function"], item["file"], item["line"]]);
        let found = Vec::from_iter(of_thread(&items, thread).map(place));
        assert_eq!(found, expected, "{:?} {}", program.device, program.options);
    }
    assert_eq!(items.len(), 16 * 15);
    has_no_finding(&sandbox, "app.dpt");
}

#[test]
#[ignore = "needs QEMU, clang and pkg-config: run `cargo xtask test`"]
fn every_optimisation_gives_the_same_events_across_two_files() {
    for device in DEVICES {
        for options in BUILDS {
            check_launch(&Program::new("launch", device).with(options));
        }
    }
}

#[test]
#[ignore = "needs QEMU, clang and pkg-config: run `cargo xtask test`"]
fn so_do_gcc_and_the_switches_for_a_card() {
    for options in [BUILDS[0], BUILDS[3]] {
        let program = Program::new("launch", Device::Native).with(options);
        check_launch(&Program { compiler: Compiler::Gcc, ..program });
    }
    for options in [BY_THREAD_ID, "-DDPA_TRACE_NO_TABLE_CHECKSUM", "-DDPA_TRACE_FAST -flto"] {
        check_launch(&Program::new("launch", Device::Qemu).with(options));
    }
}

#[test]
#[ignore = "needs QEMU, clang and pkg-config: run `cargo xtask test`"]
fn a_thread_keeps_its_lane_in_frames_of_every_shape() {
    let builds = [
        (Device::Native, BUILDS[3], 256),
        (Device::Qemu, BUILDS[0], 20),
        (Device::Qemu, BUILDS[3], 20),
        (Device::Qemu, BY_THREAD_ID, 20),
    ];
    for (device, options, threads) in builds {
        let sandbox = Program::scenario("stacks.c", device).with(options).build();
        let items = trace(&sandbox, &format!("{threads} 0"));
        assert_eq!(
            tally(items.iter().map(brief)),
            json!({"kernel_enter scenario": threads, "kernel_exit return": threads, "signal": threads,
                   "wait_begin": threads, "wait_end": threads, "event note": 200 * threads})
        );
        assert!(of_kind(&items, "event").all(|note| note["fields"]["rank"] == note["thread"]));
        assert_eq!(sandbox.info("app.dpt")["failed_claims"], 0);
    }
}

#[test]
#[ignore = "needs QEMU, clang and pkg-config: run `cargo xtask test`"]
fn explicit_macros_mix_with_those_that_have_no_lane() {
    let expected = [
        "kernel_enter scenario",
        "span_begin with_lane",
        "signal",
        "span_end",
        "span_begin without_lane",
        "event event",
        "counter",
        "flow_begin",
        "flow_end",
        "log own line",
        "log evaluated 1 time",
        "log still 1",
        "signal",
        "fence",
        "fence",
        "span_end",
        "kernel_exit return",
    ];
    for device in DEVICES {
        let sandbox = Program::scenario("mixed.c", device).build();
        let output = Outcome::of(&mut app(&sandbox, "1 0")).exits(0).stdout;
        assert!(output.contains("evaluated 1 time\n") && !output.contains("own line"), "{output}");
        let items = sandbox.decode("app.dpt");
        assert_eq!(Vec::from_iter(items.iter().map(brief)), expected);
        assert_eq!(items[12]["fields"]["value"], 2, "an argument is evaluated once");
        let levels = of_kind(&items, "log").map(|line| &line["fields"]["level"]);
        assert_eq!(Vec::from_iter(levels), ["info", "warn", "error"]);
    }
}

#[test]
#[ignore = "needs clang and pkg-config: run `cargo xtask test`"]
fn switches_add_spans_and_leave_out_fences_and_the_sdks_log() {
    let options =
        "-DWITH_FUNCTIONS -DDPA_TRACE_NO_SDK_LOG -DDPA_TRACE_NO_FENCES -DDPA_TRACE_NO_RANK";
    let sandbox = Program::scenario("mixed.c", Device::Native).with(options).build();
    assert_eq!(Outcome::of(&mut app(&sandbox, "1 0")).exits(0).stdout, "launched\n");
    let counts = tally(sandbox.decode("app.dpt").iter().map(brief));
    assert_eq!(
        json!([counts["log still 1"], counts["fence"], counts["span_begin with_lane"]]),
        json!([1, null, 2]),
        "{counts}"
    );

    let program = Program::scenario("mixed.c", Device::Native).with("-DDPA_TRACE_CRIT_ONLY");
    let items = trace(&program.build(), "1 0");
    assert_eq!(
        tally(items.iter().map(brief)),
        json!({"kernel_enter scenario": 1, "signal": 2, "kernel_exit return": 1})
    );
}

#[test]
#[ignore = "needs QEMU, clang and pkg-config: run `cargo xtask test`"]
fn a_missing_flag_is_named_by_the_build_or_the_first_run() {
    let whole = Program::scenario("trouble.c", Device::Qemu);
    let without = |flag: &str| {
        let tracing = whole.tracing.iter().map(|word| word.replace(flag, "")).collect();
        Program { tracing, ..whole.clone() }
    };
    let runs_untraced = |program: Program, cause: &str| {
        let sandbox = program.build();
        let run = Outcome::of(&mut app(&sandbox, "2 0")).exits(0);
        let run = run.says("dpa-trace: running untraced: ").says(cause);
        assert_eq!((run.stderr.lines().count(), run.stdout.matches("ended").count()), (1, 2));
        assert!(!sandbox.path("app.dpt").exists());
    };
    for flag in ["-finstrument-functions-after-inlining", "-fno-omit-frame-pointer"] {
        runs_untraced(without(&format!(",{flag}")), flag);
    }
    runs_untraced(Program { tracing: vec![], ..whole.clone() }, "dpacc_flags");
    runs_untraced(whole.clone().with("-DDPA_TRACE_OFF"), "DPA_TRACE_OFF");

    let [source, options] =
        [0, 1].map(|at| Program { tracing: vec![whole.tracing[at].clone()], ..whole.clone() });
    source.compile(&Sandbox::new()).exits(1).says("-include dpa_trace_auto.h");
    options.compile(&Sandbox::new()).exits(1).says("__cyg_profile_func_enter");

    let sandbox = Program { has_shim: false, ..whole }.build();
    let output = Outcome::of(&mut app(&sandbox, "2 0")).exits(0).stdout;
    assert_eq!(output.matches("link the host program with dpa-trace-doca").count(), 1, "{output}");
}

#[test]
#[ignore = "needs clang and pkg-config: run `cargo xtask test`"]
fn the_compiler_checks_a_log_lines_format() {
    for (line, options) in [
        ("DPA_LOG", ""),
        ("DOCA_DPA_DEV_LOG_INFO", ""),
        ("DOCA_DPA_DEV_LOG_INFO", "-DDPA_TRACE_NO_SDK_LOG"),
    ] {
        let sandbox = Sandbox::new();
        let source = format!(
            "#include <doca_dpa_dev.h>\n#include <dpa_trace.h>
            __dpa_global__ void scenario(uint64_t number) {{ {line}(\"%s\", number); }}\n"
        );
        fs::write(sandbox.path("k.c"), source).unwrap();
        let program = Program::scenario(sandbox.path("k.c").to_str().unwrap(), Device::Native);
        Program { warnings: "-Wall,-Werror".to_owned(), ..program.with(options) }
            .compile(&sandbox)
            .exits(1)
            .says("-Wformat");
    }
}

#[test]
#[ignore = "needs clang and pkg-config: run `cargo xtask test`"]
fn code_that_builds_under_strict_warnings_still_does_and_loses_no_fence() {
    let warnings =
        "-std=c99,-pedantic,-Wall,-Wextra,-Wformat=2,-Wdeclaration-after-statement,-Werror";
    let program = Program::scenario("awkward.c", Device::Native);
    let sandbox = Program { warnings: warnings.to_owned(), ..program }.build();
    let output = Outcome::of(&mut app(&sandbox, "1 9")).exits(0).stdout;
    assert!(output.contains(" 1234567891234567 9\n"), "{output}");
    let briefs = Vec::from_iter(sandbox.decode("app.dpt").iter().map(brief));
    assert_eq!(
        briefs[1..7],
        [
            "signal",
            "fence",
            "fence",
            "log short 2",
            "log 123456789123456 9",
            "log ………………………………………… …"
        ]
    );
}

#[test]
#[ignore = "needs clang and pkg-config: run `cargo xtask test`"]
fn a_post_that_the_program_announces_is_counted_once() {
    let sandbox = Sandbox::new();
    let kernel = fs::read_to_string(xtask::root().join("tests/doca/ranks/kernel.c")).unwrap();
    let announced = "DPA_TRACE_POST(peer->rdma, 0, DPA_OPCODE_WRITE, 8, 2);
        __dpa_thread_memory_writeback();
        doca_dpa_dev_rdma_post_write(";
    let kernel = kernel.replace("doca_dpa_dev_rdma_post_write(", announced);
    fs::write(sandbox.path("k.c"), format!("#include <dpa_trace_doca.h>\n{kernel}")).unwrap();
    let program = Program::new("ranks", Device::Native).with("-Iranks");
    Program { device_sources: vec![sandbox.path("k.c")], ..program }.build_in(&sandbox);
    let items = trace(&sandbox, "");
    let ordinals = of_kind(&items, "rdma_post").map(|post| &post["fields"]["ordinal"]);
    assert_eq!(Vec::from_iter(ordinals), [0, 1]);
}
