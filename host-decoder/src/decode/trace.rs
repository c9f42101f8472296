//! Merges the lanes of one or more captures by time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use super::chunk::widen;
use super::lane::LaneDecoder;
use super::marks::MarkDecoder;
use super::{Item, LaneTotals};
use crate::Result;
use crate::capture::{Capture, EndReason, Recording, Source};
use crate::device::{Classes, ClockPair};
use crate::image::{Finder, Site, VerifiedImage};

/// Above the index of any lane.
const MARKS: usize = 1 << 48;

/// One source of a trace, with its image.
#[derive(Debug)]
#[non_exhaustive]
pub struct TracedSource {
    /// Its description.
    pub source: Source,
    /// The image that it ran.
    pub image: VerifiedImage,
    /// The index of its capture.
    pub capture: usize,
    /// Its number in that capture.
    recording: u16,
    /// When it started, on the trace's time axis.
    shift_ns: u64,
}

impl TracedSource {
    /// The site of this id.
    pub fn site(&self, id: u32) -> Option<&Site> {
        self.image.site(id)
    }

    /// When the source started on its host's wall clock, as one pair of clocks has it.
    fn start_by(&self, pair: ClockPair) -> i128 {
        let boot = &self.source.boot;
        let ticks = i128::from(pair.timer.wrapping_sub(boot.timer_origin).cast_signed());
        i128::from(pair.unix_ns) - ticks * 1_000_000_000 / i128::from(boot.timer_hz)
    }
}

/// The events and gaps of some captures, in time order.
///
/// Time zero is the earliest source's start, or its first mark. Several sources are aligned through their hosts' wall
/// clocks; one without a pair of clocks starts at zero.
pub struct Trace {
    captures: Vec<Capture>,
    finder: Finder,
    sources: Vec<TracedSource>,
    lanes: Vec<LaneDecoder>,
    /// One for each source.
    marks: Vec<MarkDecoder>,
    /// The time of each lane's current record, and the lane's index; for a source's marks, its
    /// index plus [`MARKS`].
    queue: BinaryHeap<Reverse<(u64, usize)>>,
    /// Whether the first in the queue has been handed out.
    handed_out: bool,
    /// Time zero, in nanoseconds since 1970.
    epoch_ns: Option<i128>,
    /// Whether the captures may still grow.
    following: bool,
}

impl Trace {
    /// Checks every source's image, so that nothing is decoded unless all can be.
    pub fn open(captures: Vec<Capture>, finder: Finder) -> Result<Self> {
        Self::new(captures, finder, false)
    }

    /// Opens a capture that is still being written. Call [`Self::refresh`] to see more of it.
    pub fn follow(capture: Capture, finder: Finder) -> Result<Self> {
        Self::new(vec![capture], finder, true)
    }

    fn new(captures: Vec<Capture>, finder: Finder, following: bool) -> Result<Self> {
        let (sources, lanes, marks, queue) = Default::default();
        let mut trace = Self {
            captures,
            finder,
            sources,
            lanes,
            marks,
            queue,
            handed_out: false,
            epoch_ns: None,
            following,
        };
        trace.refresh(following)?;
        Ok(trace)
    }

    /// Takes in what was appended to the captures. `following` says that more may come.
    pub fn refresh(&mut self, following: bool) -> Result<()> {
        self.pass_handed_out()?;
        if self.following {
            self.close_what_is_read();
            self.captures.iter_mut().try_for_each(Capture::refresh)?;
        }
        self.following = following;
        self.add_sources()?;
        self.queue.clear();
        for index in (0..self.lanes.len()).chain(MARKS..MARKS + self.marks.len()) {
            if let Some(time) = self.fill(index)? {
                self.queue.push(Reverse((time, index)));
            }
        }
        Ok(())
    }

    /// A trace that follows has one capture.
    fn close_what_is_read(&mut self) {
        let [capture] = &mut self.captures[..] else { return };
        if self.sources.len() == capture.recordings().count() {
            let lanes = self.lanes.iter().filter_map(|lane| lane.next_offset(capture));
            let next =
                lanes.chain(self.marks.iter().filter_map(|marks| marks.next_offset(capture))).min();
            capture.close_before(next.unwrap_or(u64::MAX));
        }
    }

