//! Merges the lanes of one or more captures by time.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use super::chunk::widen;
use super::lane::{LaneDecoder, Origin};
use super::marks::MarkDecoder;
use super::tournament::Tournament;
use super::{Cursor, Filter, Item, LaneTotals, in_parallel, seek};
use crate::capture::{Capture, EndReason, Recording, Source};
use crate::device::{Classes, ClockPair};
use crate::image::{Finder, Site, VerifiedImage};
use crate::{Error, ErrorKind, Result};

/// Each takes memory, though a capture need only say that it has them.
const MAX_LANES: u64 = 1 << 18;
/// A shorter capture is read from its start in a moment, which gives the times of a whole reading.
const SEEK_ABOVE: u64 = 32 << 20;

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
    pub(crate) recording: u16,
    /// When it started, on the trace's time axis.
    pub(crate) shift_ns: u64,
}

impl TracedSource {
    /// The site of this id.
    pub fn site(&self, id: u32) -> Option<&Site> {
        self.image.site(id)
    }

    /// Whether it is a part of a split that ends before the whole does.
    pub(crate) fn is_cut(&self) -> bool {
        self.source.part.as_ref().is_some_and(|part| part.until_ns.is_some())
    }

    /// When the source started on its host's wall clock, as one pair of clocks has it.
    fn start_by(&self, pair: ClockPair) -> i128 {
        i128::from(pair.unix_ns) - self.source.boot.since_start_ns(pair.timer)
    }

