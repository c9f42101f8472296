//! Counts what the calls of some functions execute, from QEMU's log of every instruction.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Bench;
use crate::{shell, tools};

/// Stands before the real QEMU on `PATH`. The flag for single steps has another name from QEMU 8.1.
const WRAPPER: &str = r#"#!/bin/sh
PATH=${PATH#*:}
step=-singlestep
qemu-system-riscv64 --help | grep -q one-insn-per-tb && step='-accel tcg,one-insn-per-tb=on'
exec qemu-system-riscv64 $step -d exec,nochain -D "$XDG_CACHE_HOME/executed" "$@"
"#;

/// The sums over a function's calls, with all that they call. The return is left out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Calls {
    /// How many there were.
    pub calls: u64,
    /// Instructions of any kind.
    pub instructions: u64,
    /// Loads.
    pub loads: u64,
    /// Stores.
    pub stores: u64,
    /// Fences, by which the emulated board stands in for a write-back or an invalidation.
    pub fences: u64,
    /// Those of the fences that are write-backs.
    pub write_backs: u64,
    /// Atomics.
    pub atomics: u64,
    /// The most bytes of stack that any took.
    pub stack: i64,
}

impl Calls {
    /// A sum for each call.
    pub fn each(&self, sum: u64) -> f64 {
        sum as f64 / self.calls as f64
    }
}

/// An image's code.
#[derive(Default)]
pub struct Code {
    /// Each by its address, with its mnemonic, its operands and its length.
    instructions: HashMap<u64, (String, String, u64)>,
    /// Each with its address and its size.
    functions: Vec<(String, u64, u64)>,
}

/// A call that has not returned.
struct Open {
    subject: usize,
    return_to: u64,
    stack: i64,
}

impl Code {
    /// Disassembles an RV64 image.
    pub fn of(image: &Path) -> Result<Self> {
        tools::ensure(&[tools::QEMU, tools::BINUTILS])?;
        let read = |program: &str, flag: &str| {
            shell::read(
                Command::new(format!("riscv64-unknown-elf-{program}"))
                    .args(["--demangle", flag])
                    .arg(image),
            )
        };
        let hex = |digits: &str| u64::from_str_radix(digits.trim(), 16).ok();
        let instruction = |line: &str| {
            let mut parts = line.split('\t');
            let (address, bytes) = (hex(parts.next()?.strip_suffix(':')?)?, parts.next()?.trim());
            Some((
                address,
                (
                    parts.next()?.trim().to_owned(),
                    parts.next().unwrap_or("").to_owned(),
                    bytes.len() as u64 / 2,
                ),
            ))
        };
        let function = |line: &str| match Vec::from_iter(line.splitn(4, ' '))[..] {
            [address, size, "t" | "T" | "W", name] => {
                Some((name.to_owned(), hex(address)?, hex(size)?))
            }
            _ => None,
        };
        Ok(Self {
            instructions: read("objdump", "--disassemble")?
                .lines()
                .filter_map(instruction)
                .collect(),
            functions: read("nm", "--print-size")?.lines().filter_map(function).collect(),
        })
    }

    /// The bytes of the functions whose names pass.
    pub fn size(&self, is_meant: impl Fn(&str) -> bool) -> u64 {
        self.functions
            .iter()
            .filter(|function| is_meant(&function.0))
            .map(|function| function.2)
            .sum()
    }

    /// Whether a function has this name, with or without its module.
    pub fn is_named(function: &str, name: &str) -> bool {
        function.rsplit("::").next() == Some(name) && !function.starts_with("dpa_runtime")
    }

    /// Runs the image with these flags of `dpa-trace run`.
    pub fn profile<const N: usize>(
        &self,
        bench: &Bench,
        image: &Path,
        flags: &str,
        subjects: [&str; N],
    ) -> Result<[Calls; N]> {
        let (folder, wrapper) = (bench.path("wrapper"), bench.path("wrapper/qemu-system-riscv64"));
        if !folder.exists() {
            fs::create_dir(&folder)?;
            // By another process: a child that this one forked meanwhile would hold it open for writing.
            shell::run(
                Command::new("sh").args(["-c", "printf %s \"$0\" > \"$1\"", WRAPPER]).arg(&wrapper),
            )?;
            fs::set_permissions(wrapper, fs::Permissions::from_mode(0o700))?;
        }
        let path = std::env::join_paths(
            [folder]
                .into_iter()
                .chain(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())),
        )?;
        shell::run(
            bench
                .command(&format!("run -q --count-instructions {flags}"))
                .arg(image)
                .env("PATH", path),
        )?;

        let start = |name| {
            self.functions
                .iter()
                .find(|function| Self::is_named(&function.0, name))
                .map(|function| function.1)
        };
        let (starts, mut all) = (subjects.map(start), [Calls::default(); N]);
        // For each hart, its last address and its open call.
        let mut harts = HashMap::<String, (u64, Option<Open>)>::new();
        for line in BufReader::new(File::open(bench.path("executed"))?).lines() {
            let line = line?;
            let Some((hart, rest)) =
                line.strip_prefix("Trace ").and_then(|line| line.split_once(':'))
            else {
                continue;
            };
            let address = u64::from_str_radix(
                rest.split('/').nth(1).context("QEMU's log has no address")?,
                16,
            )?;
            let (last, open) = harts.entry(hart.to_owned()).or_default();
            // QEMU starts an instruction again if it reads a counter, or if its hart's turn is over.
            let before = std::mem::replace(last, address);
            let Some(instruction) = self.instructions.get(&address).filter(|_| address != before)
            else {
                continue;
            };
            if let Some(ended) = open.take_if(|open| open.return_to == address) {
                all[ended.subject].instructions -= 1;
            } else if let Some(subject) =
                starts.iter().position(|&start| start == Some(address)).filter(|_| open.is_none())
            {
                *open = Some(Open {
                    subject,
                    return_to: before + self.instructions[&before].2,
                    stack: 0,
                });
                all[subject].calls += 1;
            }
            open.iter_mut()
                .for_each(|open| count(&mut all[open.subject], &mut open.stack, instruction));
        }
        ensure!(
            all.iter().all(|calls| calls.calls > 0),
            "{} did not call each of {subjects:?}",
            image.display()
        );
        ensure!(
            harts.values().all(|hart| hart.1.is_none()),
            "a call in {} did not return",
            image.display()
        );
        Ok(all)
    }
}

fn count(calls: &mut Calls, stack: &mut i64, (mnemonic, operands, _): &(String, String, u64)) {
    calls.instructions += 1;
    match mnemonic.as_str() {
        "lb" | "lbu" | "lh" | "lhu" | "lw" | "lwu" | "ld" => calls.loads += 1,
        "sb" | "sh" | "sw" | "sd" => calls.stores += 1,
        "add" | "addi" => {
            let step = operands
                .strip_prefix("sp,sp,")
                .and_then(|rest| rest.split(' ').next()?.parse().ok());
            *stack -= step.unwrap_or(0_i64);
            calls.stack = calls.stack.max(*stack);
        }
        other if other.starts_with("fence") => {
            calls.fences += 1;
            calls.write_backs += u64::from(operands.contains('w'));
        }
        other if other.starts_with("amo") => calls.atomics += 1,
        _ => {}
    }
}
