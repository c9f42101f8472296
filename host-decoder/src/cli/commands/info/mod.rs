//! `dpa-trace info`: gathers the totals and metadata that `report` prints.

mod report;
mod selection;

use dpa_trace::capture::Capture;
use dpa_trace::decode::Trace;
use dpa_trace::{ErrorKind, Result};

use self::report::Report;
use crate::args::InfoArgs;
use crate::reading::{open_all, summary};
use crate::terminal::progress::Progress;
use crate::terminal::{Exit, message, print};

pub fn run(args: &InfoArgs) -> Result<Exit> {
    let captures = open_all(&args.captures)?;
    let progress = Progress::of_bytes(captures.iter().map(Capture::length).sum());
    match Trace::open(captures, args.images.finder()) {
        Ok(mut trace) => {
            trace.skip_rest(|read| progress.set(read))?;
            drop(progress);
            show(args, &Report::decoded(&trace))?;
            summary::warnings(&trace, &trace.totals());
            Ok(summary::files(trace.captures()))
        }
        // The hash is how one finds a missing image, so it must show without that image.
        Err(error) if error.kind() == ErrorKind::Image && args.images.elf_file.is_empty() => {
            let captures = open_all(&args.captures)?;
            captures.iter().try_for_each(Capture::check_chunks)?;
            show(args, &Report::undecoded(&captures))?;
            message::error_as_warning(&error);
            Ok(summary::files(&captures))
        }
        Err(error) => Err(error),
    }
}

fn show(args: &InfoArgs, report: &Report) -> Result<()> {
    if args.json { print::json(report) } else { print::text(&report.to_string()) }.map(drop)
}
