//! Reads a device, and makes a snapshot from the difference to the reading before.
//!
//! The device's counters give each rate. The window only says how a lane's events divide among sites.

use std::fs::File;
use std::path::Path;
use std::time::Instant;

use dpa_trace::capture::{Capture, Source, UnitCounts, Writer};
use dpa_trace::decode::Trace;
use dpa_trace::device::{Boot, Device, State, unix_ns};
use dpa_trace::drain::{ExcerptReader, Reading};
use dpa_trace::format::selection;
use dpa_trace::image::{Finder, VerifiedImage};
use dpa_trace::{Error, Result};
use dpa_wire::vocabulary::Class;
use rustix::fs::MemfdFlags;

use super::latency::BySite;
use super::snapshot::{Basis, Loss, Snapshot, ThreadState};
use super::threads::{Context, LaneHistory};
use super::window::{Counted, LaneWindow, Objects};
use crate::recording::target::Target;

pub struct Watcher {
    target: Target,
    finder: Finder,
    objects: Objects,
    boot: Option<WatchedBoot>,
}

impl Watcher {
    pub fn new(target: Target, finder: Finder) -> Self {
        Self { target, finder, objects: Objects::default(), boot: None }
    }

    pub fn refresh(&mut self) -> Result<Snapshot> {
        // Asked first, so that the snapshot of a device that has ended has all its events.
        let ending = self.target.device().ending();
        let state = match State::read(self.target.device())? {
            State::Ended | State::Faulted if ending.is_none() => State::Running,
            state => state,
        };
        let boot = Boot::read(self.target.device())?;
        let mut snapshot = Snapshot {
            device: self.target.origin().device.unwrap_or_default(),
            state: state.name(),
            ended: ending.map(Into::into),
            lanes: boot.as_ref().map_or(0, |boot| boot.layout.lanes),
            ..Snapshot::default()
        };
        // The ring's header is complete only once a thread has attached.
        let id = boot.filter(|boot| boot.site_table.is_some()).map(|boot| boot.id);
        if self.boot.take_if(|watched| Some(watched.boot.id) != id).is_some() {
            self.objects.forget_those_of_the_device();
        }
        if self.boot.is_none() && id.is_some() {
            let identified = self.target.identify(&mut self.finder)?;
            self.boot = identified.map(|(source, image)| WatchedBoot::new(source, image));
        }
        let device = self.target.device();
        for object in ExcerptReader::take_objects(device)? {
            self.objects.declare_on_host(object);
        }
        if let Some(boot) = &mut self.boot {
            boot.fill(&mut snapshot, device, &self.finder, &mut self.objects)?;
        }
        Ok(snapshot)
    }
}

/// All that is forgotten when the device restarts.
struct WatchedBoot {
    boot: Boot,
    image: VerifiedImage,
    reader: ExcerptReader,
    lanes: Vec<LaneHistory>,
    before: Option<(Instant, Reading)>,
}

impl WatchedBoot {
    fn new(source: Source, image: VerifiedImage) -> Self {
        let boot = source.boot.clone();
        let lanes = (0..boot.layout.lanes).map(|_| LaneHistory::default()).collect();
        Self { boot, image, reader: ExcerptReader::new(source), lanes, before: None }
    }

    /// Leaves the snapshot as it is if the device restarts meanwhile.
    fn fill(
        &mut self,
        snapshot: &mut Snapshot,
        device: &mut dyn Device,
        finder: &Finder,
        objects: &mut Objects,
    ) -> Result<()> {
        let mut reading = self.reader.read(device)?;
        let (read_at, read_at_unix_ns) = (Instant::now(), unix_ns());
        let newest = in_memory(finder, |out| self.reader.copy_newest(device, out))?;
        let Some(trace) = newest else { return Ok(()) };
        if self.before.is_none()
            && let Some(oldest) = in_memory(finder, |out| self.reader.copy_oldest(device, out))?
        {
            for lane in oldest.lane_indices() {
                LaneWindow::decode(&oldest, lane, objects)?;
            }
        }
        // All lanes come first, since a thread may wait on an object that another thread declares.
        let windows = trace.lane_indices().map(|lane| LaneWindow::decode(&trace, lane, objects));
        let windows = windows.collect::<Result<Vec<_>>>()?;

        let has_ended = snapshot.ended.is_some();
        let (then, before) = self.before.take().filter(|_| !has_ended).unzip();
        let old_lanes = before.iter().flat_map(|before| &before.counts.lanes);
        for (lane, old) in reading.counts.lanes.iter_mut().zip(old_lanes) {
            // A reading lacks the unpublished events of a lane that it caught in the middle of a store.
            lane.emitted = lane.emitted.max(old.emitted);
        }
        snapshot.interval_ns = then.map(|then| (read_at - then).as_nanos() as u64);
        let now_ns = trace.epoch_ns().map(|epoch_ns| i128::from(read_at_unix_ns) - epoch_ns);
        let context = Context {
            reading: &reading,
            before: before.as_ref(),
            image: &self.image,
            objects,
            read_at,
            now_ns: now_ns.and_then(|now_ns| now_ns.try_into().ok()),
            has_ended,
            is_coherent: device.is_coherent(),
        };
        add_totals(snapshot, &context, &self.boot);
        snapshot.loss = loss(&context, &windows, &self.boot);
        add_threads_and_sites(snapshot, &context, &windows, &mut self.lanes, &self.boot);
        self.before = Some((read_at, reading));
        Ok(())
    }
}

