//! The command line.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum};
use dpa_trace::decode::Filter;
use dpa_trace::device::{Classes, Policy, Settings, SubMode};
use dpa_trace::image::{Finder, Store};
use dpa_trace::{Error, ErrorKind, Result};

const EXIT_CODES: &str = "\
Exit codes:
  0  done
  1  the kernel failed under `run`
  2  wrong usage
  3  the image is not the one that ran, or cannot be found
  4  a file is unreadable, damaged or cannot be written
  5  the device cannot be reached";

/// Traces kernels for the DPA of NVIDIA's BlueField cards.
#[derive(Debug, Parser)]
#[command(name = "dpa-trace", version, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Run an image natively or under QEMU, and print its events as they come
    #[command(after_help = "Example:\n  dpa-trace run kernel.elf --lanes 16 --output-file run.dpt")]
    Run(RunArgs),
    /// Record a running device into a file
    #[command(
        after_help = "Example:\n  dpa-trace capture --device first --output-file run.dpt --duration 2s"
    )]
    Capture(CaptureArgs),
    /// Print the events of captures, in time order
    #[command(
        after_help = "Example:\n  dpa-trace decode run.dpt --lane 3 --class sync,fault --from 1.5ms"
    )]
    Decode(DecodeArgs),
    /// Say what captures hold, what they lost and how they ended
    #[command(after_help = "Example:\n  dpa-trace info run.dpt --json")]
    Info(InfoArgs),
    /// Write out the C headers, and the board that runs a C kernel under `run`
    #[command(after_help = "Example:\n  dpa-trace headers include")]
    Headers(HeadersArgs),
}

#[derive(Debug, Args)]
pub struct RunArgs {
    /// An ELF file for this host or for RV64
    pub image: PathBuf,
    /// How many lanes, and so how many threads
    #[arg(long, value_name = "N", default_value_t = 4)]
    pub lanes: u32,
    /// Bytes of chunks to share among the lanes, such as 65536 or 64K
    #[arg(long, value_name = "BYTES", default_value = "64M", value_parser = bytes)]
    pub ring_size: u64,
    /// The kernel's argument
    #[arg(long, value_name = "N", value_parser = integer)]
    pub arg: Option<u64>,
    /// The name by which `capture` finds the device [default: the image's]
    #[arg(long)]
    pub name: Option<String>,
    /// Keep the capture in this file
    #[arg(long, short, value_name = "FILE")]
    pub output_file: Option<PathBuf>,
    /// Replace the output file if it exists
    #[arg(long)]
    pub force: bool,
    /// Print no events, and only warnings
    #[arg(long, short)]
    pub quiet: bool,
    /// How to print events
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Stop the device after this long, such as 2s or 500ms
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub duration: Option<Duration>,
    /// Only run the device, and keep its ring for `capture` until --duration passes or Ctrl-C
    #[arg(long, conflicts_with = "output_file")]
    pub no_capture: bool,
    /// Under QEMU, make each instruction take one cycle and one nanosecond
    #[arg(long)]
    pub count_instructions: bool,
    #[command(flatten)]
    pub settings: SettingsArgs,
}

