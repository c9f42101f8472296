//! The instant by which an export says what a source has left out on purpose.

use super::slice::{Args, Label, Scalar, Word};
use dpa_decode::decode::Trace;
use dpa_decode::format::selection;

/// The instant's name, class and kind, and the name of its track.
pub(super) const NAME: &str = "left_out";

pub(super) fn label() -> Label {
    let [name, class, kind] = [NAME; 3].map(str::to_owned);
    Label { name, class, kind, ..Label::default() }
}

/// Gives `None` if the source has never sampled, muted or timed anything.
pub(super) fn arguments(trace: &Trace, source: usize) -> Option<Args> {
    let traced = &trace.sources()[source];
    let (recording, image) = (trace.recording(traced), &*traced.image);
    let (left_out, muted) = (recording.units.left_out, selection::muted_in(trace, source));
    let frozen_by = (recording.units.frozen_by.as_ref())
        .map(|unit| selection::slow_unit(unit, &traced.source.boot, Some(image), traced.shift_ns));
    let texts = [
        ("selection", selection::history(&recording.selections, Some(image))),
        ("muted", (!muted.is_empty()).then(|| muted.join("; "))),
        ("frozen_by", frozen_by),
    ];
    if left_out.units() == 0 && texts.iter().all(|(_, text)| text.is_none()) {
        return None;
    }
    let counts = [
        ("units", left_out.units()),
        ("not_sampled", left_out.not_sampled),
        ("quick", left_out.quick),
        ("kept_though_quick", left_out.kept_though_quick),
    ];
    let counts = counts.map(|(name, count)| (Word::once(name), Scalar::Unsigned(count)));
    let texts = texts.map(|(name, text)| Some((Word::once(name), Scalar::Text(text?))));
    Some(counts.into_iter().chain(texts.into_iter().flatten()).collect())
}
