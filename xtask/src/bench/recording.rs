//! What recording costs on RV64.

use anyhow::Result;

use super::cost::{self, Cost, WRITERS};
use super::profile::{Calls, Code};
use super::{Bench, heading, peers, row};
use crate::build::{Device, Kernel};

const WRITER_NAMES: [&str; 3] = ["Rust", "C, GCC", "C, clang"];
/// The functions of the kernel `cost`, and what each records.
const SUBJECTS: [(&str, &str); 4] = [
    ("reference", "The reference event"),
    ("spanned", "A span: begin and end"),
    ("addresses", "Four 64-bit addresses"),
    ("activation", "Claim, enter and exit"),
];
/// Each with its argument.
const DEMOS: [(&str, u32); 4] =
    [("all_to_all", 0), ("ping_pong", 100), ("reflector", 20), ("pipeline", 100)];

fn fixed(figure: f64) -> String {
    format!("{figure:.2}")
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    println!("\nInstructions are counted by QEMU, less an empty call. They are not DPA cycles.");
    beside_the_peers(bench)?;
    in_detail(bench)?;
    slowdown(bench)
}

fn beside_the_peers(bench: &Bench) -> Result<()> {
    let costs: Vec<Cost> =
        WRITERS.into_iter().map(|writer| cost::measure(bench, writer)).collect::<Result<_>>()?;
    let [barectf, least] = peers::barectf_calls(bench)?;
    let mut others = vec![
        ("The least: a check, the clock, three stores", least, 16.0),
        ("barectf", barectf, peers::ctf(bench, 1, 1_000_000)? as f64 / 1e6),
    ];
    for (name, features) in [("defmt-rtt, raw", "raw"), ("defmt-rtt, its default", "")] {
        let bytes = peers::defmt_stream(bench, features)?.0.metadata()?.len();
        others.push((
            name,
            peers::defmt_calls(bench, features)?,
            bytes as f64 / peers::DEFMT_EVENTS as f64,
        ));
    }
    heading(&[
        "The reference event",
        "Instructions",
        "Bytes of file",
        "Bytes of ring",
        "Masked, instructions",
    ]);
    for (name, cost) in WRITER_NAMES.iter().zip(costs) {
        row(
            format!("dpa-trace, {name}"),
            [cost.instructions, cost.file_bytes, cost.ring_bytes, cost.masked_instructions]
                .map(fixed),
        );
    }
    for (name, calls, bytes) in others {
        row(
            name,
            [fixed(calls.each(calls.instructions)), fixed(bytes), String::new(), String::new()],
        );
    }
    Ok(())
}

/// The calls of each of `SUBJECTS`.
pub fn subjects(bench: &Bench, code: &Code, image: &std::path::Path) -> Result<[Calls; 4]> {
    code.profile(
        bench,
        image,
        &format!("{} --arg 1000", cost::FLAGS),
        SUBJECTS.map(|subject| subject.0),
    )
}

fn in_detail(bench: &Bench) -> Result<()> {
    let mut writers = Vec::new();
    for (name, writer) in WRITER_NAMES.into_iter().zip(WRITERS) {
        let image = cost::image(writer)?;
        let code = Code::of(&image)?;
        writers.push((name, subjects(bench, &code, &image)?, code));
    }
    heading(&[
        "What",
        "Writer",
        "Instructions",
        "Loads",
        "Stores",
        "Fences",
        "Atomics",
        "Stack, bytes",
        "Code at the site, bytes",
    ]);
    for (index, (function, what)) in SUBJECTS.into_iter().enumerate() {
        for (name, all, code) in &writers {
            let (calls, size) = (all[index], code.size(|own| Code::is_named(own, function)));
            let counts =
                [calls.instructions, calls.loads, calls.stores, calls.fences, calls.atomics]
                    .map(|sum| fixed(calls.each(sum)));
            row(
                what,
                [&[name.to_string()], &counts[..], &[calls.stack.to_string(), size.to_string()]]
                    .concat(),
            );
        }
    }
    heading(&[&["Bytes of code"], &WRITER_NAMES[..]].concat());
    let is_runtime = |name: &str| {
        (name.contains("dpa_runtime::") || name.starts_with("dpa__")) && !name.contains("board")
    };
    row(
        "The runtime in that image, with its fault handling",
        writers.iter().map(|writer| writer.2.size(is_runtime)),
    );
    Ok(())
}

fn slowdown(bench: &Bench) -> Result<()> {
    let mut rows = Vec::new();
    for (name, arg) in DEMOS {
        let instructions = |features: Option<&str>, flags: &str| {
            let kernel = Kernel {
                name: name.to_owned(),
                device: Device::Qemu,
                features: features.map(str::to_owned),
                ..Kernel::default()
            };
            let image = kernel.build()?;
            let [calls] = Code::of(&image)?.profile(
                bench,
                &image,
                &format!("--lanes 4 --arg {arg} {flags}"),
                ["kernel"],
            )?;
            anyhow::Ok(calls.instructions)
        };
        let plain = instructions(Some("off"), "--no-capture --duration 3s")?;
        let times = |mode| {
            instructions(None, mode)
                .map(|traced| format!("{:.1} times", traced as f64 / plain as f64))
        };
        rows.push((name, [plain.to_string(), times("--mode CRIT")?, times("--mode TRACE")?]));
    }
    heading(&["Kernel, on 4 harts", "Instructions, compiled out", "CRIT", "TRACE"]);
    rows.into_iter().for_each(|(name, cells)| row(format!("`{name}`"), cells));
    Ok(())
}
