//! Decides what to copy from one lane, and what of the copy can be trusted. It does no I/O.

use std::ops::Range;
use std::time::{Duration, Instant};

use dpa_wire::ring::{CHUNK_HEADER, ChunkHeader, Geometry, Position};
use dpa_wire::v1;

use super::unpublished::Written;
use crate::capture::Piece;

/// The part of a lane that one copy takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Plan {
    /// The sequence of the first chunk.
    pub first: u64,
    pub end: Position,
    /// Whether the copy takes only bytes that the lane has not published.
    is_unpublished: bool,
}

impl Plan {
    /// The bytes to copy: whole slots, then the published part of the last.
    fn length(self, geometry: Geometry) -> usize {
        (self.end.sequence() - self.first) as usize * geometry.chunk_size as usize
            + self.end.used() as usize
    }

    /// Those bytes as ranges from the lane's first slot. The second is empty unless they wrap.
    pub(super) fn ranges(self, geometry: Geometry) -> [Range<usize>; 2] {
        let start = slot_offset(geometry, self.first);
        let lane = geometry.chunks as usize * geometry.chunk_size as usize;
        let end = start + self.length(geometry);
        [start..end.min(lane), 0..end.saturating_sub(lane)]
    }
}

pub(super) fn slot_offset(geometry: Geometry, sequence: u64) -> usize {
    (sequence % u64::from(geometry.chunks)) as usize * geometry.chunk_size as usize
}

/// The oldest chunk whose slot the writer cannot have reached again.
pub(super) fn oldest(geometry: Geometry, position: Position) -> u64 {
    position.sequence().saturating_sub(u64::from(geometry.chunks) - 1)
}

/// The few chunks of a lane that a reader wants, if it does not want all. Each holds their number.
#[derive(Clone, Copy, Debug)]
pub(super) enum Excerpt {
    Oldest(u64),
    Newest(u64),
}

/// How far one lane has been drained.
#[derive(Clone, Debug)]
pub(super) struct Progress {
    geometry: Geometry,
    /// Whether the chunks have checksums, by which the decoder finds damage.
    has_seals: bool,
    /// All before this is in the capture, or lost.
    drained: Position,
    /// The value of `drained` after the last chunk whose header had the expected sequence.
    confirmed: Position,
    /// The position at the last poll.
    seen: Position,
    /// How many of the newest whole chunks to copy while being lapped.
    reach: u64,
    /// Whether a whole copy was discarded, and `reach` has not grown back since.
    starved: bool,
    /// How far the lane had written when it was last found standing still.
    written: Position,
    /// Its event count then.
    pub events: u64,
    /// What the last such check found, and since when the checks have found it.
    last_check: Option<(Written, Instant)>,
    /// Chunks that the capture lacks.
    pub missed: u64,
    /// Limits each copy.
    excerpt: Option<Excerpt>,
}

impl Progress {
    pub(super) fn new(geometry: Geometry, has_seals: bool) -> Self {
        let start = Position::default();
        let reach = geometry.chunks.into();
        Self {
            geometry,
            has_seals,
            drained: start,
            confirmed: start,
            seen: start,
            reach,
            starved: false,
            written: start,
            events: 0,
            last_check: None,
            missed: 0,
            excerpt: None,
        }
    }

    /// Forgets what has been copied, but not how long the lane has stood still.
    pub(super) fn start_excerpt(&mut self, excerpt: Excerpt) {
        (self.drained, self.confirmed) = Default::default();
        (self.missed, self.excerpt) = (0, Some(excerpt));
    }

    /// The lane's event count at the last check, without events that it may still take back.
    pub(super) fn events_at_last_check(&self) -> u64 {
        self.last_check.map_or(0, |(written, _)| written.safe_after(Duration::ZERO).events)
    }

    pub(super) fn passed(&self) -> u64 {
        self.drained.sequence()
    }

    /// Lets the next copy go past the published position, if the lane stands still. Only in
    /// coherent memory does the cursor say which of those bytes are of this lap.
    ///
    /// The check took place within `time`.
    pub(super) fn check_writer(&mut self, now: Option<Written>, time: Range<Instant>, ended: bool) {
        let since = self.last_check.filter(|(last, _)| Some(*last) == now).map(|(_, since)| since);
        self.last_check = now.map(|now| (now, since.unwrap_or(time.end)));
        let still_for =
            if ended { Some(Duration::MAX) } else { since.map(|since| time.start - since) };
        if let Some((now, still_for)) = now.zip(still_for) {
            let place = now.safe_after(still_for);
            (self.written, self.events) = (place.position, place.events);
        }
    }

