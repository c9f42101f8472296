//! What a new user does first.

use std::fs;
use std::process::Command;

use crate::sandbox::{Outcome, Sandbox, apart};

fn run_in(sandbox: &Sandbox, folder: &str, command: &mut Command) -> Outcome {
    Outcome::of(sandbox.enclose(command).current_dir(sandbox.path(folder)))
}

#[test]
fn a_new_crate_prints_a_trace_at_its_first_run() {
    let sandbox = Sandbox::new();
    sandbox.run("new my-kernel").exits(0).says("cd my-kernel && cargo run");
    // The versions that are at hand, so that it needs no network.
    fs::copy(xtask::root().join("Cargo.lock"), sandbox.path("my-kernel/Cargo.lock")).unwrap();
    let run = run_in(
        &sandbox,
        "my-kernel",
        apart(Command::new(env!("CARGO")).args(["run", "--offline"])),
    );
    assert!(
        run.exits(0).says("56 events on 4 lanes, 0 lost").stdout.contains("> my-kernel rank=3")
    );

    sandbox.run("new my-kernel --c").exits(4).says("already exists");
    ["1st", "a\"b", "build", "dpa_runtime"]
        .into_iter()
        .for_each(|name| drop(sandbox.run(&format!("new {name}")).exits(2)));
}

#[test]
#[ignore = "needs make, QEMU and RV64 tools: run `cargo xtask test`"]
fn a_new_c_kernel_does_too_and_follows_its_linker_script() {
    let sandbox = Sandbox::new();
    sandbox.run("new --c hello").exits(0).says("make run");
    let make = |goal| {
        run_in(
            &sandbox,
            "hello",
            Command::new("make").args([goal, "CFLAGS=-O2 -g -Wall -Wextra -Werror"]),
        )
    };
    for goal in ["run", "run-qemu"] {
        assert!(
            make(goal).exits(0).says("56 events on 4 lanes").stdout.contains("post qp=3 len=128")
        );
    }
    fs::write(sandbox.path("hello/include/dpa-board.ld"), "ASSERT(0, \"the new script\")").unwrap();
    make("run-qemu").exits(2).says("the new script");
}

#[test]
fn bash_completes_commands_and_flags() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("script"), sandbox.run("completions bash").exits(0).stdout).unwrap();
    let complete = "source ./script; COMP_WORDS=(dpa-trace export --mer); COMP_CWORD=2
        $(complete -p dpa-trace | sed 's/.*-F \\([^ ]*\\).*/\\1/') dpa-trace --mer export; echo ${COMPREPLY[@]}";
    assert_eq!(
        run_in(&sandbox, "", Command::new("bash").args(["-c", complete])).exits(0).stdout,
        "--merge\n"
    );
}

#[test]
fn each_command_has_a_man_page_with_its_examples() {
    let sandbox = Sandbox::new();
    sandbox.run("man man1").exits(0);
    let page =
        |name: &str| fs::read_to_string(sandbox.path(&format!("man1/dpa-trace{name}.1"))).unwrap();
    assert!(page("").contains("Exit codes") && page("").contains("dpa\\-trace\\-view(1)"));
    assert!(
        page("-split").contains("\\-\\-size")
            && page("-split").contains("dpa\\-trace split run.dpt")
    );
}
