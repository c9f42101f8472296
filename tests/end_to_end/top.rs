//! `top` on running devices, and the progress line of `capture`.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};
use serde_json::{Value, json};
use xtask::build::Device;

use crate::attach::{listed, raw_ring, start, wait_for_state};
use crate::sandbox::{Process, Sandbox, line_of, wait_until};

on_both_devices!(
    a_hung_wait_is_named_and_the_ring_is_left_as_it_was,
    a_hang_shows_its_unpublished_event
);

const TOP: &str = "top --device first --interval 100ms";

/// Takes snapshots until one is as wanted.
#[track_caller]
fn snapshot_when(sandbox: &Sandbox, words: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
    let mut snapshot = Value::Null;
    wait_until("the snapshot is as wanted", || {
        snapshot = sandbox.run(&format!("{words} --json")).exits(0).json();
        is_wanted(&snapshot)
    });
    snapshot
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(0.0)
}

fn states(snapshot: &Value) -> Vec<&str> {
    let threads = snapshot["threads"].as_array().unwrap();
    threads.iter().map(|thread| thread["state"].as_str().unwrap()).collect()
}

/// Starts a kernel in C that does this with its `lane`.
fn start_c(sandbox: &Sandbox, body: &str, flags: &str) -> Process {
    sandbox.build_c_body(body);
    let run =
        sandbox.spawn("run", &mut sandbox.command(&format!("run k --no-capture {flags}"), ""));
    wait_until("the device has booted", || run.stderr().contains("attach with"));
    run
}

fn a_hung_wait_is_named_and_the_ring_is_left_as_it_was(device: Device) {
    let sandbox = Sandbox::new();
    let _run = start(&sandbox, "stuck_wait", device, "--ring-size 64K --mode CRIT");
    let is_settled =
        |top: &Value| top["hung_threads"] == 1 && states(top) == ["waiting", "finished"];
    let top = snapshot_when(&sandbox, TOP, is_settled);
    let (hung, line) =
        (&top["threads"][0], line_of("tests/kernels/src/bin/stuck_wait.rs", "wait_gt!("));
    assert_eq!((&hung["thread"], &hung["kernel"]), (&json!(0), &json!("stuck_wait")));
    assert_eq!((&hung["object"]["name"], &hung["site"]["line"]), (&json!("arrived"), &json!(line)));
    assert!(number(&hung["for_ns"]) >= 5e8 && hung["for_is_lower_bound"] == false, "{hung}");
    assert_eq!((&top["events"], &top["threads"][1]["hung"]), (&json!(6), &json!(false)));

    let ring = raw_ring(&sandbox);
    let text = sandbox.run(TOP).exits(0).stdout;
    assert!(raw_ring(&sandbox) == ring, "top has written to the ring");
    assert!(
        text.starts_with("stuck_wait: running, 2 lanes, CRIT, wrap\n1 thread HUNG\n"),
        "{text}"
    );
    let place = format!("arrived (key 0) stuck_wait.rs:{line} in stuck_wait");
    assert!(
        text.lines().any(|row| row.contains("HUNG waiting") && row.ends_with(&place)),
        "{text}"
    );
}

fn a_hang_shows_its_unpublished_event(device: Device) {
    let sandbox = Sandbox::new();
    // The hung activation has lasted longer than the limit, so its events cannot be taken back.
    let _run = start(&sandbox, "faults", device, "--arg 6 --ring-size 64K --keep-slower-than 80ms");
    let top = snapshot_when(&sandbox, TOP, |top| top["hung_threads"] == 2);
    assert_eq!(states(&top), ["running"; 2]);
    assert_eq!(top["threads"][1]["site"]["name"], "before");
}

#[test]
#[ignore = "needs QEMU and RV64 tools: run `cargo xtask test`"]
fn without_a_pair_of_clocks_a_time_is_a_lower_bound() {
    let sandbox = Sandbox::new();
    let _run = start(&sandbox, "deadlock", Device::Qemu, "--ring-size 64K --gdb-port 0");
    let port = &listed(&sandbox)[0]["gdb_port"];
    let words = format!("top --device gdb:127.0.0.1:{port} --interval 500ms");
    let top = snapshot_when(&sandbox, &words, |top| top["hung_threads"] == 2);
    let hung = &top["threads"][1];
    assert_eq!((&hung["object"]["name"], &hung["object"]["key"]), (&json!("turn"), &json!(1)));
    assert_eq!((&hung["for_is_lower_bound"], &hung["for_ns"]), (&json!(true), &top["interval_ns"]));
    assert!(sandbox.run(&words).exits(0).stdout.contains("HUNG waiting  at least "));
}

