//! `cargo xtask demo`, `build` and `trace`, and `dpa-trace` as cargo's runner.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use rustix::process::{Pid, Signal, kill_process};
use xtask::build::{BOARD_FLAGS, Device, Kernel, Profile};

use crate::own_crate::OwnCrate;
use crate::sandbox::{DPA_TRACE, Outcome, Sandbox, wait_until};

on_both_devices!(trace_prints_the_events_ends_with_the_analyses_and_logs_each_stage);

static XTASK: LazyLock<PathBuf> = LazyLock::new(|| Profile::Test.program("xtask").unwrap());

/// An xtask under this command takes the tests' build of `dpa-trace`, and an outside crate shares its
/// dependencies with the repository's kernels.
fn sharing_builds(sandbox: &Sandbox, mut command: Command) -> Command {
    sandbox
        .enclose(&mut command)
        .env(Profile::VARIABLE, "1")
        .env("CARGO_TARGET_DIR", xtask::target_dir());
    command
}

fn xtask(sandbox: &Sandbox, words: &str, own: Option<&OwnCrate>) -> Command {
    let mut command = sharing_builds(sandbox, Command::new(&*XTASK));
    command.args(words.split_whitespace());
    command.args(own.map(|_| "--manifest-path=my crate/Cargo.toml"));
    command
}

/// What follows `label` on its line of stderr.
fn told<'a>(outcome: &'a Outcome, label: &str) -> &'a str {
    outcome.stderr.lines().find_map(|line| line.split_once(label)).unwrap().1.trim()
}

#[test]
fn demo_decodes_all_to_all_finds_a_bug_and_points_to_rv64() {
    let outcome =
        Outcome::of(&mut xtask(&Sandbox::new(), "demo", None)).exits(0).says("--device qemu");
    assert!(
        outcome.stdout.contains("result sum=1001") && outcome.stdout.contains("sum=0 expected=2")
    );
    assert!(
        outcome.stdout.contains("missed-wait on lane 0 at tests/kernels/src/bin/skipped_wait.rs:")
    );
}

#[test]
fn build_prints_the_images_path_last() {
    let sandbox = Sandbox::new();
    let built = Outcome::of(&mut xtask(&sandbox, "build ping_pong", None)).exits(0);
    sandbox.run_on(built.stdout.lines().last().unwrap(), "run IMAGE").exits(0);
    Outcome::of(&mut xtask(&sandbox, "build pong", None))
        .exits(1)
        .says("no bin target named `pong`");
}

fn trace_prints_the_events_ends_with_the_analyses_and_logs_each_stage(device: Device) {
    let sandbox = Sandbox::new();
    let words = format!(
        "trace reflector --lanes 1 --arg 1 --device {}",
        format!("{device:?}").to_lowercase()
    );
    Outcome::of(&mut xtask(&sandbox, &format!("{words} --mode CRIT"), None)).exits(0);
    let outcome = Outcome::of(&mut xtask(&sandbox, &words, None)).exits(0);
    let outcome = outcome
        .says("Critical path of")
        .says("== check\nno finding\n")
        .says("the modes differ, CRIT and then TRACE");
    let artifacts = Path::new(told(&outcome, "logs, image and capture:"));
    assert!(artifacts.ends_with("artifacts") && artifacts.join("07_diff.log").exists());
    assert_eq!(outcome.stderr.lines().nth(2), Some("== report"), "{}", outcome.stderr);
    assert_eq!(outcome.stdout, fs::read_to_string(artifacts.join("trace.txt")).unwrap());
    assert!(outcome.stdout.contains("< collect how=return"));

    let run_id = artifacts.parent().unwrap().file_name().unwrap().to_str().unwrap();
    for (number, stage) in (1..).zip(["build", "run", "capture", "decode", "report", "check"]) {
        let log = fs::read_to_string(artifacts.join(format!("{number:02}_{stage}.log"))).unwrap();
        for part in [
            "time: 20",
            &format!("\nrun id: {run_id}\nstep: {stage}\ncommand: "),
            "\nstdout:\n",
            "\nstderr:\n",
            "\nexit code: 0\n",
        ] {
            assert!(log.contains(part), "the log of {stage} lacks {part:?}");
        }
    }
}

