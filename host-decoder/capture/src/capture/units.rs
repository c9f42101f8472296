//! What a device has counted of its units of work, since it started.

use std::collections::BTreeMap;

use dpa_wire::selection::{Histogram, UnitKey};
use serde::{Deserialize, Serialize};

/// The payload of a units block. The fields' names are the JSON keys.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct UnitCounts {
    /// The totals.
    pub left_out: LeftOut,
    /// The slow unit that has frozen the ring.
    pub frozen_by: Option<SlowUnit>,
    /// One for each site whose units were timed.
    pub histograms: Vec<UnitHistogram>,
}

/// How many units were left out on purpose, and why. The fields' names are the JSON keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LeftOut {
    /// The units that sampling passed over.
    pub not_sampled: u64,
    /// The units whose events were taken back.
    pub quick: u64,
    /// The units that were quick, and were recorded all the same because they had published.
    pub kept_though_quick: u64,
}

impl LeftOut {
    /// The units that have no events.
    pub fn units(self) -> u64 {
        self.not_sampled.saturating_add(self.quick)
    }

    /// Adds up the counts of several sources, each with its boot's id. Counts start at the boot, so of
    /// the sources that share one, such as the parts of a split, only the latest counts.
    pub fn of_boots(sources: impl IntoIterator<Item = (u64, Self)>) -> Self {
        let mut latest = BTreeMap::new();
        for (boot, counts) in sources {
            let known = latest.entry(boot).or_insert(counts);
            *known = std::cmp::max_by_key(*known, counts, |it| (it.units(), it.kept_though_quick));
        }
        latest.into_values().sum()
    }
}

impl std::iter::Sum for LeftOut {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            not_sampled: sum.not_sampled.saturating_add(part.not_sampled),
            quick: sum.quick.saturating_add(part.quick),
            kept_though_quick: sum.kept_though_quick.saturating_add(part.kept_though_quick),
        })
    }
}

/// The site that begins a unit. `Image::site_of_unit` looks it up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct UnitSite {
    /// Its id in the site table.
    pub id: u16,
    /// For a generic site, the function's address less the site table's.
    pub function: i32,
}

impl From<UnitKey> for UnitSite {
    fn from(key: UnitKey) -> Self {
        Self { id: key.site(), function: key.function() }
    }
}

/// A unit that has frozen the ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SlowUnit {
    /// Its site.
    pub site: UnitSite,
    /// Its lane.
    pub lane: u32,
    /// Its duration.
    pub cycles: u64,
    /// The timer at its end.
    pub timer: u64,
}

/// The durations of one site's units.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnitHistogram {
    /// `None` for the units of all sites that found no histogram of their own.
    pub site: Option<UnitSite>,
    /// The index and the count of each bucket that is not empty, in order.
    pub buckets: Vec<(u16, u64)>,
}

impl UnitHistogram {
    /// The durations in cycles that each bucket stands for, and its count.
    pub fn ranges(&self) -> impl Iterator<Item = (std::ops::Range<u64>, u64)> {
        let last = Histogram::bucket(Histogram::MAX_CYCLES, 0) as usize / 8;
        self.buckets
            .iter()
            .map(move |&(index, count)| (Histogram::range(last.min(index.into())), count))
    }
}
