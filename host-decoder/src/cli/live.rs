//! Prints a capture while it is being written.
//!
//! It reads the file, on a thread of its own, so a slow terminal never costs the capture an event.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use dpa_trace::Result;
use dpa_trace::capture::Capture;
use dpa_trace::decode::{Filter, Trace};
use dpa_trace::image::{Finder, Image};

use crate::args::Format;
use crate::interrupt::Interrupt;
use crate::print::{Printer, Reader};

/// Lanes publish at different times, so the newest events are held back to print them in order.
const HOLD_BACK_NS: u64 = 200_000_000;
const POLL: Duration = Duration::from_millis(25);
/// How long printing may go on after Ctrl-C.
const PATIENCE: Duration = Duration::from_secs(1);

/// How far printing came.
pub enum Printed {
    All(Box<Trace>),
    /// Nobody reads stdout any more.
    UntilClosed,
    /// The user would not wait for the rest.
    UntilInterrupt,
}

pub struct Live {
    /// Dropped when the capture is complete.
    growing: Sender<()>,
    outcome: Receiver<Result<Printed>>,
    interrupt: Interrupt,
}

impl Live {
    /// Raises `interrupt` if printing cannot go on.
    pub fn start(
        file: File,
        name: PathBuf,
        image: Arc<Image>,
        format: Format,
        interrupt: &Interrupt,
    ) -> Self {
        let (growing, complete) = mpsc::channel();
        let (report, outcome) = mpsc::channel();
        let stop = interrupt.clone();
        thread::spawn(move || {
            let capture = Capture::from_file(file, &name);
            let printed = capture.and_then(|capture| follow(capture, image, format, &complete));
            let cut_short = !matches!(printed, Ok(Printed::All(_)));
            // The receiver is gone only if the process is about to end.
            let _ = report.send(printed);
            if cut_short {
                stop.raise();
            }
        });
        Self { growing, outcome, interrupt: interrupt.clone() }
    }

    /// Prints the rest of the capture, which must now be complete.
    pub fn finish(self) -> Result<Printed> {
        drop(self.growing);
        let mut interrupted = None;
        loop {
            match self.outcome.recv_timeout(POLL) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Disconnected) => panic!("the printing thread panicked"),
                Err(RecvTimeoutError::Timeout) => {}
            }
            // The thread may be blocked on a full pipe, so it is left behind and not joined.
            if self.interrupt.is_raised()
                && interrupted.get_or_insert_with(Instant::now).elapsed() > PATIENCE
            {
                return Ok(Printed::UntilInterrupt);
            }
        }
    }
}

fn follow(
    capture: Capture,
    image: Arc<Image>,
    format: Format,
    complete: &Receiver<()>,
) -> Result<Printed> {
    let mut printer = Printer::new(format, Filter::default(), &[&image]);
    let mut trace = Trace::follow(capture, Finder::only(image))?;
    loop {
        let growing = complete.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout);
        // Taken before the file is read, so that all up to it is in what was read.
        let now = trace.now_ns();
        trace.refresh(growing)?;
        let paired = trace.now_ns().is_some();
        let until = if growing && paired {
            now.unwrap_or(0).saturating_sub(HOLD_BACK_NS)
        } else {
            u64::MAX
        };
        if printer.print(&mut trace, until)? == Reader::Gone {
            return Ok(Printed::UntilClosed);
        }
        if !growing {
            return Ok(Printed::All(Box::new(trace)));
        }
    }
}
