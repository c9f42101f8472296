//! `cargo xtask test`.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, bail};

use crate::build::{self, BOARD_FLAGS};
use crate::tools::{self, BINUTILS, CHROMIUM, CLANG, GCC, GDB, LLD, NPM, PKG_CONFIG, PYTHON, QEMU};
use crate::{consumers, shell, sysroot};

/// The host may be a BlueField's own cores.
const ARM: &str = "aarch64-unknown-linux-gnu";

/// Runs the verb. A failed check does not keep the others from running.
pub fn run() -> Result<()> {
    tools::ensure_component("fmt", "rustfmt")?;
    tools::ensure_component("clippy", "clippy")?;
    tools::ensure(&[QEMU, BINUTILS, GCC, CLANG, LLD, GDB, PKG_CONFIG, CHROMIUM, NPM, PYTHON])?;
    // A test could not ask first.
    consumers::python()?;
    consumers::trace_processor()?;

    let mut failed = Vec::new();
    for (name, mut command) in checks()? {
        eprintln!("\n== {name}");
        let start = Instant::now();
        match shell::run(&mut command) {
            Ok(()) => eprintln!("== {name}: passed in {} s", start.elapsed().as_secs()),
            Err(error) => {
                eprintln!("== {name}: {error:#}");
                failed.push(name);
            }
        }
    }
    if !failed.is_empty() {
        bail!("these checks failed: {}", failed.join("; "));
    }
    eprintln!("\nall checks passed");
    Ok(())
}

fn cargo(arguments: &str) -> Command {
    let mut cargo = shell::cargo();
    cargo.args(arguments.split_whitespace());
    cargo
}

fn checks() -> Result<Vec<(String, Command)>> {
    const DENY: [&str; 3] = ["--", "--deny", "warnings"];
    let mut clippy = cargo("clippy --locked --workspace --all-targets");
    clippy.args(DENY);
    let mut checks =
        vec![("rustfmt".to_owned(), cargo("fmt --all --check")), ("clippy".to_owned(), clippy)];

    // The workspace's own build sees neither the code for RV64 nor what these features leave.
    for (rv64, features) in [(true, ""), (true, "crit-only"), (true, "off"), (false, "off")] {
        let mut clippy = cargo("clippy --locked --package dpa-kernels --package dpa-runtime");
        if rv64 {
            build::for_rv64(&mut clippy, &BOARD_FLAGS)?;
        }
        clippy.args(["--features", features]).args(DENY);
        checks.push((
            format!("clippy for {} {features}", if rv64 { "RV64" } else { "the host" })
                .trim()
                .to_owned(),
            clippy,
        ));
    }

    if sysroot::add_target(ARM)? {
        let check =
            format!("check --locked --package dpa-trace --package dpa-trace-agent --target {ARM}");
        checks.push(("cargo check for aarch64".to_owned(), cargo(&check)));
    } else {
        eprintln!("warning: rustup cannot add {ARM}, so the host's code is NOT checked for it");
    }

    let mut tsc = Command::new(consumers::node_modules()?.join(".bin/tsc"));
    tsc.arg("--project").arg(shell::root().join("host-decoder/src/view/page"));
    checks.push(("tsc".to_owned(), tsc));

    let mut doc = cargo("doc --locked --workspace --no-deps --lib");
    doc.env("RUSTDOCFLAGS", "--deny warnings");
    checks.push(("rustdoc".to_owned(), doc));
    // The tests that need more than the Rust toolchain are marked as ignored, for plain `cargo test`.
    checks.push((
        "tests".to_owned(),
        cargo("test --locked --workspace --no-fail-fast -- --include-ignored"),
    ));
    Ok(checks)
}