/// Opens the capture that `copy` writes, unless `copy` says that the device has restarted.
fn in_memory(finder: &Finder, copy: impl FnOnce(Writer) -> Result<bool>) -> Result<Option<Trace>> {
    let name = Path::new("the copy of the ring");
    let unwritable = |cause| Error::file("write", name, cause);
    let file = rustix::fs::memfd_create("dpa-trace-top", MemfdFlags::CLOEXEC);
    let file = File::from(file.map_err(|cause| unwritable(cause.into()))?);
    if !copy(Writer::new(file.try_clone().map_err(unwritable)?, name)?)? {
        return Ok(None);
    }
    Trace::open(vec![Capture::from_file(file, name)?], finder.clone()).map(Some)
}

fn seconds(snapshot: &Snapshot) -> Option<f64> {
    snapshot.interval_ns.map(|interval_ns| interval_ns.max(1) as f64 / 1e9)
}

/// How much a counter has grown since the reading before, or else since the device's start.
fn growth(context: &Context, counter: impl Fn(&Reading) -> u64) -> u64 {
    counter(context.reading).saturating_sub(context.before.map_or(0, &counter))
}

fn add_totals(snapshot: &mut Snapshot, context: &Context, boot: &Boot) {
    let (reading, seconds) = (context.reading, seconds(snapshot));
    let rate = |counter: fn(&Reading) -> u64| Some(growth(context, counter) as f64 / seconds?);
    snapshot.lanes = boot.layout.lanes;
    snapshot.settings = Some(reading.settings);
    snapshot.selection = selection::selection(&reading.selection, Some(context.image));
    snapshot.events = reading.counts.emitted();
    snapshot.events_per_second = rate(|reading| reading.counts.emitted());
    snapshot.left_out = reading.units.left_out;
    snapshot.left_out_per_second = rate(|reading| reading.units.left_out.units());
}

fn loss(context: &Context, windows: &[LaneWindow], boot: &Boot) -> Loss {
    let Reading { counts, units, lanes, .. } = context.reading;
    let history = lanes.iter().zip(windows).filter_map(|(lane, window)| {
        let start_ns = boot.since_start_ns(lane.overwritten?.until_timer);
        u64::try_from(i128::from(window.last.as_ref()?.time_ns) - start_ns).ok()
    });
    let faults = counts.lanes.iter().map(|lane| lane.faults);
    let overwritten = lanes.iter().filter_map(|lane| Some(lane.overwritten?.events));
    Loss {
        dropped: counts.dropped(),
        failed_claims: counts.failed_claims,
        faults: faults.fold(counts.laneless_faults, u64::saturating_add),
        frozen: counts.frozen,
        frozen_by: units
            .frozen_by
            .map(|unit| selection::slow_unit(&unit, boot, Some(context.image), 0)),
        overwritten: overwritten.fold(0, u64::saturating_add),
        history_ns: history.min(),
    }
}

fn add_threads_and_sites(
    snapshot: &mut Snapshot,
    context: &Context,
    windows: &[LaneWindow],
    histories: &mut [LaneHistory],
    boot: &Boot,
) {
    let (reading, seconds) = (context.reading, seconds(snapshot));
    let mut sites = BySite::new(context.image);
    let no_units = UnitCounts::default();
    let old_units = context.before.map_or(&no_units, |before| &before.units);
    sites.add_histograms(&reading.units, old_units, boot);
    let share_of_activations = sites.share_of_activations();

    for (lane, (window, history)) in windows.iter().zip(histories).enumerate() {
        let Some(mut thread) = history.describe(lane, window, context) else { continue };
        let emitted = growth(context, |reading| reading.counts.lanes[lane].emitted);
        // The window of a lane that has stopped is from before this interval.
        let is_stale =
            context.before.is_some() && emitted > 0 && has_stopped(context, lane, window);
        let events: &[Counted] = if is_stale { &[] } else { window.newest(emitted) };
        let weight = emitted as f64 / events.len().max(1) as f64;
        sites.add_events(events, weight);

        let recorded = events.iter().filter(|event| event.is_entry).count() as f64 * weight;
        let quick = growth(context, |reading| reading.lanes[lane].left_out.quick);
        let not_sampled = if reading.selection.samples_spans {
            0
        } else {
            growth(context, |reading| reading.lanes[lane].left_out.not_sampled)
        };
        let wakeups = recorded + quick as f64 * share_of_activations + not_sampled as f64;
        let sees_entries = !is_stale && reading.settings.classes.contains(Class::KERNEL);
        thread.events_per_second = seconds.map(|seconds| emitted as f64 / seconds);
        thread.wakeups_per_second =
            seconds.filter(|_| sees_entries).map(|seconds| wakeups / seconds);
        snapshot.threads.push(thread);
    }

    let threads = &mut snapshot.threads;
    threads.sort_by_key(|thread| (!thread.hung, thread.state != ThreadState::Faulted));
    snapshot.hung_threads = threads.iter().filter(|thread| thread.hung).count();
    snapshot.wakeups_per_second = seconds.and_then(|_| {
        threads.iter().try_fold(0.0, |sum, thread| Some(sum + thread.wakeups_per_second?))
    });
    snapshot.sites = sites.noisiest(seconds);
    let takes_back = reading.selection.keep_slower_than_ns.is_some();
    snapshot.latencies =
        sites.latencies(if takes_back { Basis::KeptEvents } else { Basis::Events });
}

/// Whether a lane counts events that it no longer records.
fn has_stopped(context: &Context, lane: usize, window: &LaneWindow) -> bool {
    let counts = context.reading.counts.lanes[lane];
    let emitted_before = context.before.map_or(0, |before| before.counts.lanes[lane].emitted);
    counts.dropped > 0 && window.last.as_ref().is_none_or(|last| last.seq < emitted_before)
}
