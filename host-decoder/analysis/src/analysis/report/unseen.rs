//! Finds the sites that may have run although the trace has none of their events.

use std::collections::BTreeSet;

use dpa_wire::vocabulary::{Class, Kind};

use crate::analysis::omissions::Omissions;
use crate::analysis::{Key, Label};
use dpa_capture::image::Site;
use dpa_decode::decode::Trace;

/// The sites whose events may all have been left out on purpose.
pub(super) fn sites(trace: &Trace, omissions: &[Omissions]) -> BTreeSet<Key> {
    let mut unseen = BTreeSet::new();
    for (traced, omissions) in trace.sources().iter().zip(omissions) {
        let recording = trace.recording(traced);
        let timed = recording
            .units
            .histograms
            .iter()
            .map(|histogram| Some(traced.image.site_of_unit(histogram.site?)?.id));
        // An activation that was taken back has still been timed. So if the histograms name the site
        // of every unit, a kernel that has no histogram and no event did not run.
        let timed = timed.collect::<Option<Vec<_>>>().filter(|timed| {
            !timed.is_empty() && !omissions.lacks_unsampled && recording.end_reason.is_some()
        });
        let may_be_in_unit = |site: &&Site| match (site.known_kind, &timed) {
            (Some(Kind::KernelEnter), Some(timed)) => timed.contains(&site.id),
            // A fault is recorded whatever becomes of its unit.
            _ => site.known_class != Some(Class::FAULT),
        };
        let in_units =
            traced.image.sites().filter(|_| omissions.lacks_units()).filter(may_be_in_unit);
        let sites = in_units.chain(omissions.muted.iter().copied());
        unseen.extend(sites.map(|site| Key::new(&site.kind, &Label::new(site, site.into()))));
    }
    unseen
}
