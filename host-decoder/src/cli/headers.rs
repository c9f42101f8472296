//! `dpa-trace headers`.

use std::fs;
use std::process::ExitCode;

use dpa_trace::{Error, ErrorKind, Result};

use crate::args::HeadersArgs;
use crate::message;

/// `include` is a link to the runtime's folder, which a package replaces with the files.
macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../../include/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "dpa-board.ld",
    "dpa_trace.h",
    "dpa_trace_board.c",
    "dpa_trace_board.h",
    "dpa_trace_doca.h",
    "dpa_trace_functions.h",
    "dpa_trace/board_native.h",
    "dpa_trace/board_qemu.h",
    "dpa_trace/encode.h",
    "dpa_trace/fault.h",
    "dpa_trace/forms.h",
    "dpa_trace/lane.h",
    "dpa_trace/layout.h",
    "dpa_trace/ordinal.h",
    "dpa_trace/port.h",
    "dpa_trace/record.h",
    "dpa_trace/ring.h",
    "dpa_trace/site.h",
    "dpa_trace/spin.h",
    "dpa_trace/writer.h",
];

pub fn run(args: &HeadersArgs) -> Result<ExitCode> {
    // Files that are right stay untouched, so that a build does not start over.
    let files = FILES.iter().map(|&(name, text)| (args.folder.join(name), text));
    let files: Vec<_> = files
        .filter(|(path, text)| !fs::read(path).is_ok_and(|found| found == text.as_bytes()))
        .collect();
    if let Some((path, _)) = files.iter().find(|(path, _)| path.exists() && !args.force) {
        return Err(Error::new(ErrorKind::File, format!("{} exists, and differs", path.display()))
            .with_help("give another folder, or replace it with --force"));
    }
    for (path, text) in files {
        let written = fs::create_dir_all(path.parent().unwrap_or(&path))
            .and_then(|()| fs::write(&path, text));
        written.map_err(|cause| Error::file("write", &path, cause))?;
    }
    message::note(format_args!("compile with -I{}", message::word(&args.folder)));
    Ok(ExitCode::SUCCESS)
}
