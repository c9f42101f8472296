//! One stage of `cargo xtask trace`, and its log.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::shell;

/// A log holds this much of each stream. A trace can be far longer, and is kept beside the logs.
const MAX_LOGGED: u64 = 1 << 20;

/// The stages, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Stage {
    /// Builds dpa-trace and the kernel, and keeps the image.
    Build = 1,
    /// Runs the image, and drains its ring into a file.
    Run,
    /// Checks that capture against the image, and sums it up.
    Capture,
    /// Decodes it.
    Decode,
    /// Says where the time went.
    Report,
    /// Looks for faults.
    Check,
    /// Compares it with the run before.
    Diff,
}

impl Stage {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn log_path(self, artifacts: &Path) -> PathBuf {
        artifacts.join(format!("{:02}_{}.log", self as u8, self.name()))
    }
}

/// What a command did. Its streams are files, at their start.
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: File,
    pub stderr: File,
}

pub struct Log<'a> {
    file: File,
    run_id: &'a str,
    stage: Stage,
}

impl<'a> Log<'a> {
    /// A stage that is run again adds to its log.
    pub fn open(stage: Stage, artifacts: &Path, run_id: &'a str) -> Result<Self> {
        let path = stage.log_path(artifacts);
        let file = File::options().create(true).append(true).open(&path);
        Ok(Self {
            file: file.with_context(|| format!("cannot write {}", path.display()))?,
            run_id,
            stage,
        })
    }

    /// Runs a command, and logs it. Its standard output is also kept whole at `keep`.
    pub fn run(&mut self, command: &mut Command, keep: Option<&Path>) -> Result<Outcome> {
        let now = humantime::format_rfc3339_millis(SystemTime::now());
        let (run_id, step, shown) = (self.run_id, self.stage.name(), shell::show(command));
        write!(self.file, "time: {now}\nrun id: {run_id}\nstep: {step}\ncommand: {shown}\n")?;

        let create =
            |path| File::options().read(true).write(true).create(true).truncate(true).open(path);
        let mut stdout = keep.map_or_else(tempfile::tempfile, create)?;
        let mut stderr = tempfile::tempfile()?;
        let start = Instant::now();
        let status = command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).status();
        if let Err(cause) = &status {
            writeln!(stderr, "cannot start the command: {cause}")?;
        }
        self.copy("stdout", &mut stdout)?;
        self.copy("stderr", &mut stderr)?;
        // As a shell reports a command that it cannot start.
        let status =
            status.unwrap_or_else(|_| std::os::unix::process::ExitStatusExt::from_raw(127 << 8));
        let code = status.code().map_or(status.to_string(), |code| code.to_string());
        write!(
            self.file,
            "exit code: {code}\nelapsed: {:.3} s\n\n",
            start.elapsed().as_secs_f64()
        )?;
        Ok(Outcome { status, stdout, stderr })
    }

    fn copy(&mut self, name: &str, stream: &mut File) -> io::Result<()> {
        writeln!(self.file, "{name}:")?;
        stream.rewind()?;
        let left = stream.metadata()?.len()
            - io::copy(&mut Read::by_ref(stream).take(MAX_LOGGED), &mut self.file)?;
        if left > 0 {
            writeln!(self.file, "\n({left} more bytes)")?;
        }
        stream.rewind()
    }
}
