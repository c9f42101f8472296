//! A kernel whose names and values would be markup, a terminal's commands, or no text at all.

use crate::sandbox::Sandbox;
use crate::timeline;

/// As it reads back, with its byte that is not UTF-8 spelt out.
const TEXT: &str = "\"<i>'\x1b[2J\\xff";

/// Records `hostile.dpt`.
pub fn record(sandbox: &Sandbox) {
    sandbox.build_c_body(
        &r#"DPA_KERNEL_ENTER(lane, TEXT, 0, 1);
        { DPA_SPAN(lane, TEXT); DPA_ERROR(lane, TEXT, DPA_STR(text, TEXT)); }
        DPA_PANIC(lane, TEXT);"#
            .replace("TEXT", r#""\"<i>'\033[2J\377""#),
    );
    let run = sandbox.run("run k -q --lanes 1 -o hostile.dpt").exits(1);
    assert!(!run.stderr.contains('\x1b'));
}

#[test]
fn it_stays_text_in_the_terminal_and_in_json() {
    let sandbox = Sandbox::new();
    record(&sandbox);
    sandbox.build_c_body("DPA_EVENT(lane, \"other\");");
    sandbox.run("run k -q -o other.dpt").exits(0);
    for command in ["decode", "report", "check", "diff other.dpt"] {
        let said = sandbox.run(&format!("{command} hostile.dpt"));
        assert!(said.stdout.contains(r#""<i>'\u{1b}[2J\xff"#), "{}", said.stdout);
        assert!(!(said.stdout + &said.stderr).contains('\x1b'));
    }
    let error = &sandbox.decode("hostile.dpt")[2];
    assert_eq!([&error["name"], &error["fields"]["text"]], [TEXT; 2]);
    assert_eq!(sandbox.run("report hostile.dpt --json").json()["timings"][0]["name"], TEXT);
    assert_eq!(sandbox.run("check hostile.dpt --json").json()["findings"][0]["events"][2], *error);
}

#[test]
#[ignore = "needs Perfetto: run `cargo xtask test`"]
fn it_stays_text_in_perfetto() {
    let sandbox = Sandbox::new();
    record(&sandbox);
    assert_eq!(timeline::check(&sandbox, "hostile.dpt").0.named(TEXT).count(), 3);
}
