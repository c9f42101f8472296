//! Puts a snapshot into words and columns, for the screen and for plain text alike.

use dpa_trace::format::selection;
use dpa_trace::printable;

use super::snapshot::{Basis, Latency, Loss, NoisySite, Place, Snapshot, Thread, ThreadState};
use crate::terminal::message::count;
use crate::terminal::{brief, print};

/// The most sites that a plain snapshot lists.
const MAX_SITES: usize = 10;

/// How much a line should stand out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Heading,
    Warning,
    Alarm,
}

/// One line, whose text is safe to print.
pub struct Line {
    pub text: String,
    pub tone: Tone,
}

pub fn plain(snapshot: &Snapshot) -> String {
    let mut sites = sites(snapshot);
    sites.truncate(1 + MAX_SITES);
    let tables = [threads(snapshot, true), latencies(snapshot), sites];
    let parts =
        [summary(snapshot)].into_iter().chain(tables.into_iter().filter(|rows| rows.len() > 1));
    let join = |lines: Vec<Line>| String::from_iter(lines.into_iter().map(|line| line.text + "\n"));
    Vec::from_iter(parts.map(join)).join("\n")
}

/// The lines above the tables.
pub fn summary(snapshot: &Snapshot) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut add =
        |tone, text: String| lines.push(Line { text: printable(&text).into_owned(), tone });
    let state = match snapshot.ended {
        Some(reason) => format!("ended ({reason})"),
        None if snapshot.state == "waiting" => "waiting for its first thread".to_owned(),
        None => snapshot.state.to_owned(),
    };
    let mut title = vec![state, count(snapshot.lanes.into(), "lane")];
    title.extend(snapshot.settings.map(|settings| settings.to_string()));
    title.extend(snapshot.selection.iter().cloned());
    let tone = if snapshot.ended.is_some() { Tone::Warning } else { Tone::Plain };
    add(tone, format!("{}: {}", snapshot.device, title.join(", ")));
    if snapshot.settings.is_none() {
        return lines;
    }

    if snapshot.hung_threads > 0 {
        let is_sure =
            snapshot.threads.iter().any(|thread| thread.hung && !thread.hung_is_uncertain);
        let threads = count(snapshot.hung_threads as u64, "thread");
        add(Tone::Alarm, format!("{threads} {}HUNG", if is_sure { "" } else { "perhaps " }));
    }
    let rates = [(snapshot.wakeups_per_second, "wake-ups"), (snapshot.events_per_second, "events")];
    let rates = rates.map(|(rate, what)| Some(format!("{} {what}/s, ", brief::number(rate?))));
    let rates = String::from_iter(rates.into_iter().flatten());
    add(Tone::Plain, format!("{rates}{} in all", count(snapshot.events, "event")));
    if let Some(left_out) = selection::left_out(snapshot.left_out) {
        let rate = snapshot.left_out_per_second.map(|rate| format!(" ({}/s)", brief::number(rate)));
        add(Tone::Plain, left_out + &rate.unwrap_or_default());
    }

    let Loss { dropped, failed_claims, faults, frozen, overwritten, .. } = snapshot.loss;
    let tone =
        if dropped == 0 && failed_claims == 0 && faults == 0 { Tone::Plain } else { Tone::Warning };
    let (dropped, claims) = (count(dropped, "event"), count(failed_claims, "failed claim"));
    add(tone, format!("loss: {dropped} dropped, {claims}, {}", count(faults, "fault")));
    let history =
        snapshot.loss.history_ns.map(|ns| format!("holds the last {}, ", brief::time(ns)));
    let history = history.unwrap_or_default();
    add(Tone::Plain, format!("ring: {history}{} overwritten", count(overwritten, "event")));
    if frozen {
        let cause = snapshot.loss.frozen_by.as_deref().unwrap_or("a thread had a fault");
        add(Tone::Warning, format!("the ring is FROZEN: {cause}"));
    }
    lines
}

