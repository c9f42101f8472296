//! `capture` on a device that another process runs.

use rustix::process::Signal;
use serde_json::{Value, json};
use xtask::build::Device;

use crate::sandbox::{Process, Sandbox, image, wait_until};

on_both_devices!(
    a_capture_ends_when_its_device_has,
    a_killed_capture_decodes_and_the_device_runs_on
);

fn start(sandbox: &Sandbox, kernel: &str, device: Device, flags: &str) -> Process {
    let listed = sandbox.devices().len();
    let mut command = sandbox
        .command(&format!("run IMAGE --no-capture --lanes 2 {flags}"), &image(kernel, device));
    let run = sandbox.spawn(&format!("run{listed}"), &mut command);
    wait_until("the device has booted", || run.stderr().contains("attach with"));
    run
}

fn ticks(items: &[Value]) -> Vec<u64> {
    items
        .iter()
        .filter(|item| item["lane"] == 0)
        .filter_map(|item| item["fields"]["n"].as_u64())
        .collect()
}

fn has_ticks(sandbox: &Sandbox, capture: &str) -> bool {
    sandbox.run(&format!("decode {capture} --name tick")).stdout.contains("n=20")
}

fn a_capture_ends_when_its_device_has(device: Device) {
    let sandbox = Sandbox::new();
    let run = start(&sandbox, "ticker", device, "--arg 200");
    // The second attaches after the end.
    for capture in ["during.dpt", "after.dpt"] {
        sandbox
            .run(&format!("capture --device first --output-file {capture}"))
            .exits(0)
            .says("404 events emitted; end: finished");
        assert_eq!(ticks(&sandbox.decode(capture)), Vec::from_iter(0..200));
    }
    run.signal(Signal::INT);
    assert_eq!(run.wait().exits(0).stdout, "");
}

fn a_killed_capture_decodes_and_the_device_runs_on(device: Device) {
    let sandbox = Sandbox::new();
    let _run = start(&sandbox, "ticker", device, "--name unit-0");
    let capture =
        sandbox.spawn("capture", &mut sandbox.command("capture --device unit-0 -o killed.dpt", ""));
    wait_until("it has captured some", || has_ticks(&sandbox, "killed.dpt"));
    capture.signal(Signal::KILL);
    capture.wait();

    let early = ticks(
        &sandbox.run("decode killed.dpt --format jsonl").exits(0).says("lacks its end").items(),
    );
    sandbox
        .run("capture --device unit-0 -o later.dpt --duration 100ms")
        .exits(0)
        .says("end: duration");
    let late = ticks(&sandbox.decode("later.dpt"));
    assert!(
        late.starts_with(&early)
            && late.len() > early.len()
            && late == Vec::from_iter(0..late.len() as u64)
    );
}

#[test]
fn a_capture_sets_its_mode_and_puts_the_old_one_back() {
    let sandbox = Sandbox::new();
    let _run = start(&sandbox, "ticker", Device::Native, "--mode CRIT");
    let capture = sandbox.spawn(
        "capture",
        &mut sandbox.command("capture --device ticker --mode TRACE -o a.dpt", ""),
    );
    wait_until("ticks come through", || sandbox.run("decode a.dpt").stdout.contains("tick n="));
    capture.signal(Signal::INT);
    capture.wait().exits(0).says("end: interrupted");
    assert_eq!(sandbox.info("a.dpt")["sources"][0]["classes"], "TRACE");
    sandbox.run("capture --device ticker -o b.dpt --duration 1ms").exits(0);
    assert_eq!(sandbox.info("b.dpt")["mode"], "CRIT");
}

#[test]
fn a_capture_ends_when_the_devices_owner_vanishes() {
    let sandbox = Sandbox::new();
    let run = start(&sandbox, "ticker", Device::Native, "");
    let capture =
        sandbox.spawn("capture", &mut sandbox.command("capture --device first -o a.dpt", ""));
    wait_until("it has captured some", || has_ticks(&sandbox, "a.dpt"));
    run.signal(Signal::KILL);
    capture.wait().exits(0).says("end: vanished");
}

#[test]
fn devices_are_told_apart_by_name() {
    let sandbox = Sandbox::new();
    let _runs =
        [10, 20].map(|ticks| start(&sandbox, "ticker", Device::Native, &format!("--arg {ticks}")));
    sandbox
        .run("capture --device nobody -o x.dpt")
        .exits(5)
        .says("the devices are: ticker, ticker-2");
    sandbox
        .run_on(&image("ticker", Device::Native), "run IMAGE --name ticker")
        .exits(2)
        .says("is taken");
    sandbox.run("capture --device ticker-2 -o second.dpt").exits(0);
    sandbox.run("capture --device first -o first.dpt").exits(0);

    let both = sandbox.decode("second.dpt first.dpt --lane 0");
    let of_source = |source: u64| both.iter().filter(|item| item["source"] == source).count();
    assert_eq!((of_source(0), of_source(1), &both[0]["source"]), (22, 12, &json!(1)));
    assert!(both.is_sorted_by_key(|item| item["time_ns"].as_u64()));
}

#[test]
fn a_capture_with_the_wrong_image_writes_nothing() {
    let sandbox = Sandbox::new();
    let _run = start(&sandbox, "ticker", Device::Native, "");
    let wrong = image("flood", Device::Native);
    sandbox
        .run_on(&wrong, "capture --device first --elf-file IMAGE -o x.dpt")
        .exits(3)
        .says("recorded  ")
        .says("given     ");
    assert!(!sandbox.path("x.dpt").exists());
}
