//! What the reference event costs on RV64, over many chunks.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Bench;
use crate::build::{BOARD_FLAGS, BOARD_SCRIPT, Device, Kernel};
use crate::c::Compiler;
use crate::shell;

/// How often each subject is recorded: enough to fill some 150 chunks.
const EVENTS: u32 = 100_000;
/// The kernel `cost` has its masked site in this category.
pub(super) const FLAGS: &str = "--lanes=1 --classes=-user7";

/// The counts are exact, so tests hold them.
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

fn build(name: &str, compiler: Option<Compiler>, rustc_flags: &[&str]) -> Result<PathBuf> {
    let name = name.to_owned() + if compiler.is_some() { "_c" } else { "" };
    let compiler = compiler.unwrap_or_default();
    Kernel { name, device: Device::Qemu, compiler, ..Kernel::default() }.build_with(rustc_flags)
}

/// The kernel `cost`, or with a compiler its twin in C.
pub fn image(compiler: Option<Compiler>) -> Result<PathBuf> {
    // With frame pointers each subject would set up a frame, which a site in a real function shares.
    build("cost", compiler, &[BOARD_SCRIPT])
}

/// Runs `cost` and `flood` on one hart, with QEMU counting instructions.
pub fn measure(bench: &Bench, compiler: Option<Compiler>) -> Result<Cost> {
    let run = format!("run {FLAGS} --count-instructions --arg={EVENTS} -q --force -o cost.dpt");
    shell::run(bench.command(&run).arg(image(compiler)?))?;
    let spans = bench.command("decode cost.dpt --name=repeat --format=jsonl").output()?;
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
        let (full, empty) = each(subject).zip(each("empty")).context("a span is missing")?;
        anyhow::Ok(((full - empty) * 100.0).round() / 100.0)
    };

    shell::run(bench.command(&run).arg(build("flood", compiler, &BOARD_FLAGS)?))?;
    let info = bench.json("info cost.dpt")?;
    ensure!(info["events"] == EVENTS + 2 && info["lost"] == 0, "the flood lost events");
    let ring_bytes = info["sources"][0]["per_lane"][0]["ring_bytes"]
        .as_f64()
        .context("info gives no ring_bytes")?;
    Ok(Cost {
        instructions: beyond_empty("reference")?,
        ring_bytes: ring_bytes / f64::from(EVENTS),
        file_bytes: bench.path("cost.dpt").metadata()?.len() as f64 / f64::from(EVENTS),
        masked_instructions: beyond_empty("masked")?,
    })
}