    fn add_sources(&mut self) -> Result<()> {
        let known = self.sources.len();
        for (index, capture) in self.captures.iter().enumerate() {
            let last = self
                .sources
                .iter()
                .rfind(|traced| traced.capture == index)
                .map(|traced| traced.recording);
            for (&number, recording) in capture.numbered_recordings() {
                let Some(source) = recording.source.clone().filter(|_| Some(number) > last) else {
                    continue;
                };
                let image = self.finder.find(&source, &capture.name().display().to_string())?;
                let lane = |lane| LaneDecoder::new(self.sources.len(), number, lane, &source.boot);
                self.lanes.extend((0..source.boot.layout.lanes).map(lane));
                self.marks.push(MarkDecoder::new(self.sources.len(), number));
                self.sources.push(TracedSource {
                    source,
                    image,
                    capture: index,
                    recording: number,
                    shift_ns: 0,
                });
            }
        }
        let starts: Vec<_> = self.sources.iter().map(|traced| self.start_unix_ns(traced)).collect();
        // The application may have made marks before its first thread ran.
        let marked = self.sources.iter().zip(&starts).filter(|(_, start)| start.is_some());
        let marks = marked.filter_map(|(traced, _)| self.recording(traced).first_mark_ns);
        let earliest = starts.iter().flatten().copied().chain(marks.map(i128::from)).min();
        self.epoch_ns = self.epoch_ns.or(earliest);
        for (traced, start) in self.sources.iter_mut().zip(starts).skip(known) {
            let shift = start.zip(self.epoch_ns).map_or(0, |(start, epoch)| start - epoch);
            traced.shift_ns = shift.clamp(0, u64::MAX.into()) as u64;
        }
        Ok(())
    }

    fn start_unix_ns(&self, traced: &TracedSource) -> Option<i128> {
        Some(traced.start_by(self.recording(traced).first_clock_pair()?))
    }

    /// The time of a lane's current record, after reading on if it has none.
    #[inline]
    fn fill(&mut self, index: usize) -> Result<Option<u64>> {
        if let Some(source) = index.checked_sub(MARKS) {
            let traced = &self.sources[source];
            let epoch_ns = self.start_unix_ns(traced).and(self.epoch_ns);
            return self.marks[source].fill(&mut self.captures[traced.capture], epoch_ns);
        }
        let lane = &mut self.lanes[index];
        let source = &self.sources[lane.source()];
        lane.fill(&mut self.captures[source.capture], &source.image, !self.following)?;
        Ok(lane.current().map(|record| record.time.saturating_add(source.shift_ns)))
    }

    #[inline]
    fn pass_handed_out(&mut self) -> Result<()> {
        let Some(&Reverse((_, index))) = self.queue.peek().filter(|_| self.handed_out) else {
            return Ok(());
        };
        self.handed_out = false;
        match index.checked_sub(MARKS) {
            Some(source) => self.marks[source].step(),
            None => self.lanes[index].step(),
        }
        match (self.fill(index)?, self.queue.peek_mut()) {
            (Some(time), Some(mut first)) => first.0.0 = time,
            (None, Some(first)) => drop(PeekMut::pop(first)),
            (_, None) => {}
        }
        Ok(())
    }

