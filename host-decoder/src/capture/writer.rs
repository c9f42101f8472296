//! Appends blocks to a capture.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::block::{self, BlockHeader, FileHeader};
use super::records::End;
use super::{Counts, EndReason, Piece, Source};
use crate::device::{ClockPair, HostMark, HostObject, Settings};
use crate::{Error, Result};

/// A chunks block is closed at about this size: damage then costs little, and a decoder can hold
/// one block for each of many lanes.
const BLOCK_SIZE: usize = 60 << 10;

/// A block other than chunks.
pub(crate) enum Record<'a> {
    Source(&'a Source),
    Settings(Settings),
    Counts(&'a Counts),
    Clock(ClockPair),
    Marks(&'a [HostMark]),
    Objects(&'a [HostObject]),
    End(EndReason, &'a Source, &'a Counts),
}

/// Writes a capture from front to back, never seeking, so that any prefix of it is a capture too.
pub struct Writer {
    out: BufWriter<Box<dyn Write + Send>>,
    name: PathBuf,
    payload: Vec<u8>,
}

impl Writer {
    /// Starts a capture in `out`, which errors call `name`.
    pub fn new(out: impl Write + Send + 'static, name: &Path) -> Result<Self> {
        let out = BufWriter::with_capacity(1 << 18, Box::new(out) as Box<dyn Write + Send>);
        let mut writer = Self { out, name: name.to_owned(), payload: Vec::new() };
        let written = writer.out.write_all(bytemuck::bytes_of(&FileHeader::new()));
        writer.check(written)?;
        writer.flush()?;
        Ok(writer)
    }

    pub(crate) fn record(&mut self, source: u16, record: Record) -> Result<()> {
        use serde_json::to_vec as json;
        let (kind, payload) = match record {
            Record::Source(described) => (block::SOURCE, json(described).map_err(io::Error::from)),
            Record::Settings(settings) => {
                (block::SETTINGS, json(&settings).map_err(io::Error::from))
            }
            Record::Counts(counts) => {
                (block::COUNTS, postcard::to_stdvec(counts).map_err(io::Error::other))
            }
            Record::Clock(pair) => {
                (block::CLOCK, postcard::to_stdvec(&pair).map_err(io::Error::other))
            }
            Record::Marks(marks) => {
                (block::MARKS, postcard::to_stdvec(marks).map_err(io::Error::other))
            }
            Record::Objects(objects) => (block::OBJECTS, json(objects).map_err(io::Error::from)),
            Record::End(reason, described, counts) => {
                let end = End { reason, source: described.clone(), counts: counts.clone() };
                (block::END, json(&end).map_err(io::Error::from))
            }
        };
        self.payload = self.check(payload)?;
        self.write_block(kind, source, 0)
    }

    /// Writes consecutive pieces of one lane.
    pub(crate) fn pieces(&mut self, source: u16, lane: u32, pieces: &[Piece]) -> Result<()> {
        for (index, piece) in pieces.iter().enumerate() {
            piece.append_to(&mut self.payload);
            if self.payload.len() >= BLOCK_SIZE || index + 1 == pieces.len() {
                self.write_block(block::CHUNKS, source, lane)?;
            }
        }
        Ok(())
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        let flushed = self.out.flush();
        self.check(flushed)
    }

    fn write_block(&mut self, kind: u16, source: u16, lane: u32) -> Result<()> {
        let header = BlockHeader::new(kind, source, lane, &self.payload);
        let written = self
            .out
            .write_all(bytemuck::bytes_of(&header))
            .and_then(|()| self.out.write_all(&self.payload));
        self.payload.clear();
        self.check(written)
    }

    fn check<T>(&self, result: io::Result<T>) -> Result<T> {
        result.map_err(|cause| Error::file("write", &self.name, cause))
    }
}
