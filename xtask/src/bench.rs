//! `cargo xtask bench`.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::build::{self, BOARD_FLAGS, BOARD_SCRIPT, Device, Kernel};
use crate::c::Compiler;
use crate::{shell, tools};

/// How often each subject is recorded: enough to fill some 150 chunks.
const EVENTS: u32 = 100_000;

/// What recording costs on RV64. The counts are exact, so tests hold them.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// Instructions for the reference event, chunk changes included.
    pub instructions: f64,
    /// Bytes of ring for the reference event: whole chunks, with their headers and unused ends.
    pub ring_bytes: f64,
    /// Bytes of capture file for the reference event.
    pub file_bytes: f64,
    /// Instructions for a site whose class is masked.
    pub masked_instructions: f64,
}

/// The writer in Rust, and the one in C by each compiler.
pub const WRITERS: [Option<Compiler>; 3] = [None, Some(Compiler::Gcc), Some(Compiler::Clang)];

/// Runs the kernels `cost` and `flood`, or with a compiler their twins in C, on one hart with QEMU
/// counting instructions.
pub fn measure(dpa_trace: &std::path::Path, compiler: Option<Compiler>) -> Result<Cost> {
    let folder = tempfile::tempdir()?;
    let command = |verb: &str| {
        let mut command = Command::new(dpa_trace);
        command.arg(verb).env("XDG_CACHE_HOME", folder.path());
        command
    };
    let capture = |name: &str, rustc_flags: &[&str]| {
        let kernel = Kernel {
            name: name.to_owned() + if compiler.is_some() { "_c" } else { "" },
            device: Device::Qemu,
            compiler: compiler.unwrap_or_default(),
            ..Kernel::default()
        };
        let image = kernel.build_with(rustc_flags)?;
        let capture = folder.path().join(name);
        let mut run = command("run");
        run.arg(image).args(["--lanes=1", "--count-instructions", "--classes=-user7", "--quiet"]);
        shell::run(run.arg(format!("--arg={EVENTS}")).arg("--output-file").arg(&capture))?;
        anyhow::Ok(capture)
    };

    // With frame pointers each subject would set up a frame, which a site in a real function shares.
    let cost = capture("cost", &[BOARD_SCRIPT])?;
    let spans = command("decode").arg(cost).args(["--name=repeat", "--format=jsonl"]).output()?;
    let spans: Vec<Value> = serde_json::Deserializer::from_slice(&spans.stdout)
        .into_iter()
        .collect::<Result<_, _>>()?;
    // An instruction takes a nanosecond. The spans' own costs differ by a few instructions in all,
    // which rounding to hundredths removes.
    let each = |subject: &str| {
        let [_, end] =
            spans.as_chunks().0.iter().find(|[begin, _]| begin["fields"]["subject"] == subject)?;
        Some(end["duration_ns"].as_f64()? / f64::from(EVENTS))
    };
    let beyond_empty = |subject: &str| {
        each(subject)
            .zip(each("empty"))
            .map(|(full, empty)| ((full - empty) * 100.0).round() / 100.0)
            .context("a span is missing")
    };

    let flood = capture("flood", &BOARD_FLAGS)?;
    let info: Value =
        serde_json::from_str(&shell::read(command("info").arg(&flood).arg("--json"))?)?;
    ensure!(info["events"] == EVENTS + 2 && info["lost"] == 0, "the flood lost events");
    let ring_bytes = info["sources"][0]["per_lane"][0]["ring_bytes"]
        .as_f64()
        .context("info gives no ring_bytes")?;
    Ok(Cost {
        instructions: beyond_empty("reference")?,
        ring_bytes: ring_bytes / f64::from(EVENTS),
        file_bytes: flood.metadata()?.len() as f64 / f64::from(EVENTS),
        masked_instructions: beyond_empty("masked")?,
    })
}

/// Runs the verb.
pub fn run() -> Result<()> {
    tools::ensure(&[tools::QEMU])?;
    let dpa_trace = build::Profile::Release.program("dpa-trace")?;
    let costs: Vec<_> =
        WRITERS.into_iter().map(|writer| measure(&dpa_trace, writer)).collect::<Result<_>>()?;
    let row = |label: &str, figure: fn(&Cost) -> f64| {
        costs.iter().fold(format!("{label:46}"), |row, cost| format!("{row}{:10.2}", figure(cost)))
    };
    let table = [
        format!(
            "The reference event, {EVENTS} times back to back on one RV64IMAC hart under QEMU."
        ),
        "Instructions are counted by the emulator, less an empty call; they are not DPA cycles.\n"
            .to_owned(),
        format!("{:46}{:>10}{:>10}{:>10}", "", "Rust", "C, GCC", "C, clang"),
        row("instructions an event, chunk changes included", |cost| cost.instructions),
        row("bytes of ring an event, whole chunks", |cost| cost.ring_bytes),
        row("bytes of capture file an event", |cost| cost.file_bytes),
        row("instructions for a masked site", |cost| cost.masked_instructions) + "\n",
    ]
    .join("\n");
    shell::print(table.as_bytes())
}
