//! Makes sure that rustc has `core` for RV64.
//!
//! Where rustup cannot download the target, `core` is built once from source into a private sysroot.
//! Only that step uses unstable flags; kernels are built with stable ones.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{shell, tools};

pub const TARGET: &str = "riscv64imac-unknown-none-elf";
const SOURCES: &str = "lib/rustlib/src/rust/library";

fn rustc(arguments: &[&str]) -> Result<String> {
    let rustc = std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    Ok(shell::read(Command::new(rustc).current_dir(shell::root()).args(arguments))?
        .trim()
        .to_owned())
}

fn libraries(sysroot: &Path) -> PathBuf {
    sysroot.join("lib/rustlib").join(TARGET).join("lib")
}

/// The private sysroot to build with, or `None` if rustc's own has the target.
pub fn ensure() -> Result<Option<PathBuf>> {
    let own = PathBuf::from(rustc(&["--print", "sysroot"])?);
    if libraries(&own).is_dir() {
        return Ok(None);
    }
    let version = rustc(&["--version"])?
        .split_whitespace()
        .nth(1)
        .context("rustc gives no version")?
        .to_owned();
    let folder = shell::target_dir().join("tools");
    fs::create_dir_all(&folder)?;
    // Tests get here at the same time.
    let lock = File::create(folder.join("sysroot.lock"))?;
    lock.lock()?;
    let private = folder.join(format!("sysroot-{version}"));
    if private.is_dir() {
        return Ok(Some(private));
    }

    if add_target(TARGET)? {
        return Ok(None);
    }
    eprintln!(
        "rustup cannot add it, so it is built from source into {}",
        shell::near(&private).display()
    );
    let work = tempfile::tempdir_in(&folder)?;
    let sources = sources(&own, &version, work.path())?;
    fs::rename(build(&sources, work.path())?, &private)?;
    Ok(Some(private))
}

/// Has rustup add a target that is missing, and says whether rustc now has it.
pub fn add_target(target: &str) -> Result<bool> {
    let folder = PathBuf::from(rustc(&["--print", "target-libdir", "--target", target])?);
    if !folder.is_dir() {
        tools::announce(&format!("Rust's {target} target"))?;
        // Where rustup cannot download, it may wait for long before it says so.
        let mut rustup = Command::new("timeout");
        shell::works(
            rustup.current_dir(shell::root()).args(["60", "rustup", "target", "add", target]),
        );
    }
    Ok(folder.is_dir())
}

fn sources(own: &Path, version: &str, work: &Path) -> Result<PathBuf> {
    if own.join(SOURCES).is_dir() {
        return Ok(own.join(SOURCES));
    }
    ensure!(
        shell::works(Command::new("micromamba").arg("--version")),
        "cannot get Rust's sources: run `rustup target add {TARGET}`, or install rust-src or micromamba"
    );
    tools::announce(&format!("rust-src {version} from conda-forge with micromamba"))?;
    let prefix = work.join("rust-src");
    let mut micromamba = Command::new("micromamba");
    micromamba
        .args(["create", "--quiet", "--yes", "--channel", "conda-forge", "--no-deps", "--prefix"])
        .arg(&prefix);
    shell::run(micromamba.arg(format!("rust-src={version}")).stdout(std::io::stderr()))?;
    Ok(prefix.join(SOURCES))
}

fn build(sources: &Path, work: &Path) -> Result<PathBuf> {
    let manifest =
        "[package]\nname = \"empty\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n[workspace]\n";
    fs::write(work.join("Cargo.toml"), manifest)?;
    fs::write(work.join("lib.rs"), "#![no_std]\n")?;
    shell::run(
        shell::cargo()
            .current_dir(work)
            .args(["build", "--quiet", "--release", "--target", TARGET, "--target-dir", "target"])
            .args(["-Zbuild-std=core", "-Zbuild-std-features=compiler-builtins-mem"])
            .env("RUSTC_BOOTSTRAP", "1")
            .env("__CARGO_TESTS_ONLY_SRC_ROOT", sources)
            // Bitcode for LTO; frame pointers and lines for backtraces that pass through `core`.
            .env(
                "CARGO_ENCODED_RUSTFLAGS",
                "-Cembed-bitcode=yes\x1f-Cforce-frame-pointers=yes\x1f-Cdebuginfo=1",
            ),
    )?;
    let sysroot = work.join("sysroot");
    fs::create_dir_all(libraries(&sysroot))?;
    for entry in fs::read_dir(work.join("target").join(TARGET).join("release/deps"))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with("libcore-") || name.starts_with("libcompiler_builtins-") {
            fs::copy(entry.path(), libraries(&sysroot).join(name))?;
        }
    }
    Ok(sysroot)
}
