//! What each kind of record costs on RV64, over many chunks.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use dpa_wire::frame::Encoding;
use serde_json::Value;

use super::Bench;
use super::profile::{Calls, Code};
use crate::build::{BOARD_FLAGS, BOARD_SCRIPT, Device, Kernel};
use crate::c::{self, Compiler};
use crate::shell;

/// How often each subject is called: enough to fill dozens of chunks.
const CALLS: u32 = 20_000;
/// The kernel `cost` has its masked site in this category.
pub(super) const ALL_CLASSES: &str = "-user7";
/// It times its subjects with spans in this one.
const NO_CLASS: &str = "user6";

/// One figure for each kind of record.
#[derive(Clone, Copy, Debug)]
pub struct Subjects<T> {
    /// The reference event.
    pub event: T,
    /// A span's begin and end.
    pub span: T,
    /// An RDMA post.
    pub post: T,
    /// A wait's begin and end.
    pub wait: T,
    /// A claim, an entry and an exit.
    pub activation: T,
    /// An activation with four events.
    pub handler: T,
}

impl<T> Subjects<T> {
    /// The figures in the order of the fields.
    pub fn into_array(self) -> [T; 6] {
        [self.event, self.span, self.post, self.wait, self.activation, self.handler]
    }

    fn from_array([event, span, post, wait, activation, handler]: [T; 6]) -> Self {
        Self { event, span, post, wait, activation, handler }
    }
}

/// The kernel's function for each.
pub const FUNCTIONS: Subjects<&str> = Subjects {
    event: "reference",
    span: "spanned",
    post: "post",
    wait: "wait",
    activation: "activation",
    handler: "handler",
};

/// Instructions, chunk changes included. The counts are exact, so tests hold them.
#[derive(Clone, Copy, Debug)]
pub struct Instructions {
    /// With every class recorded.
    pub recorded: Subjects<f64>,
    /// A site whose class is masked.
    pub masked_site: f64,
    /// An activation with every class masked.
    pub masked_activation: f64,
    /// An activation that was given no ring.
    pub ringless_activation: f64,
}

/// Flags under which nearly every activation is left out, as not sampled or as quick.
pub const LEAVING_OUT: [&str; 2] = ["--sample=1000000", "--keep-slower-than=50us"];
/// The classes of the handler, and of the spans that time it.
const HANDLERS_CLASSES: &str = "kernel,rdma,completion,user6";

/// Bytes for the reference event.
#[derive(Clone, Copy, Debug)]
pub struct Bytes {
    /// In the ring: whole chunks, with their headers and unused ends.
    pub ring: f64,
    /// In the capture file.
    pub file: f64,
}

/// A way to build the runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writer {
    /// In Rust.
    Rust,
    /// In C, with the emulated board's port.
    C(Compiler),
    /// In C, with the port for the DPA over a stand-in for its intrinsics.
    DpaPort(Compiler),
}

impl Writer {
    /// Every way.
    pub const ALL: [Self; 5] = [
        Self::Rust,
        Self::C(Compiler::Gcc),
        Self::C(Compiler::Clang),
        Self::DpaPort(Compiler::Gcc),
        Self::DpaPort(Compiler::Clang),
    ];

    /// Builds the kernel of this name, or its twin in C.
    fn build(
        self,
        bench: &Bench,
        name: &str,
        encoding: Encoding,
        rustc_flags: &[&str],
    ) -> Result<PathBuf> {
        let image = bench.path(&format!("{name}-{self:?}-{encoding:?}"));
        let (Self::C(compiler) | Self::DpaPort(compiler)) = self else {
            let features = (encoding == Encoding::Fast).then(|| "fast".to_owned());
            let kernel = Kernel {
                name: name.to_owned(),
                device: Device::Qemu,
                features,
                ..Kernel::default()
            };
            // Cargo gives both encodings the same path, and the tests measure them at the same time.
            static BUILDING: Mutex<()> = Mutex::new(());
            let _alone = BUILDING.lock().unwrap_or_else(PoisonError::into_inner);
            std::fs::copy(kernel.build_with(rustc_flags)?, &image)?;
            return Ok(image);
        };
        let source = Path::new(c::KERNELS).join(format!("{name}_c.c"));
        let mut cc = c::kernel(&source, Device::Qemu, compiler, &image)?;
        cc.args((encoding == Encoding::Fast).then_some(c::FAST));
        cc.args(matches!(self, Self::DpaPort(_)).then_some(format!("-I{}", c::DPA_PORT)));
        shell::run(&mut cc).map(|()| image)
    }
}

/// A build of the kernel `cost`.
pub struct Image {
    path: PathBuf,
    /// Its disassembly.
    pub code: Code,
}

impl Image {
    /// Builds it.
    pub fn new(bench: &Bench, writer: Writer, encoding: Encoding) -> Result<Self> {
        // With frame pointers each subject would set up a frame, which a site in a real function shares.
        let path = writer.build(bench, "cost", encoding, &[BOARD_SCRIPT])?;
        Ok(Self { code: Code::of(&path)?, path })
    }

    /// Builds it with GCC, and with its span marked as a unit of work.
    pub fn with_units(bench: &Bench, encoding: Encoding) -> Result<Self> {
        let (source, path) = (Path::new(c::KERNELS).join("cost_c.c"), bench.path("cost-units"));
        let mut cc = c::kernel(&source, Device::Qemu, Compiler::Gcc, &path)?;
        shell::run(
            cc.arg("-DSPAN=DPA_UNIT").args((encoding == Encoding::Fast).then_some(c::FAST)),
        )?;
        Ok(Self { code: Code::of(&path)?, path })
    }

