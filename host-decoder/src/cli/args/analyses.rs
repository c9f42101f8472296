//! The flags of `report`, `check`, `diff` and `view`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::ImageArgs;
use super::values::time;

#[derive(Debug, Args)]
pub struct ReportArgs {
    /// One capture, or one capture for each rank of a job
    #[arg(required = true, value_name = "CAPTURE")]
    pub captures: Vec<PathBuf>,
    /// Show at most this many rows in each table
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    pub top: u16,
    /// Print one JSON object, with every row
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub images: ImageArgs,
}

#[derive(Debug, Args)]
pub struct CheckArgs {
    /// One capture, or one capture for each rank of a job
    #[arg(required = true, value_name = "CAPTURE")]
    pub captures: Vec<PathBuf>,
    /// A wait counts as stuck once nothing has happened for this long [default: 500ms]
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub stuck_after: Option<Duration>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub images: ImageArgs,
}

#[derive(Debug, Args)]
pub struct DiffArgs {
    /// The earlier capture
    #[arg(value_name = "BEFORE", required_unless_present = "before", conflicts_with_all = ["before", "after"])]
    one: Option<PathBuf>,
    /// The later capture
    #[arg(value_name = "AFTER", required_unless_present = "before")]
    other: Option<PathBuf>,
    /// Several earlier captures, such as one for each rank of a job
    #[arg(long, value_name = "CAPTURE", num_args = 1.., requires = "after")]
    before: Vec<PathBuf>,
    /// The later captures, to compare with those of --before
    #[arg(long, value_name = "CAPTURE", num_args = 1.., requires = "before")]
    after: Vec<PathBuf>,
    /// Exit with 1 only if a kernel no longer runs or ends, or a median (or --percentile) has grown by more than this percentage, such as 20 or 20%
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    pub threshold: Option<f64>,
    /// Compare this percentile of each timing, such as 99.9 [default: 50, the median]
    #[arg(long, value_name = "P", value_parser = percentile)]
    pub percentile: Option<f64>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub images: ImageArgs,
}

impl DiffArgs {
    pub fn sides(&self) -> (&[PathBuf], &[PathBuf]) {
        if self.before.is_empty() {
            (self.one.as_slice(), self.other.as_slice())
        } else {
            (&self.before, &self.after)
        }
    }
}

#[derive(Debug, Args)]
pub struct ViewArgs {
    /// The captures to show side by side, which may still be growing
    #[arg(required = true, value_name = "CAPTURE")]
    pub captures: Vec<PathBuf>,
    /// Serve on this port of the loopback interface, or 0 for any free port [default: 8642 if it is free; with --perfetto, 9001 and up]
    #[arg(long, value_name = "N")]
    pub http_port: Option<u16>,
    /// Only print the address, and start no browser
    #[arg(long)]
    pub no_open: bool,
    /// Show the source code around each site, reading the files from this folder
    #[arg(long, value_name = "FOLDER", conflicts_with = "perfetto")]
    pub source_root: Option<PathBuf>,
    /// Open each capture in Perfetto's web UI, served by Perfetto's trace processor
    #[arg(long)]
    pub perfetto: bool,
    /// The trace processor that --perfetto starts
    #[arg(
        long,
        value_name = "PROGRAM",
        default_value = "trace_processor_shell",
        env = "DPA_TRACE_PROCESSOR"
    )]
    pub trace_processor: String,
    #[command(flatten)]
    pub images: ImageArgs,
}

fn percentile(text: &str) -> Result<f64, &'static str> {
    let number = percent(text.strip_prefix('p').unwrap_or(text)).ok();
    number
        .filter(|&number| number > 0.0 && number < 100.0)
        .ok_or("write a number above 0 and below 100, such as 99.9")
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
        .ok_or("write a percentage, such as 20")
}
