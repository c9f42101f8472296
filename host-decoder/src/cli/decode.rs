//! `dpa-trace decode`.

use std::path::PathBuf;
use std::process::ExitCode;

use dpa_trace::Result;
use dpa_trace::capture::{Capture, Segments};
use dpa_trace::decode::{Filter, Trace};

use crate::args::DecodeArgs;
use crate::output::{self, Output};
use crate::print::{Printer, Reader, Sink};
use crate::text_file::TextFile;
use crate::{message, summary};

pub fn run(args: &DecodeArgs) -> Result<ExitCode> {
    let filter = args.filter.filter()?;
    let paths = [&args.captures[..], &args.input_file].concat();
    let inputs: Vec<_> = paths.iter().chain(&args.images.elf_file).map(PathBuf::as_path).collect();
    let output =
        args.parse_file.as_deref().map(|path| Output { flag: "--parse-file", path, limit: None });
    output::check(output.as_slice(), args.force, &inputs)?;
    let mut trace = Trace::open(open_all(&paths)?, args.images.finder())?;
    warn_of_empty_filter(&filter, &trace);
    trace.narrow(&filter)?;

    let file = output.map(|output| TextFile::create(output.path, args.force, None)).transpose()?;
    let mut printer =
        Printer::new(args.format, filter, &trace, file.map_or(Sink::Stdout, Sink::File));
    printer.show_progress(trace.captures().iter().map(Capture::length).sum());
    let reader = printer.print(&mut trace, u64::MAX)?;
    drop(printer);
    if reader == Reader::Gone {
        return Ok(ExitCode::SUCCESS);
    }
    summary::totals(&trace);
    Ok(summary::files(trace.captures()))
}

/// `FILE*` also names the older segments, which `FILE` already stands for.
pub fn open_all(paths: &[PathBuf]) -> Result<Vec<Capture>> {
    let is_own =
        |path: &&PathBuf| Segments::owner(path).is_none_or(|owner| !paths.contains(&owner));
    paths.iter().filter(is_own).map(|path| Capture::open(path)).collect()
}

/// A misspelt name would otherwise look like a kernel that never got there.
pub fn warn_of_empty_filter(filter: &Filter, trace: &Trace) {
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
        message::warning("no site in the image matches --class and --name");
        message::help(format_args!("its names are: {}", message::names(sites())));
    }
}