    pub(super) fn recording<'a>(&self, capture: &'a Capture) -> &'a Recording {
        &capture.numbered_recordings()[&self.recording]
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
    /// The time of the current item of each lane, and then of each source's marks. It is made when
    /// an item is first asked for.
    queue: Option<Tournament>,
    /// The one whose current item has been handed out.
    handed_out: Option<usize>,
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
    #[doc(hidden)]
    pub fn follow(capture: Capture, finder: Finder) -> Result<Self> {
        Self::new(vec![capture], finder, true)
    }

    pub(crate) fn new(captures: Vec<Capture>, finder: Finder, following: bool) -> Result<Self> {
        let (sources, lanes, marks, queue) = Default::default();
        let mut trace = Self {
            captures,
            finder,
            sources,
            lanes,
            marks,
            queue,
            handed_out: None,
            epoch_ns: None,
            following,
        };
        trace.refresh(following)?;
        Ok(trace)
    }

    /// Takes in what was appended to the captures. `following` says that more may come.
    #[doc(hidden)]
    pub fn refresh(&mut self, following: bool) -> Result<()> {
        self.leave_order();
        if self.following {
            self.captures.iter_mut().try_for_each(Capture::refresh)?;
        }
        self.following = following;
        self.add_sources()
    }

    /// Promises that no item is read twice, so that the disk gets evicted segments back.
    #[doc(hidden)]
    pub fn close_what_is_read(&mut self) {
        let [capture] = &self.captures[..] else { return };
        if self.sources.len() == capture.recordings().count() {
            let lanes = self.lanes.iter().filter_map(|lane| lane.next_offset(self.origin(lane)));
            let next =
                lanes.chain(self.marks.iter().filter_map(|marks| marks.next_offset(capture))).min();
            self.captures[0].close_before(next.unwrap_or(u64::MAX));
        }
    }

    fn origin(&self, lane: &LaneDecoder) -> Origin<'_> {
        origin(&self.captures, &self.sources, lane)
    }

    fn add_sources(&mut self) -> Result<()> {
        let known = self.sources.len();
        let described = self
            .captures
            .iter()
            .flat_map(Capture::recordings)
            .flat_map(|recording| &recording.source);
        if described.map(|source| u64::from(source.boot.layout.lanes)).sum::<u64>() > MAX_LANES {
            let problem = format!("the captures have over {MAX_LANES} lanes in all their boots");
            return Err(Error::new(ErrorKind::File, problem).with_help("give fewer at a time"));
        }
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
                let traced =
                    TracedSource { source, image, capture: index, recording: number, shift_ns: 0 };
                let (source, origin) = (self.sources.len(), Origin { capture, traced: &traced });
                let lanes = 0..traced.source.boot.layout.lanes;
                self.lanes.extend(lanes.map(|lane| LaneDecoder::new(source, lane, origin)));
                let first_seq = traced.source.part.as_ref().map_or(0, |part| part.first_mark_seq);
                self.marks.push(MarkDecoder::new(source, number, first_seq));
                self.sources.push(traced);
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

    /// Leaves out the lanes and the time that a filter does not keep, also from the totals. Call it
    /// before anything is read.
    ///
    /// A long capture is then not read from its start, so its times may differ from those of a whole
    /// reading by their error.
    pub fn narrow(&mut self, filter: &Filter) -> Result<()> {
        let (captures, sources) = (&self.captures, &self.sources);
        in_parallel(self.lanes.iter_mut().collect(), |lane| {
            let origin = origin(captures, sources, lane);
            let own = |time: u64| time.saturating_sub(origin.traced.shift_ns);
            let past = filter.to_ns.and_then(|to| to.checked_add(1)).map_or(u64::MAX, own);
            let wanted = own(filter.from_ns.unwrap_or(0))..past;
            lane.window.wanted = if filter.keeps_lane(lane.lane()) { wanted } else { 0..0 };
            let is_far = lane.window.wanted.start > 0 && origin.capture.length() > SEEK_ABOVE;
            if is_far { seek::jump(lane, origin) } else { Ok(()) }
        })
        .map(drop)
    }

    /// The time of a player's current item, after reading on if it has none.
    #[inline(never)]
    fn fill(&mut self, player: usize) -> Result<Option<u64>> {
        if let Some(source) = player.checked_sub(self.lanes.len()) {
            let traced = &self.sources[source];
            let epoch_ns = self.start_unix_ns(traced).and(self.epoch_ns);
            return self.marks[source].fill(&self.captures[traced.capture], epoch_ns);
        }
        let lane = &mut self.lanes[player];
        lane.fill(origin(&self.captures, &self.sources, lane), !self.following)?;
        Ok(self.time_of_lane(player))
    }

    #[inline]
    fn time_of_lane(&self, player: usize) -> Option<u64> {
        let lane = self.lanes.get(player)?;
        Some(lane.current()?.time.saturating_add(self.sources[lane.source()].shift_ns))
    }

    #[inline]
    fn step(&mut self, player: usize) {
        match player.checked_sub(self.lanes.len()) {
            Some(source) => self.marks[source].step(),
            None => self.lanes[player].step(),
        }
    }

    /// Ends the merge. The next item starts it again.
    fn leave_order(&mut self) {
        self.handed_out.take().into_iter().for_each(|player| self.step(player));
        self.queue = None;
    }

    #[cold]
    fn start_order(&mut self) -> Result<()> {
        let players = self.lanes.len() + self.marks.len();
        let mut queue = Tournament::new(players);
        (0..players)
            .try_for_each(|player| self.fill(player).map(|time| queue.set(player, time)))?;
        self.queue = Some(queue);
        Ok(())
    }

    /// The next item.
    pub fn next_item(&mut self) -> Result<Option<Item<'_>>> {
        let Some(player) = self.next_player(u64::MAX)? else { return Ok(None) };
        Ok(self.item_of(player))
    }

    #[inline(always)]
    fn item_of(&self, player: usize) -> Option<Item<'_>> {
        match self.lanes.get(player) {
            Some(lane) => lane.item(lane.current()?, &self.sources[lane.source()]),
            None => self.marks[player - self.lanes.len()].current().map(Item::Mark),
        }
    }

    /// Passes items to `take`, until that gives `false` or the next is later than `time_ns`. It is
    /// quicker than [`Self::next_item`], since no item is moved.
    #[inline]
    pub fn read_until(&mut self, time_ns: u64, mut take: impl FnMut(&Item) -> bool) -> Result<()> {
        while let Some(player) = self.next_player(time_ns)? {
            if let Some(item) = &self.item_of(player)
                && !take(item)
            {
                break;
            }
        }
        Ok(())
    }

    /// Whose current item comes next.
    #[inline(always)]
    fn next_player(&mut self, time_ns: u64) -> Result<Option<usize>> {
        if let Some(player) = self.handed_out.take() {
            self.step(player);
            let time = match self.time_of_lane(player) {
                Some(time) => Some(time),
                None => self.fill(player)?,
            };
            if let Some(queue) = &mut self.queue {
                queue.set(player, time);
            }
        } else if self.queue.is_none() {
            self.start_order()?;
        }
        let first = self.queue.as_ref().and_then(Tournament::first);
        self.handed_out = first.filter(|first| first.0 <= time_ns).map(|(_, player)| player);
        Ok(self.handed_out)
    }

    /// Reads the rest without merging it, for the sake of [`Self::totals`]. `progress` is told the
    /// [bytes read](Self::bytes_read) now and then, on any thread.
    #[doc(hidden)]
    pub fn skip_rest(&mut self, progress: impl Fn(u64) + Sync) -> Result<()> {
        let read = AtomicU64::new(self.bytes_read());
        self.each_lane(vec![(); self.lanes.len()], |cursor, ()| {
            let mut before = cursor.lane.bytes_read;
            while cursor.advance()? {
                if let more @ 1.. =
                    cursor.lane.bytes_read - std::mem::replace(&mut before, cursor.lane.bytes_read)
                {
                    progress(read.fetch_add(more, Ordering::Relaxed) + more);
                }
            }
            Ok(())
        })
        .map(drop)
    }

    /// Has `work` read on in each lane, in parallel, with that lane's own of `states`.
    pub(crate) fn each_lane<S: Send, T: Send>(
        &mut self,
        states: Vec<S>,
        work: impl Fn(&mut Cursor, S) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.leave_order();
        let (captures, sources, complete) = (&self.captures, &self.sources, !self.following);
        in_parallel(self.lanes.iter_mut().zip(states).collect(), |(lane, state)| {
            // A copy on this thread's stack, since neighbours in the list share cache lines.
            let mut cursor =
                Cursor { origin: origin(captures, sources, lane), lane: lane.clone(), complete };
            let result = work(&mut cursor, state);
            *lane = cursor.lane;
            result
        })
    }

    /// Every lane, counted through all sources.
    pub(crate) fn lane_indices(&self) -> Range<usize> {
        0..self.lanes.len()
    }

    /// One of those from its start, apart from this trace's own reading.
    pub(crate) fn cursor(&self, index: usize) -> Cursor<'_> {
        let (own, complete) = (&self.lanes[index], !self.following);
        let origin = self.origin(own);
        Cursor { lane: LaneDecoder::new(own.source(), own.lane(), origin), origin, complete }
    }

    /// In a part of a split, the begins of the stretches that a source's host has open at its start.
    pub(crate) fn marks_open_at_start(
        &self,
        source: usize,
    ) -> Result<Vec<crate::device::HostMark>> {
        self.marks[source].open_at_start(&self.captures[self.sources[source].capture])
    }

    /// Passes a source's marks to `take`, from the first.
    pub(crate) fn each_mark(&self, source: usize, mut take: impl FnMut(super::Mark)) -> Result<()> {
        let (mut marks, traced) = (self.marks[source].restarted(), &self.sources[source]);
        let epoch_ns = self.start_unix_ns(traced).and(self.epoch_ns);
        while marks.fill(&self.captures[traced.capture], epoch_ns)?.is_some() {
            marks.current().into_iter().for_each(&mut take);
            marks.step();
        }
        Ok(())
    }

    /// The present moment on the trace's time axis, if any source has a pair of clocks.
    #[doc(hidden)]
    pub fn now_ns(&self) -> Option<u64> {
        let now = i128::from(crate::device::unix_ns());
        u64::try_from(now - self.epoch_ns?).ok()
    }

    /// Time zero in nanoseconds since 1970, if any source has a pair of clocks.
    pub(crate) fn epoch_ns(&self) -> Option<i128> {
        self.epoch_ns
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
        let cut_ns = traced.source.part.as_ref().and_then(|part| part.until_ns).unwrap_or(u64::MAX);
        Some(u64::try_from(since_start).unwrap_or(0).min(cut_ns).saturating_add(traced.shift_ns))
    }

    /// Until when what a source has open is known to have lasted, if that is beyond its last event. A
    /// device that had ended may have been read much later.
    pub(crate) fn open_until_ns(&self, traced: &TracedSource) -> Option<u64> {
        use EndReason::{Dumped, Failed, Finished};
        let is_over = matches!(self.recording(traced).end_reason, Some(Finished | Failed | Dumped));
        self.end_ns(traced).filter(|_| traced.is_cut() || !is_over)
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
        source.recording(&self.captures[source.capture])
    }

    /// How many activations found no free lane, and so recorded nothing.
    pub fn failed_claims(&self) -> u64 {
        let counts = self.sources.iter().map(|traced| self.recording(traced).counts.failed_claims);
        counts.fold(0, u64::saturating_add)
    }

    /// Whether a lane has items after the time that it was [narrowed](Self::narrow) to.
    pub(crate) fn goes_on(&self) -> bool {
        self.lanes
            .iter()
            .any(|lane| lane.last_time().is_some_and(|time| time >= lane.window.wanted.end))
    }

    /// How many bytes of chunks have been read.
    #[doc(hidden)]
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

fn origin<'a>(
    captures: &'a [Capture],
    sources: &'a [TracedSource],
    lane: &LaneDecoder,
) -> Origin<'a> {
    let traced = &sources[lane.source()];
    Origin { capture: &captures[traced.capture], traced }
}
