//! Sums up one interval by site: how long kernels, spans and waits took, and which sites record most.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use dpa_trace::analysis::Topic;
use dpa_trace::capture::{UnitCounts, UnitHistogram};
use dpa_trace::device::Boot;
use dpa_trace::image::{Image, Site};
use dpa_wire::site::UNIT;
use dpa_wire::vocabulary::Kind;
use foldhash::HashMap;

use super::snapshot::{Basis, Latency, NoisySite};
use super::window::Counted;

#[derive(Default)]
struct Durations {
    /// Nanoseconds, each with the number of durations that it stands for.
    weighted: Vec<(u64, f64)>,
    measured: u64,
}

impl Durations {
    fn add(&mut self, nanoseconds: u64, weight: f64, measured: u64) {
        self.weighted.push((nanoseconds, weight));
        self.measured = self.measured.saturating_add(measured);
    }

    /// For each number of thousandths, the least duration that so many do not exceed.
    fn quantiles<const N: usize>(&mut self, thousandths: [u32; N]) -> [u64; N] {
        self.weighted.sort_unstable_by_key(|&(nanoseconds, _)| nanoseconds);
        let total: f64 = self.weighted.iter().map(|(_, weight)| weight).sum();
        thousandths.map(|thousandths| {
            let (rank, mut seen) = (total * f64::from(thousandths) / 1000.0, 0.0);
            let found = self.weighted.iter().find(|(_, weight)| {
                seen += weight;
                seen >= rank
            });
            found.or(self.weighted.last()).map_or(0, |&(nanoseconds, _)| nanoseconds)
        })
    }

    fn summary(mut self, site: Option<&Site>, from: Basis) -> Latency {
        let [p50_ns, p99_ns, p999_ns, max_ns] = self.quantiles([500, 990, 999, 1000]);
        let topic = site.map(|site| match site.known_kind {
            Some(Kind::KernelEnter) => Topic::Kernel,
            Some(Kind::WaitBegin) => Topic::Wait,
            Some(Kind::PollBegin) => Topic::Poll,
            Some(Kind::ChannelSend | Kind::ChannelReceive) => Topic::Channel,
            _ => Topic::Span,
        });
        let (site, count) = (site.map(Into::into), self.measured);
        Latency { topic, site, from, count, p50_ns, p99_ns, p999_ns, max_ns }
    }
}

/// The statistics of one interval. Each map's key is a site's id.
pub struct BySite<'a> {
    image: &'a Image,
    from_histograms: BTreeMap<Option<u32>, Durations>,
    from_events: BTreeMap<u32, Durations>,
    events: HashMap<u32, f64>,
}

impl<'a> BySite<'a> {
    pub fn new(image: &'a Image) -> Self {
        let (from_histograms, from_events, events) = Default::default();
        Self { image, from_histograms, from_events, events }
    }

    /// Takes the units that the device has timed between two readings, each at the top of its bucket.
    pub fn add_histograms(&mut self, now: &UnitCounts, before: &UnitCounts, boot: &Boot) {
        for histogram in &now.histograms {
            let old = before.histograms.iter().find(|old| old.site == histogram.site);
            let old = old.into_iter().flat_map(UnitHistogram::ranges);
            let old = BTreeMap::from_iter(old.map(|(cycles, count)| (cycles.end, count)));
            let site = histogram.site.and_then(|unit| Some(self.image.site_of_unit(unit)?.id));
            for (cycles, count) in histogram.ranges() {
                if let new @ 1.. = count.saturating_sub(*old.get(&cycles.end).unwrap_or(&0)) {
                    let durations = self.from_histograms.entry(site).or_default();
                    durations.add(boot.cycles_in_ns(cycles.end), new as f64, new);
                }
            }
        }
    }

    /// Takes some of a lane's events, each of which stands for `weight` events of the interval.
    pub fn add_events(&mut self, events: &[Counted], weight: f64) {
        for event in events {
            *self.events.entry(event.site).or_default() += weight;
            if let Some((begin, nanoseconds)) = event.ends {
                self.from_events.entry(begin).or_default().add(nanoseconds, weight, 1);
            }
        }
    }

    /// The part of the timed units that are activations. A lane's own count of quick units does not
    /// tell activations from spans.
    pub fn share_of_activations(&self) -> f64 {
        let (mut activations, mut all) = (0.0, 0.0);
        for (site, durations) in &self.from_histograms {
            if let Some(site) = site.and_then(|site| self.image.site(site)) {
                all += durations.measured as f64;
                if site.known_kind == Some(Kind::KernelEnter) {
                    activations += durations.measured as f64;
                }
            }
        }
        if all > 0.0 {
            return activations / all;
        }
        let is_unit =
            |site: &Site| site.known_kind == Some(Kind::SpanBegin) && site.flags & UNIT != 0;
        if self.image.sites().any(is_unit) { 0.0 } else { 1.0 }
    }

    pub fn noisiest(&self, seconds: Option<f64>) -> Vec<NoisySite> {
        let mut sites = Vec::from_iter(self.events.iter().map(|(&site, &events)| (site, events)));
        sites.sort_by(|one, other| other.1.total_cmp(&one.1).then(one.0.cmp(&other.0)));
        let total: f64 = sites.iter().map(|(_, events)| events).sum();
        let describe = |(site, events): (u32, f64)| {
            Some(NoisySite {
                site: self.image.site(site)?.into(),
                share: events / total,
                events_per_second: seconds.map(|seconds| events / seconds),
            })
        };
        sites.into_iter().filter_map(describe).collect()
    }

    /// A site's histogram takes the place of its events, since the histogram misses no unit.
    pub fn latencies(mut self, basis_of_events: Basis) -> Vec<Latency> {
        self.from_events.retain(|&site, _| !self.from_histograms.contains_key(&Some(site)));
        let timed = self.from_histograms.into_iter().map(|(site, durations)| {
            durations.summary(site.and_then(|site| self.image.site(site)), Basis::Histogram)
        });
        let decoded = self
            .from_events
            .into_iter()
            .map(|(site, durations)| durations.summary(self.image.site(site), basis_of_events));
        let mut latencies = Vec::from_iter(timed.chain(decoded));
        latencies.sort_by_key(|latency| Reverse(latency.count));
        latencies
    }
}

#[cfg(test)]
mod tests {
    use super::Durations;

    #[test]
    fn a_quantile_is_the_least_duration_that_covers_its_share_of_the_weight() {
        let weighted = vec![(40, 1.0), (10, 500.0), (30, 9.0), (20, 490.0)];
        let quantiles = Durations { weighted, measured: 4 }.quantiles([500, 501, 990, 999, 1000]);
        assert_eq!(quantiles, [10, 20, 20, 30, 40]);
    }
}
