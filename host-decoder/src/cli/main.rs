//! The `dpa-trace` command. Results go to stdout, and all else to stderr.

mod args;
mod background;
mod capture;
mod check;
mod control;
mod debug;
mod decode;
mod diff;
mod doctor;
mod export;
mod headers;
mod info;
mod interrupt;
mod list;
mod live;
mod manual;
mod message;
mod new;
mod output;
mod pipeline;
mod print;
mod progress;
mod reading;
mod redact;
mod report;
mod run;
mod schedule;
mod split;
mod staged;
mod summary;
mod target;
mod templates;
mod text_file;
mod view;

use std::process::ExitCode;

use self::args::{Cli, Command};

/// The exit code of a command that found something wrong. The others are `ErrorKind`'s.
const FOUND: u8 = 1;

fn main() -> ExitCode {
    let outcome = match Cli::from_environment().command {
        Command::New(args) => new::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Capture(args) => capture::run(&args),
        Command::Decode(args) => decode::run(&args),
        Command::Info(args) => info::run(&args),
        Command::Report(args) => report::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::View(args) => view::run(&args),
        Command::Export(args) => export::run(&args),
        Command::Split(args) => split::run(&args),
        Command::Redact(args) => redact::run(&args),
        Command::List(args) => list::run(&args),
        Command::Control(args) => control::run(&args),
        Command::Doctor(args) => doctor::run(&args),
        Command::Debug(args) => debug::run(&args),
        Command::GdbLast(args) => debug::last::run(&args),
        Command::Headers(args) => headers::run(&args),
        Command::Completions(args) => manual::completions(&args),
        Command::Man(args) => manual::man(&args),
    };
    outcome.unwrap_or_else(|error| {
        message::error(&error);
        ExitCode::from(error.kind() as u8)
    })
}
