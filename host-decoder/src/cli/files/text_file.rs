//! A file of decoded events, which may have to keep to a limit.

use std::io::Write;
use std::path::{Path, PathBuf};

use dpa_trace::capture::{Limit, Segmented, Segments};
use dpa_trace::{Error, Result};

use super::output;
use crate::terminal::print::Reader;

const SEGMENTS: u64 = 8;

pub struct TextFile {
    files: Segments,
    path: PathBuf,
    evicts: bool,
    /// The most bytes of one segment, and how many the newest has.
    size: u64,
    written: u64,
}

impl TextFile {
    pub fn create(path: &Path, force: bool, limit: Option<Limit>) -> Result<Self> {
        let (evicts, size) = match limit {
            Some(Limit::Evict(bytes)) => (true, bytes / SEGMENTS),
            Some(Limit::Stop(bytes)) => (false, bytes),
            _ => (false, u64::MAX),
        };
        let files = Segments::new(output::create(path, force)?, path);
        Ok(Self { files, path: path.to_owned(), evicts, size, written: 0 })
    }

    /// Writes whole lines. Once the file is full, it has no reader.
    pub fn write(&mut self, lines: &str) -> Result<Reader> {
        let mut rest = lines.as_bytes();
        while !rest.is_empty() {
            let room = &rest[..rest.len().min((self.size - self.written) as usize)];
            let whole = memchr::memrchr(b'\n', room).map_or(0, |last| last + 1);
            // Only a line that is longer than a segment is split.
            let length =
                if whole == 0 && self.written == 0 && self.evicts { room.len() } else { whole };
            let written = if length > 0 {
                self.written += length as u64;
                self.files.write_all(&rest[..length])
            } else if self.evicts {
                self.written = 0;
                self.files.next_segment(&[], SEGMENTS)
            } else {
                return Ok(Reader::Gone);
            };
            written.map_err(|cause| Error::file("write", &self.path, cause))?;
            rest = &rest[length..];
        }
        Ok(Reader::Present)
    }
}
