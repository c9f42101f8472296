//! The device's process and its ring go, however `run` ends.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use xtask::build::Device;

use crate::sandbox::{Sandbox, image, wait_until};

on_both_devices!(
    a_signal_ends_everything,
    so_does_a_duration,
    so_does_a_closed_pipe,
    a_device_that_is_killed_is_a_failure
);

fn is_gone(device: &Value) -> bool {
    // An orphan stays a zombie where nothing reaps it, but holds nothing then.
    let status = std::fs::read_to_string(format!("/proc/{}/status", device["process"]));
    status.map_or(true, |status| status.contains("zombie"))
        && std::fs::metadata(device["memory"].as_str().unwrap()).is_err()
}

fn a_signal_ends_everything(device: Device) {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
        let sandbox = Sandbox::new();
        let run = sandbox.spawn(
            "run",
            &mut sandbox.command("run IMAGE --lanes 2 -o t.dpt", &image("ticker", device)),
        );
        wait_until("events are printed live", || run.stdout().contains("tick n=3"));
        let listed = sandbox.devices().remove(0);
        assert!(!is_gone(&listed));
        run.signal(signal);
        let outcome = run.wait();

        let end = if signal == Signal::KILL {
            wait_until("the device is gone", || is_gone(&listed));
            sandbox.run("decode t.dpt").exits(0).says("lacks its end");
            // Its entry goes with the next look at the list.
            sandbox.run("capture --device first -o none.dpt").exits(5);
            "incomplete"
        } else {
            assert!(outcome.exits(0).stdout.contains("< ticker how=finish") && is_gone(&listed));
            "interrupted"
        };
        assert_eq!(
            (sandbox.devices(), &sandbox.info("t.dpt")["end_reason"]),
            (vec![], &json!(end))
        );
    }
}

fn so_does_a_duration(device: Device) {
    let sandbox = Sandbox::new();
    // This kernel does not heed the request to stop.
    sandbox
        .run_on(&image("faults", device), "run IMAGE --arg 9 --duration 50ms --quiet -o t.dpt")
        .exits(0);
    assert_eq!(
        (sandbox.devices(), &sandbox.info("t.dpt")["end_reason"]),
        (vec![], &json!("duration"))
    );
}

/// Starts `run`, and reads its stdout no further than the heading.
fn start_piped(command: &mut Command) -> (Child, impl BufRead + use<>) {
    let mut run = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdout = BufReader::new(run.stdout.take().unwrap());
    assert!((&mut stdout).lines().next().unwrap().unwrap().contains("time µs"));
    (run, stdout)
}

fn so_does_a_closed_pipe(device: Device) {
    let sandbox = Sandbox::new();
    let (run, stdout) = start_piped(&mut sandbox.command("run IMAGE", &image("ticker", device)));
    let listed = sandbox.devices().remove(0);
    drop(stdout);
    let output = run.wait_with_output().unwrap();
    assert_eq!(
        (output.status.code(), &*output.stderr, sandbox.devices()),
        (Some(0), &[][..], vec![])
    );
    assert!(is_gone(&listed));
}

#[test]
fn an_interrupt_does_not_wait_for_a_stalled_reader_and_says_what_is_left() {
    let sandbox = Sandbox::new();
    let mut run =
        sandbox.command("run IMAGE --lanes 1 --arg 50000", &image("flood", Device::Native));
    let (run, _stalled) = start_piped(run.args(["-o", "my run.dpt"]));
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();

    let output = run.wait_with_output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(0));
    assert!(said.contains("before every event was printed"), "{said}");
    assert!(said.contains("`dpa-trace decode 'my run.dpt'`"), "{said}");
    std::fs::rename(sandbox.path("my run.dpt"), sandbox.path("t.dpt")).unwrap();
    assert_eq!(sandbox.info("t.dpt")["emitted_is_exact"], true);
}

fn a_device_that_is_killed_is_a_failure(device: Device) {
    let sandbox = Sandbox::new();
    let run = sandbox.spawn(
        "run",
        &mut sandbox.command("run IMAGE --lanes 1 -o t.dpt", &image("ticker", device)),
    );
    wait_until("it ticks", || run.stdout().contains("tick n=3"));
    let process = Pid::from_raw(sandbox.devices()[0]["process"].as_i64().unwrap() as i32).unwrap();
    kill_process(process, Signal::KILL).unwrap();
    run.wait().exits(1).says("died, with signal: 9");
    assert_eq!(sandbox.info("t.dpt")["end_reason"], "failed");
}

#[test]
fn a_full_disk_is_an_error_and_leaves_no_device() {
    let sandbox = Sandbox::new();
    sandbox
        .run_on(&image("ticker", Device::Native), "run IMAGE --quiet -o /dev/full")
        .exits(4)
        .says("cannot write /dev/full: No space left");
    assert!(sandbox.devices().is_empty());
}
