//! How fast a capture decodes.

use anyhow::{Context, Result, ensure};

use super::{Bench, Taken, heading, peers, row};
use crate::{shell, tools};

const MILLIONS: u64 = 10;
const EVENTS: u64 = MILLIONS * 1_000_000;
/// Fewer, since it is slow, and no faster on more.
const CTF_EVENTS: u64 = 4_000_000;

pub(super) fn run(bench: &Bench) -> Result<()> {
    tools::ensure(&[tools::BABELTRACE])?;
    peers::ctf(bench, 16, CTF_EVENTS)?;
    let babeltrace = |words| {
        anyhow::Ok(Taken::at_best(&mut bench.program("babeltrace2", words))?.rate(CTF_EVENTS))
    };
    let (stream, image) = peers::defmt_stream(bench, "")?;
    let words = [peers::defmt_print()?, image, stream];
    let print = |then: &str| {
        let mut sh = bench.program("sh", "-c");
        sh.arg(format!("exec \"$0\" -e \"$1\" < \"$2\" {then}")).args(&words);
        sh
    };
    ensure!(
        shell::read(&mut print("| wc -l"))?.trim().parse() == Ok(peers::DEFMT_EVENTS),
        "defmt-print lost events"
    );
    let (dummy, ctf_text, defmt) = (
        babeltrace("ctf -o dummy")?,
        babeltrace("ctf")?,
        Taken::at_best(&mut print(""))?.rate(peers::DEFMT_EVENTS),
    );

    let (small, wide, large) = (
        bench.capture("flood", 16, MILLIONS)?,
        bench.capture("flood", 256, MILLIONS)?,
        bench.capture("flood", 16, 10 * MILLIONS)?,
    );
    let taken = |words: &str, file: &str| Taken::at_best(bench.command(words).arg(file));
    let count = Taken::at_best(
        bench.program("taskset", "-c 0").arg(&bench.dpa_trace).args(["info", &small]),
    )?;
    let text = taken("decode", &small)?;
    let ours = text.rate(EVENTS);
    heading(&[
        "Decoding 10 million events on 16 lanes",
        "Million events a second",
        "MB",
        "Against",
    ]);
    let line = |label: &str, taken: Taken, events: u64, against: &[(&str, f64)]| {
        let rate = taken.rate(events);
        let against = Vec::from_iter(
            against.iter().map(|(name, other)| format!("{:.2} times {name}", rate / other)),
        );
        row(label, [format!("{rate:.1}"), format!("{:.0}", taken.megabytes), against.join("; ")]);
    };
    line(
        "Count, on one core",
        count,
        EVENTS,
        &[(&format!("babeltrace2 `-o dummy`, at {dummy:.2}"), dummy)],
    );
    line("Count, on all cores", taken("info", &small)?, EVENTS, &[]);
    line(
        "Text",
        text,
        EVENTS,
        &[
            (&format!("babeltrace2, at {ctf_text:.2}"), ctf_text),
            (&format!("defmt-print, at {defmt:.2}"), defmt),
        ],
    );
    line("JSON Lines", taken("decode --format jsonl", &small)?, EVENTS, &[("text", ours)]);
    line("`report`", taken("report", &small)?, EVENTS, &[("text", ours)]);
    line("Text, on 256 lanes", taken("decode", &wide)?, EVENTS, &[("text", ours)]);
    line(
        "Text, of 100 million",
        Taken::by(bench.command("decode").arg(&large))?,
        10 * EVENTS,
        &[("text", ours)],
    );

    let from = bench.json(&format!("info {large}"))?["last_time_ns"]
        .as_u64()
        .context("it has no event")?
        / 4
        * 3;
    let window = format!("decode --from {from}ns --to {}ns", from + 1_000_000);
    let (shown, took) = (
        bench.command(&window).arg(&large).output()?.stdout.split(|&byte| byte == b'\n').count(),
        taken(&window, &large)?,
    );
    row(
        "One millisecond out of those",
        [
            String::new(),
            format!("{:.0}", took.megabytes),
            format!("{:.0} ms, for {shown} lines", took.seconds * 1e3),
        ],
    );
    Ok(())
}