    /// Runs it on one hart, with QEMU counting instructions.
    pub fn instructions(&self, bench: &Bench) -> Result<Instructions> {
        let (recorded, masked) = (
            Timings::of(bench, &self.path, ALL_CLASSES, "")?,
            Timings::of(bench, &self.path, NO_CLASS, "")?,
        );
        Ok(Instructions {
            recorded: recorded.of_subjects()?,
            masked_site: recorded.beyond_empty("masked")?,
            masked_activation: masked.beyond_empty("activation")?,
            ringless_activation: recorded.beyond_empty("ringless")?,
        })
    }

    /// The instructions of each subject under these flags of `dpa-trace run`.
    pub fn instructions_with(&self, bench: &Bench, flags: &str) -> Result<Subjects<f64>> {
        Timings::of(bench, &self.path, ALL_CLASSES, flags)?.of_subjects()
    }

    /// The same for the handler alone, which is quicker.
    pub fn handler_with(&self, bench: &Bench, flags: &str) -> Result<f64> {
        Timings::of(bench, &self.path, HANDLERS_CLASSES, flags)?.beyond_empty(FUNCTIONS.handler)
    }

    /// What a hundred calls of the handler execute under such flags.
    pub fn profile_handler_with(&self, bench: &Bench, flags: &str) -> Result<Calls> {
        let flags = format!("--lanes=2 --classes={HANDLERS_CLASSES} --arg=100 {flags}");
        self.code.profile(bench, &self.path, &flags, [FUNCTIONS.handler]).map(|[calls]| calls)
    }

    /// Tells the kinds of instruction apart, with every class recorded or with none.
    pub fn profile(&self, bench: &Bench, is_recorded: bool) -> Result<Subjects<Calls>> {
        let classes = if is_recorded { ALL_CLASSES } else { NO_CLASS };
        let flags = format!("--lanes=2 --classes={classes} --arg=1000");
        self.code
            .profile(bench, &self.path, &flags, FUNCTIONS.into_array())
            .map(Subjects::from_array)
    }

    /// The bytes of code that the site in this function takes.
    pub fn site_size(&self, function: &str) -> u64 {
        let size = |name| self.code.size(|own| Code::is_named(own, name));
        size(function) - size("empty")
    }
}

/// The spans by which a run has timed its subjects. An instruction takes a nanosecond.
pub(super) struct Timings(Vec<Value>);

impl Timings {
    pub(super) fn of(bench: &Bench, image: &Path, classes: &str, flags: &str) -> Result<Self> {
        let run =
            format!("run --lanes=2 --classes={classes} {flags} --count-instructions --arg={CALLS}");
        shell::run(bench.command(&run).args(["-q", "--force", "-o", "cost.dpt"]).arg(image))?;
        let spans = bench.command("decode cost.dpt --name=repeat --format=jsonl").output()?;
        let spans = serde_json::Deserializer::from_slice(&spans.stdout).into_iter();
        Ok(Self(
            spans
                .filter(|span: &serde_json::Result<Value>| {
                    !span.as_ref().is_ok_and(|span| span["kind"] == "gap")
                })
                .collect::<Result<_, _>>()?,
        ))
    }

    fn of_subjects(&self) -> Result<Subjects<f64>> {
        let mut counts = [0.0; 6];
        for (count, function) in counts.iter_mut().zip(FUNCTIONS.into_array()) {
            *count = self.beyond_empty(function)?;
        }
        Ok(Subjects::from_array(counts))
    }

    /// The instructions of one call, less those of a function that only returns.
    pub(super) fn beyond_empty(&self, subject: &str) -> Result<f64> {
        let each = |subject: &str| {
            let is_meant = |[begin, _]: &&[Value; 2]| begin["fields"]["subject"] == subject;
            let [_, end] = self.0.as_chunks().0.iter().find(is_meant)?;
            Some(end["duration_ns"].as_f64()? / f64::from(CALLS))
        };
        let (full, empty) = each(subject).zip(each("empty")).context("a span is missing")?;
        // The spans' own costs differ by some hundred instructions in all, which this rounds away.
        Ok(((full - empty) * 10.0).round() / 10.0)
    }
}

/// Runs the kernel `flood`.
pub fn bytes(bench: &Bench, writer: Writer, encoding: Encoding) -> Result<Bytes> {
    const EVENTS: u32 = 100_000;
    let run = format!(
        "run --lanes=1 --ring-size=4M --count-instructions --arg={EVENTS} -q --force -o flood.dpt"
    );
    shell::run(bench.command(&run).arg(writer.build(bench, "flood", encoding, &BOARD_FLAGS)?))?;
    let info = bench.json("info flood.dpt")?;
    ensure!(info["events"] == EVENTS + 2 && info["lost"] == 0, "the flood lost events");
    let ring = info["sources"][0]["per_lane"][0]["ring_bytes"]
        .as_f64()
        .context("info gives no ring_bytes")?;
    let file = bench.path("flood.dpt").metadata()?.len() as f64;
    Ok(Bytes { ring: ring / f64::from(EVENTS), file: file / f64::from(EVENTS) })
}
