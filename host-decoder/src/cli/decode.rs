//! `dpa-trace decode`.

use std::path::PathBuf;
use std::process::ExitCode;

use dpa_trace::Result;
use dpa_trace::capture::Capture;
use dpa_trace::decode::{Filter, Trace};

use crate::args::DecodeArgs;
use crate::print::{Printer, Reader};
use crate::{message, summary};

pub fn run(args: &DecodeArgs) -> Result<ExitCode> {
    let filter = args.filter.filter()?;
    let mut trace = Trace::open(open_all(&args.captures)?, args.images.finder())?;
    warn_of_empty_filter(&filter, &trace);

    let images: Vec<_> = trace.sources().iter().map(|source| &*source.image).collect();
    let mut printer = Printer::new(args.format, filter, &images);
    printer.show_progress(trace.captures().iter().map(Capture::length).sum());
    let reader = printer.print(&mut trace, u64::MAX)?;
    drop(printer);
    if reader == Reader::Gone {
        return Ok(ExitCode::SUCCESS);
    }
    summary::totals(&trace);
    Ok(summary::files(trace.captures()))
}

pub fn open_all(paths: &[PathBuf]) -> Result<Vec<Capture>> {
    paths.iter().map(|path| Capture::open(path)).collect()
}

/// A misspelt name would otherwise look like a kernel that never got there.
fn warn_of_empty_filter(filter: &Filter, trace: &Trace) {
    let sites = || {
        trace
            .sources()
            .iter()
            .flat_map(|source| source.image.sites())
            .filter(|site| site.records_events())
    };
    let lanes = trace.sources().iter().map(|source| source.source.boot.layout.lanes).max();
    let Some(lanes) = lanes else { return };
    if !(0..lanes).any(|lane| filter.keeps_lane(lane)) {
        message::warning(format_args!("no lane matches --lane: the last is {}", lanes - 1));
    }
    // A name may also be that of a mark, which no site knows of.
    let marked = trace.sources().iter().any(|source| trace.recording(source).has_marks());
    if !marked && !sites().any(|site| filter.keeps_site(site)) {
        let mut names: Vec<_> = sites().map(|site| site.name.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        let more = if names.len() > 30 { ", …" } else { "" };
        names.truncate(30);
        message::warning("no site in the image matches --class and --name");
        message::help(format_args!("its names are: {}{more}", names.join(", ")));
    }
}