#[test]
fn wakeups_include_the_activations_that_were_left_out() {
    for selection in ["--keep-slower-than 10s", "--sample 1000000000"] {
        let sandbox = Sandbox::new();
        let _run =
            start(&sandbox, "packets", Device::Native, &format!("--ring-size 1M {selection}"));
        let top = snapshot_when(&sandbox, TOP, |top| {
            number(&top["left_out_per_second"]) > 0.0 && top["events_per_second"] == 0.0
        });
        let wakeups = number(&top["wakeups_per_second"]);
        assert!((wakeups / number(&top["left_out_per_second"]) - 1.0).abs() < 1e-9, "{top}");
        assert_eq!((&top["loss"]["dropped"], &top["loss"]["overwritten"]), (&json!(0), &json!(0)));
    }
}

#[test]
fn a_thread_whose_spans_are_all_left_out_is_busy_and_never_wakes() {
    for selection in ["--keep-slower-than 10s", "--sample 1000000000"] {
        let sandbox = Sandbox::new();
        let body = r#"DPA_KERNEL_ENTER(lane, "server", 0, 1);
            while (!dpa_board_stop_requested()) { DPA_UNIT(lane, "job"); dpa_board_sleep_us(1000); }"#;
        let _run = start_c(&sandbox, body, &format!("--lanes 1 {selection}"));
        let top = snapshot_when(&sandbox, "top --device k --interval 600ms", |top| {
            number(&top["left_out_per_second"]) > 0.0 && top["events_per_second"] == 0.0
        });
        assert_eq!((states(&top), &top["hung_threads"]), (vec!["running"], &json!(0)));
        assert_eq!(top["wakeups_per_second"], 0.0);
    }
}

#[test]
fn latencies_come_from_the_histograms_if_those_are_on_and_else_from_events() {
    for (flags, from) in [("--keep-slower-than 400us", "histogram"), ("", "events")] {
        let sandbox = Sandbox::new();
        let _run = start(&sandbox, "packets", Device::Native, &format!("--arg 8000 {flags}"));
        wait_for_state(&sandbox, "ended");
        let top = sandbox.run(&format!("{TOP} --json")).exits(0).json();
        assert_eq!((&top["ended"], &top["interval_ns"]), (&json!("finished"), &Value::Null));
        let (packet, tunnel) = (&top["latencies"][0], &top["latencies"][1]);
        assert_eq!((&packet["site"]["name"], &packet["from"]), (&json!("on_packet"), &json!(from)));
        assert_eq!((&packet["count"], &tunnel["count"]), (&json!(16_000), &json!(1)));
        // Packet 7,777 spends half a millisecond in `find_tunnel`.
        assert!(number(&tunnel["p50_ns"]) > 4.9e5, "{tunnel}");
        assert!(number(&packet["max_ns"]) >= number(&tunnel["max_ns"]), "{packet}");
        assert!(number(&packet["p50_ns"]) < 4e5, "{packet}");
    }
}

#[test]
fn a_server_that_sleeps_is_not_hung() {
    let sandbox = Sandbox::new();
    let body = r#"DPA_KERNEL_ENTER(lane, "server", 0, 1);
        DPA_KERNEL_EXIT(lane, DPA_EXIT_RESCHEDULE);
        while (!dpa_board_stop_requested()) dpa_board_sleep_us(10000);"#;
    let _run = start_c(&sandbox, body, "--lanes 1");
    let top = snapshot_when(&sandbox, TOP, |top| {
        states(top) == ["asleep"] && number(&top["threads"][0]["for_ns"]) > 6e8
    });
    assert_eq!((&top["hung_threads"], &top["wakeups_per_second"]), (&json!(0), &json!(0.0)));
}

