//! `dpa-trace diff`.

use std::path::PathBuf;
use std::process::ExitCode;

use dpa_trace::Result;
use dpa_trace::analysis::{Diff, Difference, Key, Report, Verdict};
use dpa_trace::export::Nanoseconds;

use crate::args::DiffArgs;
use crate::message::{self, count};
use crate::reading::Reading;
use crate::{FOUND, print, summary};

pub fn run(args: &DiffArgs) -> Result<ExitCode> {
    let mut code = ExitCode::SUCCESS;
    let mut report = |paths: &[PathBuf]| {
        let (report, trace) = Report::of(&mut Reading::new(paths, args.images.finder()))?;
        code = Some(summary::files(trace.captures()))
            .filter(|&own| own != ExitCode::SUCCESS)
            .unwrap_or(code);
        Result::Ok(report)
    };
    let (before, after) = args.sides();
    let diff = Diff::new(&report(before)?, &report(after)?);
    if args.json { print::json(&diff) } else { print::text(&describe(&diff)) }?;
    diff.warnings.iter().for_each(message::warning);
    if code != ExitCode::SUCCESS || !diff.has_found(args.threshold) {
        return Ok(code);
    }
    if let Some(threshold) = args.threshold {
        message::failure(format_args!("a median has grown by more than {threshold}%"));
    }
    Ok(ExitCode::from(FOUND))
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

fn describe(diff: &Diff) -> String {
    let changed =
        diff.latencies.iter().filter(|difference| difference.verdict <= Verdict::Faster).map(
            |difference| {
                let Difference { key, verdict, change_percent, before, after } = difference;
                let [before, after] =
                    [before, after].map(|side| Nanoseconds(side.percentile(50)).to_string());
                row(
                    if *verdict == Verdict::Slower { "slower" } else { "faster" },
                    key,
                    [before, after, format!("{change_percent:+.1}%")],
                )
            },
        );
    let appeared = diff.appeared.iter().map(|new| {
        row("appeared", &new.key, [String::new(), count(new.count, "event"), String::new()])
    });
    let vanished = diff.vanished.iter().map(|old| {
        row("vanished", &old.key, [count(old.count, "event"), String::new(), String::new()])
    });
    let heading =
        ["change", "kind", "name", "function", "p50 before", "p50 after", ""].map(str::to_owned);
    let rows: Vec<_> =
        [heading].into_iter().chain(changed).chain(appeared).chain(vanished).collect();
    let table = if rows.len() > 1 {
        print::table(&rows, |column| column > 3)
    } else {
        "no change\n".to_owned()
    };
    let with = |verdict| {
        diff.latencies.iter().filter(|difference| difference.verdict == verdict).count() as u64
    };
    format!(
        "{table}{} within the noise, and {} with too few instances to tell\n",
        count(with(Verdict::WithinNoise), "timing"),
        with(Verdict::TooFew)
    )
}