#[derive(Debug, Args)]
pub struct CaptureArgs {
    /// A device's name, or `first` for the oldest
    #[arg(long)]
    pub device: String,
    /// How the ring must be reached: in shared memory, or through an agent [default: as it is offered]
    #[arg(long, value_enum, ignore_case = true)]
    sub_mode: Option<SubModeName>,
    /// Where to write the capture
    #[arg(long, short, value_name = "FILE")]
    pub output_file: PathBuf,
    /// Replace the output file if it exists
    #[arg(long)]
    pub force: bool,
    /// Stop after this long, such as 2s or 500ms [default: when the device ends, or Ctrl-C]
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub duration: Option<Duration>,
    #[command(flatten)]
    pub images: ImageArgs,
    #[command(flatten)]
    pub settings: SettingsArgs,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
#[value(rename_all = "UPPER")]
enum SubModeName {
    Dbuf,
    Comch,
}

impl CaptureArgs {
    pub fn sub_mode(&self) -> Result<Option<SubMode>> {
        if self.sub_mode.is_some() && matches!(self.settings.mode, Some(Mode::Crit)) {
            return Err(Error::new(ErrorKind::Usage, "--sub-mode goes only with --mode TRACE")
                .with_help(
                    "leave it out: CRIT reaches the ring in whichever way the device offers",
                ));
        }
        Ok(self.sub_mode.map(|name| match name {
            SubModeName::Dbuf => SubMode::Dbuf,
            SubModeName::Comch => SubMode::Comch,
        }))
    }
}

#[derive(Debug, Args)]
pub struct HeadersArgs {
    /// The folder to write them into
    pub folder: PathBuf,
    /// Replace files there that differ
    #[arg(long)]
    pub force: bool,
}

#[derive(Debug, Args)]
pub struct DecodeArgs {
    /// Captures to merge by time
    #[arg(required = true, value_name = "CAPTURE")]
    pub captures: Vec<PathBuf>,
    /// How to print events
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    pub images: ImageArgs,
    #[command(flatten)]
    pub filter: FilterArgs,
}

#[derive(Debug, Args)]
pub struct InfoArgs {
    /// Captures to sum up
    #[arg(required = true, value_name = "CAPTURE")]
    pub captures: Vec<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub images: ImageArgs,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Jsonl,
}

#[derive(Debug, Args)]
pub struct ImageArgs {
    /// The image that ran, a program or archive that embeds it, or a folder to search; may be repeated [default: the image store]
    #[arg(long, value_name = "FILE")]
    pub elf_file: Vec<PathBuf>,
}

impl ImageArgs {
    pub fn finder(&self) -> Finder {
        Finder::new(&self.elf_file).with_store(Store::of_user())
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
#[value(rename_all = "UPPER")]
enum Mode {
    Trace,
    Crit,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum PolicyName {
    Wrap,
    Stop,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Recording")]
pub struct SettingsArgs {
    /// TRACE records every class; CRIT only fault, kernel and sync [a device starts in TRACE]
    #[arg(long, value_enum, ignore_case = true)]
    mode: Option<Mode>,
    /// Record these classes, such as kernel,sync,user2; or all but these, such as -user2,-rdma
    #[arg(long, value_name = "LIST", conflicts_with = "mode", allow_hyphen_values = true)]
    classes: Option<Classes>,
    /// Whether a full lane overwrites its oldest events or drops new ones [a device starts in wrap]
    #[arg(long, value_enum, ignore_case = true)]
    policy: Option<PolicyName>,
    /// Publish every event at once: slow, but nothing is left unseen in a crash or hang
    #[arg(long)]
    eager: bool,
    /// Stop all lanes soon after a fault, so that what led to it is not overwritten
    #[arg(long)]
    freeze_on_fault: bool,
}

impl SettingsArgs {
    /// The settings with what was asked for changed.
    pub fn apply(&self, mut settings: Settings) -> Settings {
        let mode = self.mode.map(|mode| match mode {
            Mode::Trace => Classes::TRACE,
            Mode::Crit => Classes::CRIT,
        });
        let policy = self.policy.map(|policy| match policy {
            PolicyName::Wrap => Policy::Wrap,
            PolicyName::Stop => Policy::Stop,
        });
        settings.classes = self.classes.or(mode).unwrap_or(settings.classes);
        settings.policy = policy.unwrap_or(settings.policy);
        settings.eager |= self.eager;
        settings.freeze_on_fault |= self.freeze_on_fault;
        settings
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterArgs {
    /// Only these lanes, such as 0,4-7
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = lanes)]
    lane: Vec<RangeInclusive<u32>>,
    /// Only these classes, such as sync,fault; or all but these, such as -rdma
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, action = ArgAction::Append)]
    class: Vec<String>,
    /// Only events of this name, in which * stands for any text; may be repeated
    #[arg(long)]
    name: Vec<String>,
    /// Only from this time on, such as 1.5ms
    #[arg(long, value_name = "TIME", value_parser = time)]
    from: Option<Duration>,
    /// Only up to this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    to: Option<Duration>,
}

impl FilterArgs {
    pub fn filter(&self) -> Result<Filter> {
        let usage = |message: String| Error::new(ErrorKind::Usage, message);
        if self.from.zip(self.to).is_some_and(|(from, to)| from > to) {
            return Err(usage("--from is later than --to".to_owned()));
        }
        let nanoseconds = |time: Duration| u64::try_from(time.as_nanos()).unwrap_or(u64::MAX);
        let mut filter = Filter::default();
        filter.lanes.clone_from(&self.lane);
        filter.names.clone_from(&self.name);
        (filter.from_ns, filter.to_ns) = (self.from.map(nanoseconds), self.to.map(nanoseconds));
        if !self.class.is_empty() {
            filter.classes = Some(self.class.join(",").parse().map_err(usage)?);
        }
        Ok(filter)
    }
}

fn bytes(text: &str) -> Result<u64, String> {
    let parsed = parse_size::Config::new().with_binary().parse_size(text);
    parsed.map_err(|_| "write a number of bytes, such as 65536, 64K or 16M".to_owned())
}

fn integer(text: &str) -> Result<u64, String> {
    let digits = text.replace('_', "");
    let parsed = digits
        .strip_prefix("0x")
        .map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
    parsed.map_err(|_| "write a whole number below 2^64, such as 1000 or 0xff".to_owned())
}

fn time(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(text)
        .map_err(|_| "write a time with its unit, such as 2s, 1.5ms, 40us or 250ns".to_owned())
}

fn lanes(text: &str) -> Result<RangeInclusive<u32>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("write lanes such as 3 or 0,4-7".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_definition_is_consistent() {
        Cli::command().debug_assert();
    }

    #[test]
    fn values_parse_as_people_write_them() {
        assert_eq!(["65536", "64K", "64KiB", "64 kb"].map(bytes), [const { Ok(65536) }; 4]);
        assert_eq!(["100_000", "0x186a0"].map(integer), [const { Ok(100_000) }; 2]);
        let expected = Ok(Duration::from_nanos(48_211));
        assert!(
            ["48.211us", "48.211µs", "48211ns", "0.048211ms"]
                .map(time)
                .iter()
                .all(|time| *time == expected)
        );
        assert_eq!((lanes("3"), lanes("4-7")), (Ok(3..=3), Ok(4..=7)));
        assert!(
            time("2").is_err()
                && lanes("7-4").is_err()
                && integer("-1").is_err()
                && bytes("big").is_err()
        );
    }
}