#[test]
fn loss_agrees_with_a_capture_also_in_a_dump() {
    for (policy, loss) in [("wrap", "overwritten"), ("stop", "dropped")] {
        let sandbox = Sandbox::new();
        let flags = format!("--arg 50000 --ring-size 64K --policy {policy}");
        let _run = start(&sandbox, "flood", Device::Native, &flags);
        wait_for_state(&sandbox, "ended");
        sandbox.run("capture --device first -o all.dpt").exits(0);
        let lost = sandbox.info("all.dpt")["lost"].take();
        assert!(number(&lost) > 50_000.0);
        fs::write(sandbox.path("ring"), raw_ring(&sandbox)).unwrap();
        for device in ["first", "dump:ring"] {
            let top = sandbox.run(&format!("top --json --device {device}")).exits(0).json();
            assert_eq!((&top["loss"][loss], &top["events"]), (&lost, &json!(100_004)));
            assert_eq!(top["loss"]["history_ns"].is_u64(), policy == "wrap");
            assert!(
                top["sites"][0]["site"]["name"] == "post"
                    && number(&top["sites"][0]["share"]) > 0.99
            );
        }
    }
}

#[test]
fn a_crash_shows_where_it_happened() {
    let sandbox = Sandbox::new();
    let _run = start(&sandbox, "faults", Device::Native, "--arg 1 --ring-size 64K");
    wait_for_state(&sandbox, "faulted");
    let top = sandbox.run(&format!("{TOP} --json")).exits(0).json();
    assert_eq!((states(&top)[0], &top["ended"]), ("faulted", &json!("failed")));
    let line = line_of("tests/kernels/src/bin/faults.rs", "unwrapped");
    assert!(top["threads"][0]["site"]["line"] == line && number(&top["loss"]["faults"]) >= 1.0);
}

#[test]
fn an_agent_serves_top() {
    let sandbox = Sandbox::new();
    let host = crate::agent::start(&sandbox, "h 3 1048576 400");
    wait_until("the kernel has run", || host.stdout().contains("ran"));
    let top = sandbox.run(&format!("{TOP} --json")).exits(0).json();
    assert_eq!((states(&top), &top["events"]), (vec!["finished"; 3], &json!(1206)));
    assert_eq!((&top["device"], &top["events_per_second"]), (&json!("mlx5_0"), &json!(0.0)));
    host.close_input().wait().exits(0);
}

/// A command on a terminal of 80 by 24, and what that terminal shows.
struct Terminal {
    child: Child,
    master: File,
    parser: Arc<Mutex<vt100::Parser>>,
    reader: Option<JoinHandle<()>>,
}

