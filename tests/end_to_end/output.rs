//! What `decode` prints, and where.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use serde_json::{Value, json};
use xtask::build::Device;

use crate::sandbox::{Outcome, Sandbox, image};
use crate::stored::with_showcase;

const SHOWCASE: &str = "showcase.dpt --elf-file showcase.elf";

/// A sandbox that holds `f.dpt`, a flood of this many events a lane.
fn with_flood(events: u32) -> Sandbox {
    let (sandbox, run) = (Sandbox::new(), format!("run IMAGE --arg {events} --quiet -o f.dpt"));
    sandbox.run_on(&image("flood", Device::Native), &run).exits(0);
    sandbox
}

#[test]
fn awkward_values_read_back_exactly() {
    let items = with_showcase().decode(SHOWCASE);
    let named = |name: &str| items.iter().find(|item| item["name"] == name).unwrap();
    let fields = |name: &str| &named(name)["fields"];
    assert_eq!(
        fields("limits"),
        &json!({"big": (1_u64 << 53) + 1, "max": u64::MAX, "min": i64::MIN, "byte": -128, "yes": true})
    );
    assert_eq!(
        fields("floats"),
        &json!({"third": 0.3, "huge": 1e300, "nan": "NaN", "low": "-Infinity"})
    );
    assert_eq!(
        fields("hints"),
        &json!({"flags": 0xbeef, "address": 0x8000_0000_u32, "state": "done", "other": -1})
    );
    assert_eq!(
        fields("a \"name\" \x1b[31m<b>"),
        &json!({"text": "line\n\x1b[2J\u{202e}\\", "raw": "00ff"})
    );
    assert_eq!(fields("bounds"), &json!({"text": "abc", "raw": "0102", "list": "0707"}));
    assert_eq!(named("bounds")["cut"], json!({"text": 3, "raw": 1, "list": 1}));
    assert_eq!(
        fields("serde")["route"]["hops"],
        json!(["Local", {"Port": 443}, {"Tunnel": {"key": [1, 2]}}])
    );
    assert_eq!(fields("serde")["skipping"], "09");
}

/// Runs a command with one stream on a terminal, and returns what that shows.
fn on_terminal(mut command: Command, attach: fn(&mut Command, File) -> &mut Command) -> String {
    let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
    let slave =
        File::options().write(true).open(ptsname(&master, []).unwrap().to_str().unwrap()).unwrap();
    let mut child =
        attach(command.env("TERM", "xterm").stdout(Stdio::null()).stderr(Stdio::null()), slave)
            .spawn()
            .unwrap();
    drop(command);
    let mut shown = Vec::new();
    // The end of a terminal's output is an error.
    File::from(master).read_to_end(&mut shown).unwrap_err();
    assert!(child.wait().unwrap().success());
    String::from_utf8(shown).unwrap().replace("\r\n", "\n")
}

#[test]
fn colour_is_for_terminals_and_is_the_only_escape() {
    let sandbox = with_showcase();
    let decode =
        |format: &str| sandbox.command(&format!("decode {SHOWCASE} --format {format}"), "");
    let plain = Outcome::of(&mut decode("text")).stdout;
    for text in [&plain, &on_terminal(decode("jsonl"), Command::stdout)] {
        assert!(!text.contains(|c: char| c != '\n' && c.is_control() || c == '\u{202e}'));
    }
    let coloured = on_terminal(decode("text"), Command::stdout);
    let mut parts = coloured.split("\x1b[");
    let uncoloured = parts.next().into_iter().chain(
        parts.map(|part| part.trim_start_matches(char::is_numeric).strip_prefix('m').unwrap()),
    );
    assert!(coloured.contains("\x1b[31mpanic"));
    assert_eq!(uncoloured.collect::<String>(), plain);

    let mut unwanted = decode("text");
    unwanted.env("NO_COLOR", "1");
    assert_eq!(on_terminal(unwanted, Command::stdout), plain);

    for (variable, is_coloured) in [("OTHER", true), ("NO_COLOR", false)] {
        let mut warns = decode("text --name nothing");
        warns.env(variable, "1");
        let said = on_terminal(warns, Command::stderr);
        assert!(said.contains("warning: ") && said.contains('\x1b') == is_coloured, "{said:?}");
    }
}