#[test]
fn a_failed_stage_names_its_log_and_can_be_run_again_alone() {
    let sandbox = Sandbox::new();
    let own = OwnCrate::new(&sandbox, "staged", Device::Native);
    own.write("event!(&lane, \"oops\", n = 1);");
    let failed = Outcome::of(&mut xtask(&sandbox, "trace staged --lanes 1", Some(&own)))
        .exits(1)
        .says("a field needs a type");
    let log = Path::new(told(&failed, "  log "));
    assert!(
        log.ends_with("01_build.log")
            && fs::read_to_string(log).unwrap().contains("exit code: 101")
    );

    own.write("assert!(thread.rank() > 0, \"mended, but wrong\");");
    let again = |stage: &str| {
        let words = told(&failed, "again  cargo xtask")
            .replace("--stage build", &format!("--stage {stage}"));
        let mut shell = sharing_builds(&sandbox, Command::new("sh"));
        Outcome::of(shell.args(["-c", &format!("\"$0\" {words}")]).arg(&*XTASK))
    };
    again("build").exits(0);
    assert!(!log.with_file_name("02_run.log").exists());
    again("run").exits(1).says("the kernel failed").says("02_run.log");
    assert!(again("decode").exits(0).stdout.contains("mended, but wrong"));
}

#[test]
fn trace_prints_json_lines_and_ctrl_c_ends_its_printing() {
    let sandbox = Sandbox::new();
    Outcome::of(&mut xtask(&sandbox, "trace flood -- --format jsonl", None))
        .exits(1)
        .says("give --format before the `--`");
    let mut trace = xtask(&sandbox, "trace flood --format jsonl", None);
    let mut trace = trace.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut stalled = BufReader::new(trace.stdout.take().unwrap()).lines();
    assert!(stalled.next().unwrap().unwrap().starts_with("{\"source\":0,"));
    kill_process(Pid::from_child(&trace), Signal::INT).unwrap();
    wait_until("it ends", || trace.try_wait().unwrap().is_some());
    assert_eq!(trace.wait().unwrap().signal(), Some(Signal::INT.as_raw()));
}

#[test]
fn watch_traces_again_on_save() {
    let sandbox = Sandbox::new();
    let own = OwnCrate::new(&sandbox, "watched", Device::Native);
    own.write("event!(&lane, \"first_try\");");
    let watch =
        sandbox.spawn("watch", &mut xtask(&sandbox, "trace watched --lanes 1 --watch", Some(&own)));
    let rounds = |rounds: usize| {
        wait_until("it watches", || {
            watch.stderr().matches("watching for changes").count() == rounds
        })
    };
    rounds(1);
    own.write("does not compile");
    rounds(2);
    own.write("event!(&lane, \"second_try\");");
    rounds(3);
    watch.signal(Signal::INT);
    let outcome = watch.wait().exits(0).says("the stage `build` failed");
    assert_eq!(
        ["first_try", "second_try"].map(|name| outcome.stdout.matches(name).count()),
        [1, 1]
    );
}

#[test]
#[ignore = "needs QEMU: run `cargo xtask test`"]
fn cargo_run_traces_through_the_runner() {
    let config = fs::read_to_string(xtask::root().join(".cargo/config.toml")).unwrap();
    assert!(config.contains(&format!("rustflags = {BOARD_FLAGS:?}")));

    // The build's own command, for the sake of the sysroot that it may name.
    let build = Kernel { name: "crash".to_owned(), device: Device::Qemu, ..Kernel::default() }
        .command(&BOARD_FLAGS)
        .unwrap();
    let (sandbox, mut run) = (Sandbox::new(), Command::new(build.get_program()));
    sandbox.enclose(&mut run).current_dir(xtask::root());
    let flags = build
        .get_envs()
        .find_map(|(name, value)| value.filter(|_| name == "RUSTFLAGS"))
        .unwrap()
        .to_str()
        .unwrap();
    let sysroot = flags.split(' ').filter(|flag| flag.starts_with("--sysroot"));
    run.envs(sysroot.map(|flag| ("CARGO_TARGET_RISCV64IMAC_UNKNOWN_NONE_ELF_RUSTFLAGS", flag)));
    assert!(config.contains("runner = \"cargo run --quiet --release --package dpa-trace -- run\""));
    let runner =
        format!("target.riscv64imac-unknown-none-elf.runner = '{} run'", DPA_TRACE.display());
    run.args(["--config", &runner]).args(
        "run --release --target riscv64imac-unknown-none-elf --package dpa-kernels --bin crash -- --lanes 2".split(' '),
    );
    assert!(Outcome::of(&mut run).exits(1).stdout.contains("1: crash::checksum (inlined)"));
}