impl Terminal {
    fn start(mut command: Command) -> Self {
        let master =
            openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        tcsetwinsize(&master, Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 })
            .unwrap();
        let path = ptsname(&master, []).unwrap().into_string().unwrap();
        let slave = || File::options().read(true).write(true).open(&path).unwrap();
        // In a session of its own, the command takes this terminal for its own, and not the developer's.
        // SAFETY: the closure makes only system calls.
        unsafe {
            std::os::unix::process::CommandExt::pre_exec(&mut command, || {
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(std::os::fd::BorrowedFd::borrow_raw(0))?)
            })
        };
        command.env("TERM", "xterm").stdin(slave()).stdout(slave()).stderr(slave());
        let child = command.spawn().unwrap();
        let parser = Arc::new(Mutex::new(vt100::Parser::new(24, 80, 0)));
        let (mut output, shared) = (File::from(master.try_clone().unwrap()), Arc::clone(&parser));
        let reader = std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                shared.lock().unwrap().process(&bytes[..count]);
            }
        });
        Self { child, master: master.into(), parser, reader: Some(reader) }
    }

    fn screen(&self) -> vt100::Screen {
        self.parser.lock().unwrap().screen().clone()
    }

    #[track_caller]
    fn wait_for(&self, text: &str) -> vt100::Screen {
        let mut screen = self.screen();
        wait_until(text, || {
            screen = self.screen();
            screen.contents().contains(text)
        });
        screen
    }

    fn press(&self, keys: &str) {
        (&self.master).write_all(keys.as_bytes()).unwrap();
    }

    fn resize(&self, rows: u16, columns: u16) {
        self.parser.lock().unwrap().screen_mut().set_size(rows, columns);
        let size = Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        tcsetwinsize(&self.master, size).unwrap();
    }

    /// Waits for the command's end, checks that it has restored the terminal, and gives what is left.
    #[track_caller]
    fn exits(mut self, code: i32) -> String {
        wait_until("the command ends", || self.child.try_wait().unwrap().is_some());
        self.reader.take().unwrap().join().unwrap();
        let (screen, modes) = (self.screen(), tcgetattr(&self.master).unwrap().local_modes);
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{}", screen.contents());
        assert!(!screen.alternate_screen() && !screen.hide_cursor());
        assert!(modes.contains(LocalModes::ECHO | LocalModes::ICANON));
        screen.contents()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the terminal shows:\n{}", self.screen().contents());
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn the_screen_puts_a_hung_thread_first_scrolls_and_outlives_its_device() {
    let sandbox = Sandbox::new();
    let body = r#"DPA_KERNEL_ENTER(lane, "a\033[2Jb", dpa_board_rank(), 256);
        if (dpa_board_rank() == 200) while (!dpa_board_stop_requested()) dpa_board_sleep_us(10000);
        DPA_KERNEL_EXIT(lane, DPA_EXIT_FINISH);"#;
    let run = start_c(&sandbox, body, "--lanes 256 --ring-size 1M");
    snapshot_when(&sandbox, TOP, |top| top["events"] == 511 && top["hung_threads"] == 1);
    let terminal = Terminal::start(sandbox.command(TOP, ""));
    let screen = terminal.wait_for("of 256");
    let rows = Vec::from_iter(screen.rows(0, 80));
    let first = rows.iter().position(|row| row.starts_with("lane")).unwrap() + 1;
    assert!(rows[first].starts_with(" 200     200  HUNG running"), "{rows:#?}");
    assert!(rows[first].contains("in a\\u{1b}[2Jb"), "{rows:#?}");
    let colour = |row: usize| screen.cell(row as u16, 3).unwrap().fgcolor();
    assert_eq!([colour(first), colour(first + 1)], [vt100::Color::Idx(1), vt100::Color::Default]);

    terminal.press("\x1b[B");
    terminal.wait_for("threads 2-");
    terminal.press(&"\x1b[6~".repeat(60));
    terminal.wait_for(" 255     255  finished");
    run.signal(Signal::INT);
    terminal.wait_for("the device has ended");
    terminal.resize(300, 100);
    terminal.wait_for(" 100     100  finished");
    terminal.press("q");
    assert_eq!(terminal.exits(0), "");
}

#[test]
fn every_way_out_restores_the_terminal() {
    let sandbox = Sandbox::new();
    let _run = start(&sandbox, "ticker", Device::Native, "");
    let open = || {
        let terminal = Terminal::start(sandbox.command(TOP, ""));
        terminal.wait_for("tick ticker.rs:");
        terminal
    };
    for key in ["\x1b", "\x03"] {
        let terminal = open();
        terminal.press(key);
        terminal.exits(0);
    }
    let terminal = open();
    kill_process(Pid::from_child(&terminal.child), Signal::TERM).unwrap();
    terminal.exits(0);

    // A ring whose header gives no lanes cannot be read.
    let terminal = open();
    let memory = File::options().write(true).open(sandbox.devices()[0]["memory"].as_str().unwrap());
    let lanes = dpa_wire::launch::RING + std::mem::offset_of!(dpa_wire::ring::Header, lanes);
    std::os::unix::fs::FileExt::write_all_at(&memory.unwrap(), &[0; 4], lanes as u64).unwrap();
    assert!(terminal.exits(5).starts_with("error: cannot read the device's ring"));
}

#[test]
fn a_capture_shows_its_progress_only_on_a_terminal_and_clears_it() {
    let sandbox = Sandbox::new();
    let flags = "--arg 3 --ring-size 64K";
    let _run = start(&sandbox, "deadlock", Device::Native, flags);
    let events = snapshot_when(&sandbox, TOP, |top| top["events"] == 26)["events"].take();
    let piped = sandbox.spawn("piped", &mut sandbox.command("capture --device first -o p.dpt", ""));
    let terminal = Terminal::start(sandbox.command("capture --device first -o t.dpt", ""));
    let line = terminal.wait_for("B, no loss").contents();
    assert!(line.contains(&format!("  {events} events")), "{line}");
    terminal.wait_for("events (0/s), ");
    kill_process(Pid::from_child(&terminal.child), Signal::INT).unwrap();
    let left = terminal.exits(0);
    assert!(left.starts_with("captured deadlock in t.dpt") && !left.contains("no loss"), "{left}");

    wait_until("the other capture has begun", || sandbox.path("p.dpt").exists());
    piped.signal(Signal::INT);
    assert!(piped.wait().exits(0).stderr.starts_with("captured deadlock in p.dpt"));
}
