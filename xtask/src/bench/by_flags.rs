//! What tracing a DOCA handler by flags alone costs, beside tracing the same handler by hand.

use std::path::Path;

use anyhow::Result;
use dpa_wire::frame::Encoding;

use super::Bench;
use super::cost::{ALL_CLASSES, Timings};
use crate::build::Device;
use crate::c::{self, Compiler};
use crate::shell;

const FOLDER: &str = "tests/kernels/c/by_flags";
const SDK: &str = "-Ihost-decoder/stand-in/include";
/// What `dpa-trace-doca.pc` gives to dpacc.
const FLAGS: [&str; 5] = [
    "-include",
    "dpa_trace_auto.h",
    "-finstrument-functions-after-inlining",
    "-fno-omit-frame-pointer",
    "-momit-leaf-frame-pointer",
];

/// The instructions that tracing adds to one wake-up.
#[derive(Clone, Copy, Debug)]
pub struct Added {
    /// With six events written into the handler.
    pub by_hand: f64,
    /// With no change to the handler.
    pub by_flags: f64,
}

/// Builds with clang, as dpacc does, and with the port for the DPA. `settings` are flags of
/// `dpa-trace run`.
pub fn measure(bench: &Bench, encoding: Encoding, settings: &str) -> Result<Added> {
    let fast = (encoding == Encoding::Fast).then_some(c::FAST);
    let handler = Path::new(FOLDER).join("handler.c");
    let instructions = |flags: &[&str], sources: &[&Path]| {
        let (object, image) = (bench.path("handler.o"), bench.path("handler"));
        let mut cc = c::compiler(Device::Qemu, Compiler::Clang)?;
        cc.arg(format!("-I{}", c::DPA_PORT)).arg(SDK).args(fast).args(flags).args(sources);
        shell::run(cc.args(["-r", "-fuse-ld=lld", "-o"]).arg(&object))?;
        // The object comes first, so that the linker takes its copy of the slow path.
        let platform = Path::new(FOLDER).join("platform.c");
        let mut cc = c::compiler(Device::Qemu, Compiler::Clang)?;
        cc.args([SDK, "-DDPA_TRACE_PORT_LINKED"]).args(fast).arg(object).arg(platform);
        shell::run(c::on_the_board(&mut cc, Device::Qemu, Compiler::Clang).arg("-o").arg(&image))?;
        Timings::of(bench, &image, ALL_CLASSES, settings)?.beyond_empty("handler")
    };
    let untraced = instructions(&[], &[&handler])?;
    let hooks = Path::new("dpa-runtime/include/dpa_trace_auto.c");
    Ok(Added {
        by_hand: instructions(&["-DBY_HAND"], &[&handler])? - untraced,
        by_flags: instructions(&FLAGS, &[&handler, hooks])? - untraced,
    })
}