    /// The next item.
    #[inline]
    pub fn next_item(&mut self) -> Result<Option<Item<'_>>> {
        self.next_item_until(u64::MAX)
    }

    /// The next item, unless it is later than `time_ns`.
    #[inline]
    pub fn next_item_until(&mut self, time_ns: u64) -> Result<Option<Item<'_>>> {
        self.pass_handed_out()?;
        let Some(&Reverse((_, index))) = self.queue.peek().filter(|first| first.0.0 <= time_ns)
        else {
            return Ok(None);
        };
        self.handed_out = true;
        if let Some(source) = index.checked_sub(MARKS) {
            return Ok(self.marks[source].current().map(Item::Mark));
        }
        let lane = &self.lanes[index];
        let TracedSource { image, shift_ns, .. } = &self.sources[lane.source()];
        Ok(lane.current().and_then(|record| {
            Item::new(lane.source(), lane.lane(), *shift_ns, record, lane.payload(), image)
        }))
    }

    /// Reads the rest without merging it, for the sake of [`Self::totals`]. `progress` is told the
    /// [bytes read](Self::bytes_read) now and then.
    pub fn skip_rest(&mut self, mut progress: impl FnMut(u64)) -> Result<()> {
        self.pass_handed_out()?;
        let mut read = self.bytes_read();
        self.queue.retain(|&Reverse((_, index))| index < MARKS);
        while let Some(Reverse((_, index))) = self.queue.pop() {
            loop {
                let before = self.lanes[index].bytes_read;
                self.lanes[index].skip_piece();
                let more = self.fill(index)?.is_some();
                if self.lanes[index].bytes_read != before {
                    read += self.lanes[index].bytes_read - before;
                    progress(read);
                }
                if !more {
                    break;
                }
            }
        }
        Ok(())
    }

    /// The present moment on the trace's time axis, if any source has a pair of clocks.
    #[doc(hidden)]
    pub fn now_ns(&self) -> Option<u64> {
        let now = i128::from(crate::device::unix_ns());
        u64::try_from(now - self.epoch_ns?).ok()
    }

    /// When the capture last saw a source's device, if it has a pair of clocks.
    #[doc(hidden)]
    pub fn end_ns(&self, traced: &TracedSource) -> Option<u64> {
        let recording = self.recording(traced);
        let (_, last) = recording.clock_pairs?;
        // An application may give only one pair. A device that fell silent was not seen until the end.
        let ended_ns =
            recording.ended_ns.filter(|_| recording.end_reason != Some(EndReason::Unreachable));
        let since_start = i128::from(ended_ns.unwrap_or(last.unix_ns)) - traced.start_by(last);
        Some(u64::try_from(since_start).unwrap_or(0).saturating_add(traced.shift_ns))
    }

    /// The classes that the lanes of one source, or of all, have always recorded so far, and those
    /// that they have ever. Where no lane has said, it goes by the host's settings.
    #[doc(hidden)]
    pub fn classes(&self, source: Option<usize>) -> (Classes, Classes) {
        let is_meant = |index: usize| source.is_none_or(|source| source == index);
        let join = |all, (always, ever)| Some(widen(all, always, ever));
        let lanes = self.lanes.iter().filter(|lane| is_meant(lane.source()));
        let sources = self.sources.iter().enumerate().filter(|&(index, _)| is_meant(index));
        let settings = sources.flat_map(|(_, traced)| &self.recording(traced).settings);
        let by_host =
            || settings.map(|settings| (settings.classes.0, settings.classes.0)).fold(None, join);
        let (always, ever) = lanes
            .filter_map(LaneDecoder::masks)
            .fold(None, join)
            .or_else(by_host)
            .unwrap_or((u32::MAX, u32::MAX));
        (Classes(always), Classes(ever))
    }

    /// The captures.
    pub fn captures(&self) -> &[Capture] {
        &self.captures
    }

    /// The sources, in the order of their indices.
    pub fn sources(&self) -> &[TracedSource] {
        &self.sources
    }

    /// What its capture holds of a source.
    pub fn recording(&self, source: &TracedSource) -> &Recording {
        &self.captures[source.capture].numbered_recordings()[&source.recording]
    }

    /// How many bytes of chunks have been read.
    pub fn bytes_read(&self) -> u64 {
        self.lanes.iter().map(|lane| lane.bytes_read).sum()
    }

    /// Each lane's totals so far.
    pub fn totals(&self) -> Vec<LaneTotals> {
        let totals = |lane: &LaneDecoder| {
            let mut totals = lane.totals();
            let shift = self.sources[totals.source].shift_ns;
            for time in [&mut totals.first_time_ns, &mut totals.last_time_ns] {
                *time = time.map(|time| time.saturating_add(shift));
            }
            totals
        };
        self.lanes.iter().map(totals).collect()
    }

    /// The most that the time of an event so far can be off, unless it is marked uncertain.
    ///
    /// With several sources it takes their hosts' wall clocks to be right, and there is no bound if
    /// one has no pair of clocks.
    pub fn time_error_ns(&self) -> Option<u64> {
        self.totals().iter().try_fold(0, |worst: u64, lane| {
            let alignment = self.alignment_error_ns(&self.sources[lane.source])?;
            Some(worst.max(lane.time_error_ns.saturating_add(alignment)))
        })
    }

    /// A source is placed by its first pair of clocks. The last shows how far they have drifted.
    fn alignment_error_ns(&self, traced: &TracedSource) -> Option<u64> {
        if self.sources.len() == 1 {
            return Some(0);
        }
        let (first, last) = self.recording(traced).clock_pairs?;
        let drift = traced.start_by(first).abs_diff(traced.start_by(last));
        let drift = u64::try_from(drift).unwrap_or(u64::MAX);
        Some(first.error_ns.max(last.error_ns.saturating_add(drift)))
    }
}
