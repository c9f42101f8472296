//! Puts the emulated board's linker script where `-Tdpa-board.ld` finds it.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    // Cargo does not watch linker scripts. Rebuilding this crate relinks every image.
    println!("cargo::rerun-if-changed=board.ld");
    if env::var_os("CARGO_CFG_TARGET_OS").is_some_and(|os| os == "none") {
        let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
        fs::copy("board.ld", out.join("dpa-board.ld"))?;
        println!("cargo::rustc-link-search={}", out.display());
    }
    Ok(())
}
