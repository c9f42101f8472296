//! Says in words what a device leaves out on purpose.

use std::collections::BTreeSet;

use dpa_capture::capture::{LeftOut, SlowUnit};
use dpa_capture::device::{Boot, Muted, Selection};
use dpa_capture::image::Image;
use dpa_wire::control::Control;

use super::Nanoseconds;
use crate::decode::Trace;

/// The most muted sites that are named.
const MAX_NAMED: usize = 6;

/// One phrase for each part of a selection that is on, such as `keep slower than 50 µs`.
pub fn selection(selection: &Selection, image: Option<&Image>) -> Vec<String> {
    let parts = [
        selection.sample.map(|one_in| format!("sample 1 in {one_in}")),
        selection
            .keep_slower_than_ns
            .map(|limit| format!("keep slower than {}", Nanoseconds(limit))),
        selection
            .freeze_slower_than_ns
            .map(|limit| format!("freeze slower than {}", Nanoseconds(limit))),
        (!selection.muted.is_empty()).then(|| format!("muted: {}", muted(&selection.muted, image))),
    ];
    parts.into_iter().flatten().collect()
}

/// Each of a source's selections in turn, as one phrase, unless it has none.
pub fn history(selections: &[Selection], image: Option<&Image>) -> Option<String> {
    let phrases = selections
        .iter()
        .map(|one| if one.is_off() { "off".to_owned() } else { selection(one, image).join(", ") });
    (!selections.is_empty()).then(|| Vec::from_iter(phrases).join("; then "))
}

/// The parts of a selection that a lane's flags name. The flags do not have the values.
pub(super) fn flags(flags: u8) -> impl Iterator<Item = &'static str> {
    let names = [
        (Control::SAMPLE, "sampling"),
        (Control::KEEP_SLOW, "keeping slow units"),
        (Control::FREEZE_SLOW, "freeze on a slow unit"),
        (Control::MUTE, "muting"),
    ];
    names.into_iter().filter(move |(flag, _)| flags & flag != 0).map(|(_, name)| name)
}

/// Each muted site as `NAME at FILE:LINE`.
pub fn muted_sites(muted: &Muted, image: &Image) -> Vec<String> {
    let sites = image.sites().filter(|site| muted.contains(site));
    let named = sites.map(|site| match site.file.as_str() {
        "" => site.name.clone(),
        file => format!("{} at {file}:{}", site.name, site.line),
    });
    BTreeSet::from_iter(named).into_iter().collect()
}

/// The same for all that a source had muted at any time, as far as the trace has been read.
pub fn muted_in(trace: &Trace, source: usize) -> Vec<String> {
    match trace.muted(source) {
        Some(muted) if muted.is_empty() => Vec::new(),
        Some(muted) => muted_sites(&muted, &trace.sources()[source].image),
        None => vec!["unknown sites, before the capture began".to_owned()],
    }
}

/// The same for all sources.
pub fn all_muted(trace: &Trace) -> Vec<String> {
    let sites = (0..trace.sources().len()).flat_map(|source| muted_in(trace, source));
    BTreeSet::from_iter(sites).into_iter().collect()
}

/// The first few muted sites, as one phrase.
pub fn muted(muted: &Muted, image: Option<&Image>) -> String {
    image.map_or("some sites".to_owned(), |image| first_few(&muted_sites(muted, image)))
}

/// The first few of these sites, as one phrase.
pub fn first_few(sites: &[String]) -> String {
    match sites.len().saturating_sub(MAX_NAMED) {
        0 => sites.join("; "),
        others => format!("{}; and {others} more", sites[..MAX_NAMED].join("; ")),
    }
}

/// Such as `1,990 units left out on purpose: 1,000 not sampled and 990 quick`, unless there are none.
pub fn left_out(left_out: LeftOut) -> Option<String> {
    let LeftOut { not_sampled, quick, .. } = left_out;
    let reason = match (not_sampled, quick) {
        (0, 0) => return None,
        (_, 0) => "not sampled".to_owned(),
        (0, _) => "quick".to_owned(),
        _ => format!("{} not sampled and {} quick", grouped(not_sampled), grouped(quick)),
    };
    let noun = if left_out.units() == 1 { "unit" } else { "units" };
    let joint = if not_sampled == 0 || quick == 0 { ", as" } else { ":" };
    Some(format!(
        "{} {noun} of work left out on purpose{joint} {reason}",
        grouped(left_out.units())
    ))
}

/// Names the unit that has frozen a ring. `shift_ns` is the boot's start on the trace's time axis.
pub fn slow_unit(unit: &SlowUnit, boot: &Boot, image: Option<&Image>, shift_ns: u64) -> String {
    let name = match image.and_then(|image| image.site_of_unit(unit.site)) {
        Some(site) => format!("{} at {}:{}", site.name, site.file, site.line),
        None => "a unit".to_owned(),
    };
    let ended_ns =
        u64::try_from(boot.since_start_ns(unit.timer)).unwrap_or(0).saturating_add(shift_ns);
    format!(
        "{name} took {} on lane {}, and ended at {:.3} µs",
        Nanoseconds(boot.cycles_in_ns(unit.cycles)),
        unit.lane,
        ended_ns as f64 / 1e3
    )
}

fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    Vec::from_iter(groups).join(",")
}
