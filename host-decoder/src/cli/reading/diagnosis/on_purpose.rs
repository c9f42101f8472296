//! Explains the events that a capture lacks because the user asked for that.

use dpa_trace::analysis::FreezingUnit;
use dpa_trace::decode::Trace;
use dpa_trace::format::selection;

/// A phrase for the units that were left out, and one for the muted sites.
pub(super) fn left_out(trace: &Trace) -> Vec<String> {
    let left_out = trace.left_out();
    let flags = [(left_out.not_sampled, "--sample"), (left_out.quick, "--keep-slower-than")];
    let flags = Vec::from_iter(flags.iter().filter(|(units, _)| *units > 0).map(|(_, flag)| *flag));
    let units =
        selection::left_out(left_out).map(|units| format!("{units} ({})", flags.join(" and ")));
    // A mute explains nothing if no thread has ever come.
    let has_run = trace.sources().iter().any(|traced| traced.source.boot.site_table.is_some());
    let muted = Some(selection::all_muted(trace)).filter(|muted| has_run && !muted.is_empty());
    let muted =
        muted.map(|muted| format!("--mute has switched off {}", selection::first_few(&muted)));
    units.into_iter().chain(muted).collect()
}

/// A phrase for each ring that a slow unit has frozen.
pub(super) fn freezes(trace: &Trace) -> Vec<String> {
    let units = FreezingUnit::all(trace).into_iter();
    units
        .map(|unit| {
            format!("a slow unit froze the ring, as --freeze-slower-than asks: {}", unit.message)
        })
        .collect()
}
