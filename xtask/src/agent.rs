//! `cargo xtask agent`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::build::{self, Profile};
use crate::shell;

/// The verb's arguments.
#[derive(clap::Args, Debug)]
pub struct Args {
    /// The folder to install into, such as /usr/local
    #[arg(long, value_name = "FOLDER")]
    pub prefix: PathBuf,
}

/// Runs the verb.
pub fn run(args: &Args) -> Result<()> {
    build_into(&args.prefix, Profile::Release)
}

/// Builds the agent, and installs it under `prefix`.
pub fn build_into(prefix: &Path, profile: Profile) -> Result<()> {
    let prefix = std::path::absolute(prefix)?;
    let messages = shell::read(&mut profile.command("dpa-trace-agent"))?;
    let mut built = build::files(&messages, "dpa_trace_agent");
    built.retain(|path| path.extension().is_some_and(|kind| kind == "a" || kind == "so"));
    ensure!(built.len() == 2, "cargo did not build both of the agent's libraries");

    let source = shell::root().join("host-decoder/agent");
    for library in &built {
        let path = prefix.join("lib").join(library.file_name().unwrap_or_default());
        if library.extension().is_some_and(|kind| kind == "a") {
            install(&path, &fs::read(library)?)?;
            continue;
        }
        // The name that the agent's build script gives it.
        let versioned = path.with_added_extension("1");
        install(&versioned, &fs::read(library)?)?;
        let _ = fs::remove_file(&path);
        std::os::unix::fs::symlink(versioned.file_name().unwrap_or_default(), &path)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let header = "include/dpa_trace_agent.h";
    install(&prefix.join(header), &fs::read(source.join(header))?)?;
    let package = fs::read_to_string(source.join("dpa-trace-agent.pc.in"))?
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"));
    let folder = prefix.join("lib/pkgconfig");
    install(&folder.join("dpa-trace-agent.pc"), package.as_bytes())?;
    eprintln!("installed; if pkg-config lacks it, set PKG_CONFIG_PATH={}", shell::quote([folder]));
    Ok(())
}

/// Replaces the file and does not write into it, since a program may have it mapped.
fn install(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let part = path.with_added_extension("part");
        fs::write(&part, bytes)?;
        fs::rename(part, path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
