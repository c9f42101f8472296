//! Appends blocks to a capture.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::block::{self, BlockHeader, FileHeader};
use super::budget::Budget;
use super::records::End;
use super::resume::LaneStart;
use super::{Counts, EndReason, Limit, Piece, Segmented, Source, UnitCounts};
use crate::device::{ClockPair, HostMark, HostObject, Selection, Settings, random_id};
use crate::{Error, Result};

/// A chunks block is closed at about this size: damage then costs little, and a decoder can hold
/// one block for each of many lanes.
const BLOCK_SIZE: usize = 60 << 10;

/// A block other than chunks.
#[derive(Clone, Copy)]
pub enum Record<'a> {
    /// The description of a source.
    Source(&'a Source),
    /// The settings that the host saw.
    Settings(Settings),
    /// The selection that the host saw.
    Selection(&'a Selection),
    /// The device's counts of its units of work.
    Units(&'a UnitCounts),
    /// The device's counts.
    Counts(&'a Counts),
    /// A pair of clocks.
    Clock(ClockPair),
    /// Marks of the application's.
    Marks(&'a [HostMark]),
    /// Objects that the application declared.
    Objects(&'a [HostObject]),
    /// A lane, and the decoder's state before the lane's first piece.
    Resume(u32, &'a LaneStart),
    /// With its time, in nanoseconds since 1970.
    End(EndReason, &'a Source, &'a Counts, Option<u64>),
}

impl Record<'_> {
    fn encode(self) -> io::Result<(u16, Vec<u8>)> {
        use serde_json::to_vec as json;
        fn compact(value: &(impl serde::Serialize + ?Sized)) -> io::Result<Vec<u8>> {
            postcard::to_stdvec(value).map_err(io::Error::other)
        }
        Ok(match self {
            Self::Source(source) => (block::SOURCE, json(source)?),
            Self::Settings(settings) => (block::SETTINGS, json(&settings)?),
            Self::Selection(selection) => (block::SELECTION, json(selection)?),
            Self::Units(units) => (block::UNITS, json(units)?),
            Self::Counts(counts) => (block::COUNTS, compact(counts)?),
            Self::Clock(pair) => (block::CLOCK, compact(&pair)?),
            Self::Marks(marks) => (block::MARKS, compact(marks)?),
            Self::Objects(objects) => (block::OBJECTS, json(objects)?),
            Self::Resume(_, state) => (block::RESUME, json(state)?),
            Self::End(reason, source, counts, ended_ns) => {
                let (source, counts) = (source.clone(), counts.clone());
                (block::END, json(&End { reason, source, counts, ended_ns })?)
            }
        })
    }

    /// A list of several notes, as two.
    fn halves(self) -> Option<[Self; 2]> {
        fn halves<T>(list: &[T]) -> Option<[&[T]; 2]> {
            (list.len() > 1).then(|| list.split_at(list.len() / 2).into())
        }
        match self {
            Self::Marks(marks) => Some(halves(marks)?.map(Self::Marks)),
            Self::Objects(objects) => Some(halves(objects)?.map(Self::Objects)),
            _ => None,
        }
    }
}

/// An output that is never asked for a second segment.
struct Whole<W>(W);

impl<W: Write> Write for Whole<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<W: Write + Send> Segmented for Whole<W> {
    fn next_segment(&mut self, _: &[u8], _: u64) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// Writes a capture from front to back, never seeking, so that any prefix of it is a capture too.
pub struct Writer {
    out: BufWriter<Box<dyn Segmented>>,
    name: PathBuf,
    payload: Vec<u8>,
    budget: Option<Budget>,
    is_full: bool,
    /// The bytes of its blocks.
    pub written: u64,
}

impl Writer {
    /// Starts a capture in `out`, which errors call `name`.
    pub fn new(out: impl Write + Send + 'static, name: &Path) -> Result<Self> {
        Self::limited(Whole(out), name, None)
    }

    /// Starts a capture that keeps to a limit.
    pub fn limited(
        out: impl Segmented + 'static,
        name: &Path,
        limit: Option<Limit>,
    ) -> Result<Self> {
        let out = BufWriter::with_capacity(1 << 18, Box::new(out) as Box<dyn Segmented>);
        let budget = limit.map(|limit| random_id().map(|id| Budget::new(limit, id))).transpose()?;
        let mut writer = Self {
            out,
            name: name.to_owned(),
            payload: Vec::new(),
            budget,
            is_full: false,
            written: 0,
        };
        let written = writer.start(&[]).and_then(|start| writer.out.write_all(&start));
        writer.check(written)?;
        writer.flush()?;
        Ok(writer)
    }

    /// Whether a [`Limit::Stop`] has been reached, so that it takes nothing more but an end.
    pub(crate) fn is_full(&self) -> bool {
        self.is_full
    }

    /// The first bytes of the file, or of a segment that repeats these blocks.
    fn start(&mut self, repeated: &[u8]) -> io::Result<Vec<u8>> {
        let mut start = bytemuck::bytes_of(&FileHeader::new()).to_vec();
        if let Some(budget) = &mut self.budget {
            if budget.evicts() {
                let segment = serde_json::to_vec(&budget.segment)?;
                let header = BlockHeader::new(block::SEGMENT, 0, 0, &segment);
                start.extend([bytemuck::bytes_of(&header), &segment, repeated].concat());
            }
            budget.written = start.len() as u64;
        }
        Ok(start)
    }

    fn fits(&self, payload: usize) -> bool {
        self.budget.as_ref().is_none_or(|budget| budget.fits(payload))
    }

    /// Starts a new segment, or else notes that the capture is full.
    fn make_room(&mut self) -> Result<()> {
        let Some(budget) = self.budget.as_mut().filter(|budget| budget.evicts()) else {
            self.is_full = true;
            return Ok(());
        };
        let (keep, repeated) = budget.next_segment();
        self.flush()?;
        let started =
            self.start(&repeated).and_then(|start| self.out.get_mut().next_segment(&start, keep));
        self.check(started)
    }

    /// Writes one block of this source.
    pub fn record(&mut self, source: u16, record: Record) -> Result<()> {
        let (kind, payload) = self.check(record.encode())?;
        let mut room_is_kept = false;
        if let Some(budget) = &mut self.budget {
            if let Record::Source(described) = record {
                budget.begin_source(described, payload.len() as u64)?;
            }
            if let Some(halves) = record.halves().filter(|_| payload.len() > budget.small_block()) {
                return halves.into_iter().try_for_each(|half| self.record(source, half));
            }
            if let Record::Units(units) = record
                && !units.histograms.is_empty()
                && (payload.len() > budget.small_block()
                    || !budget.evicts() && !budget.fits(payload.len()))
            {
                return self.record(
                    source,
                    Record::Units(&UnitCounts { histograms: Vec::new(), ..*units }),
                );
            }
            room_is_kept = budget.takes_kept_room(kind, payload.len());
        }
        if !room_is_kept && !self.fits(payload.len()) {
            self.make_room()?;
        }
        if self.is_full && !room_is_kept {
            return Ok(());
        }
        self.payload = payload;
        self.write_block(kind, source, if let Record::Resume(lane, _) = record { lane } else { 0 })
    }

    /// Writes consecutive pieces of one lane.
    pub fn pieces(&mut self, source: u16, lane: u32, pieces: &[Piece]) -> Result<()> {
        for piece in pieces {
            let before =
                self.budget.as_ref().map_or(0, |budget| budget.missing_start(lane, piece).len());
            let fits = self.fits(self.payload.len() + Piece::HEADER + before + piece.bytes.len());
            if !fits || self.payload.len() >= BLOCK_SIZE {
                self.write_block(block::CHUNKS, source, lane)?;
            }
            if !self.fits(self.payload.len() + Piece::HEADER + before + piece.bytes.len()) {
                self.make_room()?;
            }
            match &mut self.budget {
                _ if self.is_full => break,
                Some(budget) => {
                    piece.append_to(&mut self.payload, budget.missing_start(lane, piece));
                    budget.note_piece(lane, piece);
                }
                None => piece.append_to(&mut self.payload, &[]),
            }
        }
        self.write_block(block::CHUNKS, source, lane)
    }

    /// Passes all buffered bytes to the output.
    pub fn flush(&mut self) -> Result<()> {
        let flushed = self.out.flush();
        self.check(flushed)
    }

    /// Writes the payload, unless it is empty.
    fn write_block(&mut self, kind: u16, source: u16, lane: u32) -> Result<()> {
        if self.payload.is_empty() {
            return Ok(());
        }
        let header = BlockHeader::new(kind, source, lane, &self.payload);
        let header = bytemuck::bytes_of(&header);
        let written = self.out.write_all(header).and_then(|()| self.out.write_all(&self.payload));
        if let Some(budget) = &mut self.budget {
            budget.note_block(kind, [header, &self.payload]);
        }
        self.written += (header.len() + self.payload.len()) as u64;
        self.payload.clear();
        self.check(written)
    }

    fn check<T>(&self, result: io::Result<T>) -> Result<T> {
        result.map_err(|cause| Error::file("write", &self.name, cause))
    }
}
