//! Reads the counts and the histograms of a ring's selection area.

use std::collections::BTreeMap;

use dpa_wire::control::Control;
use dpa_wire::ring::{ATOMICS, Atomics, CONTROL, LINE};
use dpa_wire::selection::{Area, Histogram, SAMPLE_STEP, StandIn, UnitKey, Units};

use crate::Result;
use crate::capture::{LeftOut, SlowUnit, UnitCounts, UnitHistogram, UnitSite};
use crate::device::{Device, Layout, read_all, read_one};

/// Multiplying by this undoes a multiplication by [`SAMPLE_STEP`], modulo 2^64.
const PER_STEP: u64 = 0xf1de_83e1_9937_733d;
const _: () = assert!(SAMPLE_STEP.wrapping_mul(PER_STEP) == 1);

/// Gives the device's counts, and what each lane has left out. They are exact once no thread runs.
///
/// A line whose reserved words are not zero has been overwritten or could not be read, and is passed
/// over.
pub fn read_units(
    device: &mut (impl Device + ?Sized),
    layout: Layout,
) -> Result<(UnitCounts, Vec<LeftOut>)> {
    let mut lanes = vec![LeftOut::default(); layout.lanes as usize];
    let (area, control) = (layout.area(), read_one::<Control>(device, CONTROL)?);
    if area.histograms == 0 || !control.has_selected() {
        return Ok((UnitCounts::default(), lanes));
    }
    let stand_ins = read_all::<StandIn>(device, area.stand_in(0), area.geometry.lane_bits() + 1)?;
    for (index, stand_in) in
        stand_ins.iter().enumerate().filter(|(_, found)| found.reserved == [0; 6])
    {
        let lane = &mut lanes[index % layout.lanes as usize];
        let not_sampled = stand_in.phase.wrapping_mul(PER_STEP).saturating_sub(stand_in.sampled);
        lane.not_sampled = lane.not_sampled.saturating_add(not_sampled);
    }
    for (lane, units) in
        lanes.iter_mut().zip(read_all::<Units>(device, area.units(0), layout.lanes)?)
    {
        if units.reserved == [0; 6] {
            (lane.quick, lane.kept_though_quick) =
                (units.taken_back.wrapping_neg(), units.kept_though_quick);
        }
    }
    let counts = UnitCounts {
        left_out: lanes.iter().copied().sum(),
        frozen_by: frozen_by(device, control)?,
        histograms: histograms(device, area)?,
    };
    Ok((counts, lanes))
}

fn frozen_by(device: &mut (impl Device + ?Sized), control: Control) -> Result<Option<SlowUnit>> {
    // The mark is written last, so the unit is whole in a later copy.
    if Some(read_one::<Atomics>(device, ATOMICS)?.frozen_by_unit) != control.any_freeze_mark() {
        return Ok(None);
    }
    let Atomics { slow_key, slow_cycles: cycles, slow_timer: timer, .. } =
        read_one(device, ATOMICS)?;
    let key = UnitKey(slow_key);
    Ok(Some(SlowUnit { site: key.into(), lane: key.lane(), cycles, timer }))
}

/// Adds up the histograms of each site.
fn histograms(device: &mut (impl Device + ?Sized), area: Area) -> Result<Vec<UnitHistogram>> {
    let mut sites = BTreeMap::<Option<UnitSite>, BTreeMap<u16, u64>>::new();
    for index in 0..area.histograms {
        // Threads take histograms in order, so the first that is free ends them.
        let [is_taken, ..]: [u64; LINE / 8] = read_one(device, area.histogram(index))?;
        if index > 0 && is_taken == 0 {
            break;
        }
        let histogram: Histogram = read_one(device, area.histogram(index))?;
        let site = (histogram.key != 0).then(|| UnitKey(histogram.key).into());
        let used = (0..).zip(histogram.buckets).filter(|&(_, count)| count != 0);
        for (bucket, count) in used.filter(|_| histogram.reserved == [0; 6]) {
            let sum = sites.entry(site).or_default().entry(bucket).or_default();
            *sum = sum.saturating_add(count.wrapping_neg());
        }
    }
    let sites = sites.into_iter();
    Ok(sites
        .map(|(site, buckets)| UnitHistogram { site, buckets: buckets.into_iter().collect() })
        .collect())
}
