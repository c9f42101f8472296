//! Decodes one lane of one source, a piece at a time.

use dpa_wire::vocabulary::Class;

use super::chunk::{ChunkReader, Parsed};
use super::clock::Clock;
use super::nesting::Nesting;
use super::record::{Body, Cause, Record};
use super::totals::LaneTotals;
use crate::Result;
use crate::capture::{BlockRef, Capture, Piece};
use crate::device::Boot;
use crate::image::Image;

pub(super) struct LaneDecoder {
    /// The source's number in its capture.
    recording: u16,
    /// How many of the lane's blocks have been read.
    blocks_read: usize,
    block: Option<BlockRef>,
    payload: Vec<u8>,
    /// Where the next piece starts in `payload`.
    offset: usize,
    /// How many chunks have been begun.
    chunks: u64,
    chunk_size: u32,
    reader: ChunkReader,
    clock: Clock,
    nesting: Nesting,
    parsed: Parsed,
    /// The current one of `parsed.records`.
    index: usize,
    last_time: Option<u64>,
    totals: LaneTotals,
    pub bytes_read: u64,
}

impl LaneDecoder {
    pub(super) fn new(source: usize, recording: u16, lane: u32, boot: &Boot) -> Self {
        Self {
            recording,
            blocks_read: 0,
            block: None,
            payload: Vec::new(),
            offset: 0,
            chunks: 0,
            chunk_size: boot.layout.chunk_size,
            reader: ChunkReader::default(),
            clock: Clock::new(boot),
            nesting: Nesting::default(),
            parsed: Parsed::default(),
            index: 0,
            last_time: None,
            totals: LaneTotals { source, lane, ..LaneTotals::default() },
            bytes_read: 0,
        }
    }

    pub(super) fn source(&self) -> usize {
        self.totals.source
    }

    pub(super) fn masks(&self) -> Option<(u32, u32)> {
        self.reader.masks
    }

    pub(super) fn lane(&self) -> u32 {
        self.totals.lane
    }

    #[inline]
    pub(super) fn current(&self) -> Option<&Record> {
        self.parsed.records.get(self.index)
    }

    /// The block that the current record's fields lie in.
    pub(super) fn payload(&self) -> &[u8] {
        &self.payload
    }

    #[inline]
    pub(super) fn step(&mut self) {
        self.index += 1;
    }

    /// Steps past all records of the current piece, which are already counted.
    pub(super) fn skip_piece(&mut self) {
        self.index = self.parsed.records.len();
    }

    /// Makes a record current if there is none, as far as the capture allows. `complete` says that
    /// the capture will not grow.
    #[inline]
    pub(super) fn fill(
        &mut self,
        capture: &mut Capture,
        image: &Image,
        complete: bool,
    ) -> Result<()> {
        while self.current().is_none() {
            self.index = 0;
            self.parsed.records.clear();
            if self.offset < self.payload.len() {
                self.read_piece(capture, image);
            } else if !self.read_block(capture)? {
                if complete {
                    self.add_last_gap(capture);
                    self.count(image);
                }
                break;
            }
        }
        Ok(())
    }

    /// The offset of the next block that it will read, if the capture has one yet.
    pub(super) fn next_offset(&self, capture: &Capture) -> Option<u64> {
        let blocks = capture.numbered_recordings()[&self.recording].lanes.get(&self.lane())?;
        Some(blocks.get(self.blocks_read)?.range().start)
    }

    fn read_block(&mut self, capture: &mut Capture) -> Result<bool> {
        let blocks = capture.numbered_recordings()[&self.recording].lanes.get(&self.lane());
        let Some(&block) = blocks.and_then(|blocks| blocks.get(self.blocks_read)) else {
            return Ok(false);
        };
        // A block whose header is damaged is in no lane's list, so it may have been this lane's.
        let since = self.block.map_or(0, |before| before.range().end)..block.range().start;
        self.reader.suspect |= capture.is_damaged(since.clone());
        self.reader.after_hole |= capture.has_hole(since);
        (self.block, self.offset) = (Some(block), 0);
        self.blocks_read += 1;
        self.bytes_read += block.range().end - block.range().start;
        if !capture.read(block, &mut self.payload)? {
            self.payload.clear();
            self.reader.suspect = true;
        }
        Ok(true)
    }

