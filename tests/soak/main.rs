//! `cargo xtask soak`: a billion events, under readers that are stopped, killed and started again, from
//! a device that is too. Every event in every capture is checked.

#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../end_to_end/sandbox.rs"]
mod sandbox;

use std::thread::sleep;
use std::time::Duration;

use dpa_trace::capture::Capture;
use dpa_trace::decode::{Item, Trace, Value};
use dpa_trace::image::Finder;
use rustix::process::{Pid, Signal, kill_process};
use xtask::build::Device;

use self::sandbox::{Sandbox, image, wait_until};

const LANES: u64 = 4;
const EACH: u64 = 32_000_000;
/// Events that are read and checked. Far more are emitted, since most rings are small.
const WANTED: u64 = 1_000_000_000;

#[derive(Debug, Default)]
struct Totals {
    boots: u64,
    killed_boots: u64,
    readers: u64,
    killed_readers: u64,
    /// By the boots that came to their end.
    emitted: u64,
    checked: u64,
}

/// Gives each lane's emitted events, if the capture says that they are exact.
fn check(sandbox: &Sandbox, file: &str, image: &str, totals: &mut Totals) -> Vec<Option<u64>> {
    let path = sandbox.path(file);
    // A reader may be killed before it has written anything.
    if path.metadata().map_or(true, |found| found.len() == 0) {
        return Vec::new();
    }
    let mut trace =
        Trace::open(vec![Capture::open(&path).unwrap()], Finder::new(&[image.into()])).unwrap();
    let mut next = [0; LANES as usize];
    let check = |item: &Item| {
        let place = item.place();
        assert_eq!(place.seq, next[place.lane as usize], "{file} leaves a number out");
        next[place.lane as usize] += if let Item::Gap(gap) = item { gap.lost } else { 1 };
        if let (Item::Event(event), 1..=EACH) = (item, place.seq) {
            let value = Value::Unsigned(fabric::check_value(place.lane, place.seq).into());
            assert_eq!(event.field("check"), Some(value), "{file} has a wrong event at {place:?}");
            totals.checked += 1;
        }
        true
    };
    trace.read_until(u64::MAX, check).unwrap();
    assert_eq!(trace.captures()[0].damage(), []);
    std::fs::remove_file(path).unwrap();
    trace.totals().iter().map(|lane| lane.emitted_is_exact.then_some(lane.emitted)).collect()
}

fn boot(random: &mut fastrand::Rng, image: &str, totals: &mut Totals) {
    let sandbox = Sandbox::new();
    let start = |file: &str, flags: &str| {
        sandbox.spawn(
            file,
            &mut sandbox.command(&format!("capture --device soak -o {file} {flags}"), ""),
        )
    };
    // This one sees the whole boot, but is stopped now and then.
    let (steady, mut files) = (start("steady.dpt", "--on-boot"), Vec::new());
    wait_until("it waits for the boot", || steady.stderr().contains("waiting"));
    let words = format!(
        "run IMAGE --no-capture --lanes {LANES} --arg {EACH} --ring-size {}K",
        64 << random.u32(..10)
    );
    let run = sandbox.spawn("run", &mut sandbox.command(&words, image));
    wait_until("it has booted", || run.stderr().contains("attach with"));
    let is_killed = totals.boots % 4 == 1;
    while sandbox.run("list --json").json()["devices"][0]["state"] != "ended"
        && !(is_killed && files.len() == 3)
    {
        let brief = start(files.push_mut(format!("{}.dpt", files.len())), "");
        for reader in [&steady, &brief] {
            sleep(Duration::from_millis(random.u64(..60)));
            reader.signal(Signal::STOP);
            sleep(Duration::from_millis(random.u64(..60)));
            reader.signal(Signal::CONT);
        }
        brief.signal(Signal::KILL);
    }
    if is_killed {
        let process =
            sandbox.devices()[0]["process"].as_i64().and_then(|id| Pid::from_raw(id as i32));
        // It may have just ended.
        let _ = kill_process(process.unwrap(), Signal::KILL);
    }
    steady.wait().exits(0);
    let emitted = check(&sandbox, "steady.dpt", image, totals);
    files.iter().for_each(|file| drop(check(&sandbox, file, image, totals)));
    if is_killed {
        totals.killed_boots += 1;
    } else {
        assert_eq!(emitted, [Some(EACH + 2); LANES as usize]);
        totals.emitted += LANES * (EACH + 2);
    }
    totals.boots += 1;
    totals.readers += files.len() as u64 + 1;
    totals.killed_readers += files.len() as u64;
}

#[test]
fn every_event_is_right_and_every_total_exact() {
    let (mut random, mut totals, image) =
        (fastrand::Rng::with_seed(1), Totals::default(), image("soak", Device::Native));
    while totals.checked < WANTED {
        boot(&mut random, &image, &mut totals);
        println!("{totals:?}");
    }
}