#[test]
fn long_work_shows_a_progress_bar() {
    let sandbox = with_flood(20_000);
    // A reader that comes late makes the work long on any machine.
    let mut slow = Command::new("sh");
    sandbox
        .enclose(&mut slow)
        .args(["-c", r#""$0" decode f.dpt | { head -c 1; sleep 1; cat; }"#])
        .arg(&*crate::sandbox::DPA_TRACE);
    let shown = on_terminal(slow, Command::stderr);
    assert!(shown.contains("decoding ") && shown.contains("80,008 events on 4 lanes"), "{shown:?}");
}

#[test]
fn filters_keep_what_they_name() {
    let sandbox = with_showcase();
    let all = sandbox.decode(SHOWCASE);
    let check = |flags: &str, keep: &dyn Fn(&Value) -> bool| {
        let expected: Vec<_> = all.iter().filter(|item| keep(item)).cloned().collect();
        assert!(!expected.is_empty() && expected.len() < all.len(), "{flags} tells nothing");
        assert_eq!(sandbox.decode(&format!("{SHOWCASE} {flags}")), expected, "{flags}");
    };
    check("--lane 1,5-9", &|item| item["lane"] == 1);
    check("--class sync,fault", &|item| item["class"] == "sync" || item["class"] == "fault");
    check("--class -user --lane 0", &|item| item["class"] != "user" && item["lane"] == 0);
    check("--class user3", &|item| item["category"] == 3);
    check("--name channel_* --name poll", &|item| {
        item["name"] == "poll" || item["class"] == "comm"
    });
    let (from, to) = (all[10]["time_ns"].as_u64().unwrap(), all[30]["time_ns"].as_u64().unwrap());
    check(&format!("--from {from}ns --to {to}ns"), &|item| {
        (from..=to).contains(&item["time_ns"].as_u64().unwrap())
    });
    sandbox
        .run(&format!("decode {SHOWCASE} --name pol"))
        .exits(0)
        .says("no site in the image matches")
        .says("poll");
}

#[test]
fn a_gap_shows_in_every_format_and_under_any_name() {
    let sandbox = Sandbox::new();
    sandbox
        .run_on(
            &image("flood", Device::Native),
            "run IMAGE --lanes 1 --ring-size 512 --policy stop -q -o f.dpt",
        )
        .exits(0)
        .says("after lanes had stopped");
    let items = sandbox.decode("f.dpt --name flood");
    let (seq, lost) = (items[1]["seq"].as_u64().unwrap(), items[1]["lost"].as_u64().unwrap());
    assert_eq!((items.len(), &items[1]["kind"], seq + lost), (2, &json!("gap"), 1002));
    assert!(
        sandbox
            .run("decode f.dpt")
            .stdout
            .contains(&format!("GAP: {lost} events lost: the lane had stopped"))
    );
}

#[test]
fn damage_gives_its_byte_range_and_all_that_is_intact() {
    let sandbox = with_flood(50_000);
    let mut capture = fs::read(sandbox.path("f.dpt")).unwrap();
    let middle = capture.len() / 2;
    fs::write(sandbox.path("cut.dpt"), &capture[..middle]).unwrap();
    assert!(
        sandbox.run("decode cut.dpt").exits(0).says("cut.dpt lacks its end").stdout.lines().count()
            > 50_000
    );

    capture[middle] ^= 1;
    fs::write(sandbox.path("bad.dpt"), capture).unwrap();
    let info = sandbox.run("info bad.dpt --json").exits(4).json();
    let [start, end, events, lost] =
        [&info["damage"][0]["start"], &info["damage"][0]["end"], &info["events"], &info["lost"]]
            .map(|n| n.as_u64().unwrap());
    assert!(
        (start..end).contains(&(middle as u64)) && events + lost == 200_008 && lost < 15_000,
        "{info}"
    );
    let decoded = sandbox
        .run("decode bad.dpt")
        .exits(4)
        .says(&format!("bad.dpt is damaged in bytes {start}..{end}"));
    assert_eq!(
        decoded.stdout.lines().filter(|line| line.contains("flood.rs")).count() as u64,
        events
    );
}

#[test]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
    let sandbox = with_flood(20_000);
    let mut decode = sandbox
        .command("decode f.dpt", "")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(decode.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let output = decode.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &[][..]));

    let others = ["info f.dpt", "report f.dpt", "check f.dpt --json", "diff f.dpt f.dpt"];
    for words in others {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(Outcome::of(sandbox.command(words, "").stdout(writer)).exits(0).stderr, "");
    }
    for words in ["decode f.dpt -o /dev/full", "run IMAGE -q --log-file /dev/full"] {
        sandbox.run_on(&image("flood", Device::Native), words).exits(4).says("No space left");
    }
    for words in others.into_iter().chain(["decode f.dpt", "run IMAGE"]) {
        let mut command = sandbox.command(words, &image("ticker", Device::Native));
        Outcome::of(command.stdout(File::create("/dev/full").unwrap()))
            .exits(4)
            .says("No space left");
    }
}