    fn read_piece(&mut self, capture: &mut Capture, image: &Image) {
        let (first_seq, start) = (self.reader.seq, self.offset);
        self.parsed.anchors.clear();
        let read = match Piece::split_from(&self.payload[start..]) {
            Some((piece, rest)) => {
                self.offset = self.payload.len() - rest.len();
                self.chunks += u64::from(self.reader.sequence != Some(piece.sequence));
                let before = self.chunks.saturating_sub(1) * u64::from(self.chunk_size);
                self.totals.ring_bytes = before + u64::from(piece.start) + piece.bytes.len() as u64;
                self.reader.read(piece, self.offset, image, &mut self.parsed)
            }
            None => {
                self.offset = self.payload.len();
                Err(self.offset - start)
            }
        };
        if let (Err(senseless), Some(block)) = (read, self.block) {
            let end = block.payload() + self.offset as u64;
            capture.note_damage(end - senseless.max(1) as u64..end);
            self.reader.suspect = true;
        }
        let opened = self.clock.place(&mut self.parsed.records, &self.parsed.anchors);
        if let Some((lost, cause)) = self.parsed.gap.take() {
            let gap = self.gap(first_seq, lost, cause, opened);
            self.parsed.records.insert(0, gap);
        }
        self.count(image);
    }

    /// Accounts for the events that the device counted after the last one in the capture.
    fn add_last_gap(&mut self, capture: &Capture) {
        let recording = &capture.numbered_recordings()[&self.recording];
        let counts = recording.counts.lanes.get(self.lane() as usize).copied().unwrap_or_default();
        let seq = self.reader.seq;
        self.totals.faults = counts.faults;
        self.totals.exact = recording.has_last_counts(self.lane()) && counts.events >= seq;
        if counts.events > seq {
            let lost = counts.events - seq;
            let other = if capture.has_hole(self.block.map_or(0, |last| last.range().end)..u64::MAX)
            {
                Cause::Evicted
            } else if capture.damage().is_empty() {
                Cause::Unread
            } else {
                Cause::Damaged
            };
            let cause = if counts.dropped >= lost { Cause::Stopped } else { other };
            self.parsed.records.push(self.gap(seq, lost, cause, None));
            self.reader.seq = counts.events;
        }
    }

    /// A gap stands at the record before it, or else where it ends.
    fn gap(&self, seq: u64, lost: u64, cause: Cause, until: Option<u64>) -> Record {
        let body = Body::Gap { lost, cause, until: until.unwrap_or(u64::MAX) };
        let time = self.last_time.or(until).unwrap_or(0);
        Record { time, uncertain: false, seq, thread: 0, depth: 0, body }
    }

    fn count(&mut self, image: &Image) {
        for record in &mut self.parsed.records {
            self.nesting.take(record, image);
            let before = self.last_time.replace(record.time);
            match record.body {
                Body::Event(ref event) => {
                    let class = image.site(event.site).and_then(|site| site.known_class);
                    self.totals.fault_events += u64::from(class == Some(Class::FAULT));
                    self.totals.events += 1;
                    self.totals.first_time_ns.get_or_insert(record.time);
                    if let Some(step) =
                        before.map(|before| record.time - before).filter(|&step| step != 0)
                    {
                        self.totals.least_step_ns =
                            Some(self.totals.least_step_ns.map_or(step, |least| least.min(step)));
                    }
                    self.totals.uncertain += u64::from(record.uncertain);
                }
                Body::Gap { lost, cause, .. } => {
                    self.totals.lost += lost;
                    match cause {
                        Cause::Evicted => self.totals.evicted += lost,
                        Cause::Overwritten if self.totals.events == 0 => {
                            self.totals.lost_before_start += lost
                        }
                        Cause::Overwritten => self.totals.outrun += lost,
                        Cause::Stopped => self.totals.dropped += lost,
                        _ => {}
                    }
                }
                Body::Change(_) => {}
            }
        }
    }

    pub(super) fn totals(&self) -> LaneTotals {
        LaneTotals {
            emitted: self.reader.seq,
            time_error_ns: self.clock.error_ns(),
            last_time_ns: self.last_time,
            open: self.nesting.open_sites(),
            ..self.totals.clone()
        }
    }
}