/// A heading, and a line for each row. The names are in the last column, where a narrow screen cuts.
fn table<const N: usize>(
    heading: [&str; N],
    rows: impl Iterator<Item = (Tone, [String; N])>,
    is_number: impl Fn(usize) -> bool,
) -> Vec<Line> {
    let heading = (Tone::Heading, heading.map(str::to_owned));
    let (tones, rows): (Vec<_>, Vec<_>) = [heading].into_iter().chain(rows).unzip();
    let text = print::table(&rows, is_number);
    text.lines().zip(tones).map(|(text, tone)| Line { text: text.to_owned(), tone }).collect()
}

/// Unless the table `is_wide`, it leaves out the rate of events, to make room for where a thread is.
pub fn threads(snapshot: &Snapshot, is_wide: bool) -> Vec<Line> {
    let row = |thread: &Thread| {
        let (tone, mark) = match thread {
            Thread { hung_is_uncertain: true, .. } => (Tone::Warning, "HUNG? "),
            Thread { hung: true, .. } => (Tone::Alarm, "HUNG "),
            Thread { state: ThreadState::Faulted, .. } => (Tone::Alarm, ""),
            _ => (Tone::Plain, ""),
        };
        let bound = if thread.for_is_lower_bound { "at least " } else { "" };
        let cells = [
            thread.lane.to_string(),
            thread.thread.map_or("-".to_owned(), |thread| thread.to_string()),
            format!("{mark}{}", thread.state.name()),
            thread.for_ns.map_or("-".to_owned(), |ns| format!("{bound}{}", brief::time(ns))),
            rate(thread.wakeups_per_second),
            if is_wide { rate(thread.events_per_second) } else { String::new() },
            whereabouts(thread),
        ];
        (tone, cells)
    };
    let events = if is_wide { " ev/s" } else { "" };
    let heading = ["lane", "thread", "state  ", "    for", "wake/s", events, "where"];
    table(heading, snapshot.threads.iter().map(row), |column| ![2, 6].contains(&column))
}

fn whereabouts(thread: &Thread) -> String {
    let object = thread.object.as_ref().map(|object| match object.name.as_ref().zip(object.key) {
        Some((name, key)) => format!("{name} (key {key})"),
        None => format!("{:#x}", object.handle),
    });
    let within = Vec::from_iter([&thread.kernel, &thread.span].into_iter().flatten().cloned());
    let parts = [
        object,
        thread.site.as_ref().and_then(file_and_line),
        (!within.is_empty()).then(|| format!("in {}", within.join(" > "))),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(" ")
}

pub fn latencies(snapshot: &Snapshot) -> Vec<Line> {
    let row = |latency: &Latency| {
        let from = match latency.from {
            Basis::Histogram => "histogram",
            Basis::Events => "events",
            Basis::KeptEvents => "kept only",
        };
        let cells = [
            brief::number(latency.count as f64),
            brief::time(latency.p50_ns),
            brief::time(latency.p99_ns),
            brief::time(latency.p999_ns),
            brief::time(latency.max_ns),
            from.to_owned(),
            latency.site.as_ref().map_or("other units".to_owned(), named),
        ];
        (Tone::Plain, cells)
    };
    let heading = ["count", "    p50", "    p99", "  p99.9", "    max", "from", "latency of"];
    table(heading, snapshot.latencies.iter().map(row), |column| column < 5)
}

pub fn sites(snapshot: &Snapshot) -> Vec<Line> {
    let row = |noisy: &NoisySite| {
        let (share, site) = (format!("{:.1}%", 100.0 * noisy.share), &noisy.site);
        (Tone::Plain, [rate(noisy.events_per_second), share, site.kind.clone(), named(site)])
    };
    let heading = [" ev/s", " share", "kind", "noisiest sites"];
    table(heading, snapshot.sites.iter().map(row), |column| column < 2)
}

fn rate(per_second: Option<f64>) -> String {
    per_second.map_or("-".to_owned(), brief::number)
}

fn named(place: &Place) -> String {
    file_and_line(place).map_or(place.name.clone(), |at| format!("{} {at}", place.name))
}

/// Leaves out the file's folders, for which a row has no room.
fn file_and_line(place: &Place) -> Option<String> {
    let file = place.file.rsplit('/').next().filter(|file| !file.is_empty())?;
    Some(format!("{file}:{}", place.line))
}
