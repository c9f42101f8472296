//! `dpa-trace completions` and `dpa-trace man`.

use clap::CommandFactory;
use dpa_trace::{Error, Result};

use crate::args::{Cli, CompletionsArgs, ManArgs};
use crate::terminal::{Exit, message, print};

pub fn completions(args: &CompletionsArgs) -> Result<Exit> {
    // Into memory, since it would panic at a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "dpa-trace", &mut script);
    // For bash it spells a name with a hyphen in two ways, so that no subcommand would match.
    let script = String::from_utf8_lossy(&script).replace("dpa__subcmd__trace", "dpa__trace");
    print::text(&script).map(|_| Exit::Done)
}

pub fn man(args: &ManArgs) -> Result<Exit> {
    let written = std::fs::create_dir_all(&args.folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), &args.folder));
    written.map_err(|cause| Error::file("write into", &args.folder, cause))?;
    message::note(format_args!(
        "read with: man -l {}",
        message::word(&args.folder.join("dpa-trace.1"))
    ));
    Ok(Exit::Done)
}
