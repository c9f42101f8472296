//! Writes results to stdout.

use std::io::{self, IsTerminal, Write};

use dpa_trace::decode::{Filter, Trace};
use dpa_trace::format::{Format, JsonLines, Text};
use dpa_trace::{Error, ErrorKind, Result, printable};

use crate::args;
use crate::progress::Progress;
use crate::text_file::TextFile;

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

/// Prints one JSON value. JSON lets some characters stand that a terminal obeys, so all beyond ASCII
/// are escaped.
pub fn json(value: &impl serde::Serialize) -> Result<Reader> {
    let json = serde_json::to_string_pretty(value)
        .map_err(|cause| Error::new(ErrorKind::File, cause.to_string()))?;
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ ..0x7f) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    text(&(json.encode_utf16().map(escape).collect::<String>() + "\n"))
}

/// A lane as the text of events has it. Its source is given if there are several.
pub fn lane(source: Option<u32>, lane: Option<u32>) -> String {
    let lane = lane.map_or("?".to_owned(), |lane| lane.to_string());
    source.map_or(lane.clone(), |source| format!("{source}:{lane}"))
}

/// Rows in aligned columns, made printable. `is_number` says of a column whether it is set to the right.
pub fn table<const N: usize>(rows: &[[String; N]], is_number: impl Fn(usize) -> bool) -> String {
    let rows: Vec<_> =
        rows.iter().map(|row| row.each_ref().map(|cell| printable(cell).into_owned())).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).enumerate().map(|(column, (cell, width))| {
            let padding = " ".repeat(width - cell.chars().count());
            if is_number(column) { padding + cell } else { format!("{cell}{padding}") }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

pub fn has_colour() -> bool {
    anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
}

/// The text of this trace's events, with paths from the current folder.
pub fn text_format(trace: &Trace, colour: bool) -> Text {
    let images: Vec<_> = trace.sources().iter().map(|source| &*source.image).collect();
    Text::new(&images).with_colour(colour).with_root(std::env::current_dir().ok())
}

/// Where a trace's lines go.
pub enum Sink {
    Stdout,
    File(TextFile),
}

pub struct Printer {
    format: Box<dyn Format>,
    filter: Filter,
    sink: Sink,
    lines: String,
    progress: Option<Progress>,
}

impl Printer {
    pub fn new(format: args::Format, filter: Filter, trace: &Trace, sink: Sink) -> Self {
        let colour = matches!(sink, Sink::Stdout) && has_colour();
        let format: Box<dyn Format> = match format {
            args::Format::Jsonl => Box::new(JsonLines::default()),
            args::Format::Text => Box::new(text_format(trace, colour)),
        };
        Self { format, filter, sink, lines: String::new(), progress: None }
    }

    /// Shows progress through this many bytes, unless the lines themselves go to a terminal.
    pub fn show_progress(&mut self, total: u64) {
        let to_terminal = matches!(self.sink, Sink::Stdout) && io::stdout().is_terminal();
        self.progress = (!to_terminal).then(|| Progress::of_bytes(total));
    }

    /// Prints the trace's items up to a time.
    pub fn print(&mut self, trace: &mut Trace, until_ns: u64) -> Result<Reader> {
        loop {
            let mut steps = 0;
            trace.read_until(until_ns, |item| {
                if self.filter.keeps(item) {
                    // Writing to a string cannot fail.
                    let _ = self.format.write(item, &mut self.lines);
                }
                steps += 1;
                steps < STEP && self.lines.len() < BUFFER
            })?;
            let reader = self.flush()?;
            if steps == 0 || reader == Reader::Gone {
                return Ok(reader);
            }
            self.progress.iter().for_each(|progress| progress.set_with(|| trace.bytes_read()));
        }
    }

    fn flush(&mut self) -> Result<Reader> {
        let written = match &mut self.sink {
            Sink::Stdout => text(&self.lines),
            Sink::File(file) => file.write(&self.lines),
        };
        self.lines.clear();
        written
    }
}
