//! `cargo xtask demo`.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::build::{Kernel, Profile};
use crate::shell;

/// Runs the verb.
pub fn run() -> Result<()> {
    let dpa_trace = Profile::of_environment().program("dpa-trace")?;
    let capture = shell::target_dir().join("demo.dpt");
    let command = |verb: &str, flags: &str| {
        let mut command = Command::new(shell::near(&dpa_trace));
        command.arg(verb).args(flags.split_whitespace()).arg(shell::near(&capture));
        command
    };
    let show = |command: &mut Command, code: i32| {
        eprintln!("$ {}", shell::show(command));
        let status = command.status()?;
        ensure!(
            status.code() == Some(code),
            "it should have exited with {code}, and ended with {status}"
        );
        Ok(())
    };
    let record = |kernel: &str| {
        let image = Kernel { name: kernel.to_owned(), ..Kernel::default() }.build()?;
        show(command("run", "--lanes 2 --quiet --force --output-file").arg(shell::near(&image)), 0)
    };

    record("all_to_all")?;
    show(&mut command("decode", ""), 0)?;
    eprintln!(
        "\nThe next kernel has a bug. Its completions are clean, and thread 0's sum is wrong:\n"
    );
    record("skipped_wait")?;
    show(&mut command("decode", "--name result"), 0)?;
    show(&mut command("check", ""), 1)?;
    eprintln!(
        "\nThose ran as threads of a process on this host. For the same kernel as an RV64 image under\n\
         QEMU, with an offer to install what is missing:\n\n    cargo xtask trace skipped_wait --device qemu"
    );
    Ok(())
}
