//! `dpa-trace diff`.

use std::path::PathBuf;

use dpa_trace::Result;
use dpa_trace::analysis::{Diff, Difference, Key, MEDIAN, Report, Verdict};
use dpa_trace::format::{Nanoseconds, selection};

use crate::args::DiffArgs;
use crate::reading::{CaptureInput, summary};
use crate::terminal::message::{self, count};
use crate::terminal::{Exit, print};

pub fn run(args: &DiffArgs) -> Result<Exit> {
    let mut code = Exit::Done;
    let mut report = |paths: &[PathBuf], side: &str| {
        let (report, trace) = Report::of(&mut CaptureInput::new(paths, args.images.finder()))?;
        code = code.max(summary::files(trace.captures()));
        let muted = (!report.muted.is_empty())
            .then(|| format!("muted: {}", selection::first_few(&report.muted)));
        let frozen = report
            .frozen_by
            .iter()
            .map(|unit| format!("a slow unit froze the ring: {}", unit.message));
        for note in
            selection::left_out(report.left_out.reasons).into_iter().chain(muted).chain(frozen)
        {
            message::note(format_args!("{side}: {note}"));
        }
        Result::Ok(report)
    };
    let (before, after) = args.sides();
    let percentile = args.percentile.unwrap_or(MEDIAN);
    let diff =
        Diff::of_percentile(&report(before, "before")?, &report(after, "after")?, percentile);
    if args.json { print::json(&diff) } else { print::text(&describe(&diff)) }?;
    diff.warnings.iter().for_each(message::warning);
    if code != Exit::Done || !diff.has_found(args.threshold) {
        return Ok(code);
    }
    if let Some(threshold) = args.threshold {
        let what =
            if percentile == MEDIAN { "median".to_owned() } else { format!("p{percentile}") };
        message::failure(format_args!(
            "a kernel no longer runs or ends, or a {what} has grown by more than {threshold}%"
        ));
    }
    Ok(Exit::Found)
}

fn row(change: &str, key: &Key, numbers: [String; 3]) -> [String; 7] {
    let [before, after, percent] = numbers;
    [
        change.to_owned(),
        key.kind.clone(),
        key.name.clone(),
        key.function.clone().unwrap_or_default(),
        before,
        after,
        percent,
    ]
}

/// A timing with too few instances is still shown if it has doubled or halved.
fn latency(difference: &Difference) -> Option<[String; 7]> {
    let Difference { key, line, verdict, change_percent, before_ns, after_ns, .. } = difference;
    let change = match verdict {
        Verdict::Slower => "slower",
        Verdict::Faster => "faster",
        Verdict::TooFew if !(-50.0..100.0).contains(change_percent) => "too few to tell",
        _ => return None,
    };
    let [before, after] = [before_ns, after_ns].map(|&time_ns| Nanoseconds(time_ns).to_string());
    let mut row = row(change, key, [before, after, format!("{change_percent:+.1}%")]);
    row[3] += &line.map(|line| format!(", line {line}")).unwrap_or_default();
    Some(row)
}

fn describe(diff: &Diff) -> String {
    let [before, after] = ["before", "after"].map(|side| format!("p{} {side}", diff.percentile));
    let heading = ["change", "kind", "name", "function", &before, &after, ""];
    let mut rows = vec![heading.map(str::to_owned)];
    let lists = [
        ("unfinished", &diff.unfinished, 1),
        ("appeared", &diff.appeared, 1),
        ("vanished", &diff.vanished, 0),
    ];
    for (change, list, side) in lists {
        rows.extend(list.iter().map(|presence| {
            let mut numbers = <[String; 3]>::default();
            numbers[side] = count(presence.count, "time");
            row(change, &presence.key, numbers)
        }));
    }
    rows.extend(diff.latencies.iter().filter_map(latency));
    let table =
        if rows.len() > 1 { print::table(&rows, |column| column > 3) } else { String::new() };
    let verdict = if diff.has_found(None) { "" } else { "no change: " };
    let with = |verdict| {
        diff.latencies.iter().filter(|difference| difference.verdict == verdict).count() as u64
    };
    let biased = match with(Verdict::Biased) {
        0 => String::new(),
        biased => format!("; {biased} not compared, as biased by what was left out"),
    };
    format!(
        "{table}{verdict}{} within the noise, and {} with too few instances to tell{biased}\n",
        count(with(Verdict::WithinNoise), "timing"),
        with(Verdict::TooFew)
    )
}