#[test]
fn a_stretch_of_a_long_capture_is_found_without_reading_the_rest() {
    use dpa_trace::decode::{Filter, Item, Trace};
    let sandbox = Sandbox::new();
    crate::timeline::record(&sandbox, "spans", Device::Native, "--lanes 1 --arg 4200000");
    let open = || {
        let finder = dpa_trace::image::Finder::new(&[image("spans", Device::Native).into()]);
        Trace::open(
            vec![dpa_trace::capture::Capture::open(&sandbox.path("a.dpt")).unwrap()],
            finder,
        )
        .unwrap()
    };
    let brief = |item: &Item| match item {
        Item::Event(event) => (
            event.place(),
            event.pairing().map(|pairing| pairing.duration_ns()),
            event.is_uncertain(),
        ),
        other => panic!("{other:?}"),
    };
    let (mut whole, stretches) = (open(), [4_000_000..4_003_000, 8_397_002..8_400_002]);
    let mut expected = [Vec::new(), Vec::new()];
    let keep = |item: &Item| {
        let own = stretches.iter().position(|seqs| seqs.contains(&item.place().seq));
        own.into_iter().for_each(|at| expected[at].push(brief(item)));
        true
    };
    whole.read_until(u64::MAX, keep).unwrap();
    let slack = 2 * whole.time_error_ns().unwrap();

    // The second holds the kernel's exit, whose begin is the lane's first event.
    for (expected, reads_all) in expected.iter().zip([false, true]) {
        let (mut trace, mut filter, mut found) = (open(), Filter::default(), Vec::new());
        filter.from_ns = Some(expected[0].0.time_ns - slack - 1_000_000);
        filter.to_ns = Some(expected[2999].0.time_ns + slack + 1_000_000);
        trace.narrow(&filter).unwrap();
        while let Some(item) = trace.next_item().unwrap() {
            found.push(brief(&item));
        }
        assert_eq!(trace.bytes_read() > whole.bytes_read() / 4, reads_all);
        let found = &found[(expected[0].0.seq - found[0].0.seq) as usize..][..3000];
        for (&(place, ends, uncertain), own) in found.iter().zip(expected) {
            assert_eq!(
                (place.seq, ends.map(|duration| duration.is_some())),
                (own.0.seq, own.1.map(|_| true))
            );
            assert!(uncertain || own.2 || place.time_ns.abs_diff(own.0.time_ns) <= slack);
        }
    }
}
