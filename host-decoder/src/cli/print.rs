//! Writes results to stdout.

use std::io::{self, IsTerminal, Write};

use dpa_trace::decode::{Filter, Trace};
use dpa_trace::export::{Format, JsonLines, Text};
use dpa_trace::image::Image;
use dpa_trace::{Error, ErrorKind, Result};

use crate::args;
use crate::progress::Progress;

const BUFFER: usize = 1 << 16;
/// Items between two steps of the progress bar.
const STEP: u32 = 1 << 14;

/// Whether anybody still reads stdout. `… | head` closes it, which is no error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    Present,
    Gone,
}

pub fn text(text: &str) -> Result<Reader> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(Reader::Present),
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(Reader::Gone),
        Err(cause) => {
            Err(Error::new(ErrorKind::File, format!("cannot write to standard output: {cause}")))
        }
    }
}

pub struct Printer {
    format: Box<dyn Format>,
    filter: Filter,
    lines: String,
    progress: Option<Progress>,
}

impl Printer {
    pub fn new(format: args::Format, filter: Filter, images: &[&Image]) -> Self {
        let colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        let format: Box<dyn Format> = match format {
            args::Format::Jsonl => Box::new(JsonLines::default()),
            args::Format::Text => Box::new(
                Text::new(images).with_colour(colour).with_root(std::env::current_dir().ok()),
            ),
        };
        Self { format, filter, lines: String::new(), progress: None }
    }

    /// Shows progress through this many bytes, unless the lines themselves go to a terminal.
    pub fn show_progress(&mut self, total: u64) {
        self.progress = (!io::stdout().is_terminal()).then(|| Progress::of_bytes(total));
    }

    /// Prints the trace's items up to a time.
    pub fn print(&mut self, trace: &mut Trace, until_ns: u64) -> Result<Reader> {
        let mut steps = 0_u32;
        while let Some(item) = trace.next_item_until(until_ns)? {
            if self.filter.keeps(&item) {
                // Writing to a string cannot fail.
                let _ = self.format.write(&item, &mut self.lines);
                if self.lines.len() >= BUFFER && self.flush()? == Reader::Gone {
                    return Ok(Reader::Gone);
                }
            }
            steps = (steps + 1) % STEP;
            if let (0, Some(progress)) = (steps, &mut self.progress) {
                progress.set(trace.bytes_read());
            }
        }
        self.flush()
    }

    fn flush(&mut self) -> Result<Reader> {
        let written = text(&self.lines);
        self.lines.clear();
        written
    }
}
