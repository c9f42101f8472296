//! The `dpa-trace` command. Results go to stdout, and all else to stderr.

mod args;
mod capture;
mod decode;
mod headers;
mod info;
mod interrupt;
mod live;
mod message;
mod output;
mod print;
mod progress;
mod run;
mod summary;

use std::process::ExitCode;

use clap::Parser;

use self::args::{Cli, Command};

/// The exit code of a kernel that failed under `run`. The others are `ErrorKind`'s.
const KERNEL_FAILED: u8 = 1;

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Run(args) => run::run(&args),
        Command::Capture(args) => capture::run(&args),
        Command::Decode(args) => decode::run(&args),
        Command::Info(args) => info::run(&args),
        Command::Headers(args) => headers::run(&args),
    };
    outcome.unwrap_or_else(|error| {
        message::error(&error);
        ExitCode::from(error.kind() as u8)
    })
}
