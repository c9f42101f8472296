//! The line that shows a capture's progress on a terminal.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver};
use std::thread::Scope;
use std::time::Instant;

use dpa_trace::drain::Tally;
use indicatif::HumanBytes;
use rustix::fs::FileType;

use super::schedule;
use crate::terminal::brief;
use crate::terminal::status_line::StatusLine;

/// Gives the function that takes each new tally. The line is cleared when that function is dropped.
///
/// `prints` says whether events go to stdout, and `is_kept` whether the capture goes to a file. The
/// line has a thread of its own, so that a terminal that stalls cannot cost the capture an event.
pub fn show<'scope>(
    scope: &'scope Scope<'scope, '_>,
    prints: bool,
    is_kept: bool,
) -> impl FnMut(Tally) + Send + use<> {
    let (sender, tallies) = mpsc::sync_channel(1);
    // Events that go into a pipe may well come out on the same terminal.
    let is_stdout_a_file = rustix::fs::fstat(io::stdout())
        .is_ok_and(|found| FileType::from_raw_mode(found.st_mode).is_file());
    if io::stderr().is_terminal() && (!prints || is_stdout_a_file) {
        // The capture can do without its progress line.
        let _ = schedule::builder("progress").spawn_scoped(scope, move || draw(&tallies, is_kept));
    }
    move |tally| {
        let _ = sender.try_send((Instant::now(), tally));
    }
}

fn draw(tallies: &Receiver<(Instant, Tally)>, is_kept: bool) {
    let start = Instant::now();
    let (mut line, mut before) = (None, None::<(Instant, u64)>);
    for (now, tally) in tallies {
        let rate = before.replace((now, tally.emitted)).map(|(then, emitted)| {
            tally.emitted.saturating_sub(emitted) as f64 / (now - then).as_secs_f64()
        });
        let seconds = (now - start).as_secs_f64().round() as u64;
        line.get_or_insert_with(StatusLine::new).set(describe(seconds, tally, rate, is_kept));
    }
}

fn describe(seconds: u64, tally: Tally, rate: Option<f64>, is_kept: bool) -> String {
    let unless_zero = |count: u64, what: &str| {
        (count > 0).then(|| format!("{} {what}", brief::number(count as f64)))
    };
    // Only decoding can tell how many events a chunk held, so this loss is a share of the chunks.
    let overwritten = (tally.missed_chunks > 0).then(|| {
        let percent = 100.0 * tally.missed_chunks as f64 / tally.passed_chunks.max(1) as f64;
        format!("{}% overwritten", brief::number(percent.max(0.1)))
    });
    let losses = [
        overwritten,
        unless_zero(tally.dropped, "dropped"),
        unless_zero(tally.failed_claims, "failed claims"),
    ];
    let loss = Vec::from_iter(losses.into_iter().flatten()).join(", ");
    let rate = rate.map(|rate| format!(" ({}/s)", brief::number(rate))).unwrap_or_default();
    let parts = [
        Some(format!("{} events{rate}", brief::number(tally.emitted as f64))),
        is_kept.then(|| HumanBytes(tally.bytes).to_string()),
        Some(if loss.is_empty() { "no loss".to_owned() } else { loss }),
        unless_zero(tally.left_out, "units left out"),
    ];
    let parts = Vec::from_iter(parts.into_iter().flatten()).join(", ");
    format!("{}:{:02}  {parts}", seconds / 60, seconds % 60)
}