    /// What to copy, in at most `max_chunks` whole chunks, given the position just read.
    pub(super) fn plan(
        &mut self,
        position: Position,
        ended: bool,
        max_chunks: u64,
    ) -> Option<Plan> {
        if position.sequence() < self.drained.sequence() {
            // A position never goes back, unless a stray store had sent it ahead.
            self.drained = self.confirmed;
        }
        let moving = std::mem::replace(&mut self.seen, position) != position && !ended;
        // Published bytes get a piece of their own, since that piece must end with a seal.
        let is_unpublished = self.written.sequence() == position.sequence()
            && self.written > position
            && (self.drained >= position || !self.has_seals);
        let end = if is_unpublished { self.written } else { position };
        if end <= self.drained || end.used() > self.geometry.chunk_size {
            return None;
        }
        let oldest = oldest(self.geometry, end);
        let mut first = self.drained.sequence().max(oldest);
        if moving && (self.starved || self.drained.sequence() < oldest) {
            // The oldest chunks are the next to go. A reader slower than the writer that starts
            // with them gets nothing, forever.
            first = first.max(end.sequence().saturating_sub(self.reach));
        }
        let mut max_chunks = max_chunks;
        match self.excerpt {
            Some(Excerpt::Oldest(chunks)) => max_chunks = max_chunks.min(chunks),
            Some(Excerpt::Newest(chunks)) => {
                first = first.max(end.sequence().saturating_sub(chunks.min(max_chunks)));
            }
            None => {}
        }
        let whole = end.sequence() - first;
        Some(Plan {
            first,
            end: if whole > max_chunks { Position::new(first + max_chunks, 0) } else { end },
            is_unpublished: is_unpublished && self.has_seals,
        })
    }

    /// The new pieces in `copy` that the writer cannot have touched, given the position read after
    /// the copy was made.
    pub(super) fn accept<'a>(
        &mut self,
        plan: Plan,
        copy: &'a [u8],
        after: Position,
    ) -> Vec<Piece<'a>> {
        self.seen = after;
        let safe = oldest(self.geometry, after);
        self.reach = if plan.first < safe {
            (self.reach.min(plan.end.sequence() - plan.first) / 2).max(1)
        } else {
            (self.reach + self.reach.div_ceil(4)).min(self.geometry.chunks.into())
        };

        let whole_lane = self.reach == u64::from(self.geometry.chunks);
        self.starved = plan.end.sequence() < safe || (self.starved && !whole_lane);

        let mut pieces = Vec::new();
        for (sequence, slot) in (plan.first..).zip(copy.chunks(self.geometry.chunk_size as usize)) {
            let whole = sequence < plan.end.sequence();
            let header = slot.get(..CHUNK_HEADER).map(bytemuck::pod_read_unaligned::<ChunkHeader>);
            let used = header.and_then(|header| self.used(&header, sequence, whole, slot.len()));
            let Some(chunk) = used.map(|used| &slot[..used]).filter(|_| sequence >= safe) else {
                continue;
            };
            let start = if sequence == self.drained.sequence() { self.drained.used() } else { 0 };
            if let Some(bytes) = chunk.get(start as usize..).filter(|bytes| !bytes.is_empty()) {
                pieces.push(Piece { sequence, start, bytes, is_unpublished: plan.is_unpublished });
            }
            self.missed += sequence - self.drained.sequence();
            self.drained = if whole { Position::new(sequence + 1, 0) } else { plan.end };
            if header.is_some_and(|header| header.sequence == sequence) {
                self.confirmed = self.drained;
            }
        }
        if safe <= plan.first {
            // Whatever was refused was not overwritten but corrupt, and will stay so.
            self.missed += plan.end.sequence() - self.drained.sequence();
            self.drained = Position::new(plan.end.sequence(), 0).max(self.drained);
        }
        pieces
    }

    /// How many of the `copied` bytes to keep, of a slot that should hold chunk `sequence`.
    fn used(
        &self,
        header: &ChunkHeader,
        sequence: u64,
        whole: bool,
        copied: usize,
    ) -> Option<usize> {
        let used = match (whole, self.has_seals) {
            (false, _) => copied,
            (true, true) => CHUNK_HEADER + usize::from(header.length),
            (true, false) => bytemuck::cast_ref::<_, v1::ChunkHeader>(header).used as usize,
        };
        let used = Some(used).filter(|used| (CHUNK_HEADER..=copied).contains(used));
        if !self.has_seals {
            return used.filter(|_| header.sequence == sequence);
        }
        // A later lap's chunk, or one that a snapshot has spoilt, was overwritten. Any other
        // header that is wrong is damage, which the decoder reports.
        let laps = header.sequence.checked_sub(sequence).filter(|&ahead| ahead > 0);
        let is_later = laps.is_some_and(|ahead| ahead % u64::from(self.geometry.chunks) == 0)
            && header.check == header.checksum();
        let is_spoilt = bytemuck::bytes_of(header) == [0xff; CHUNK_HEADER];
        (!is_later && !is_spoilt).then(|| used.unwrap_or(copied))
    }
}
