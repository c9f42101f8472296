//! The flags of `export`, `split` and `redact`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args, ValueEnum};
use dpa_trace::export::Format;
use dpa_trace::rewrite::{By, Choice};
use dpa_trace::{Error, ErrorKind, Result};

use super::values::{bytes, time};
use super::{FilterArgs, ImageArgs};

#[derive(Clone, Copy, Debug, ValueEnum)]
enum FormatName {
    Perfetto,
    Chrome,
    Dftracer,
    Parquet,
}

#[derive(Debug, Args)]
pub struct ExportArgs {
    /// Captures to merge by time
    #[arg(required = true, value_name = "CAPTURE")]
    pub captures: Vec<PathBuf>,
    /// The format [default: by the name, which ends in .pftrace, .json, .pfw, .pfw.gz or .parquet]
    #[arg(long, value_enum)]
    format: Option<FormatName>,
    /// Where to write, or - for stdout. It is compressed if it ends in .gz, which Parquet may not
    #[arg(long, short, value_name = "FILE")]
    pub output_file: PathBuf,
    /// DFTracer files to put on the same time axis, in a Perfetto or Chrome export. Name the captures first
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub merge: Vec<PathBuf>,
    /// Replace the file if it exists
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub images: ImageArgs,
    #[command(flatten)]
    pub filter: FilterArgs,
}

impl ExportArgs {
    pub fn format(&self) -> Result<Format> {
        use FormatName::*;
        let name = self.output_file.to_string_lossy();
        let endings = [
            (".pftrace", Perfetto),
            (".perfetto-trace", Perfetto),
            (".json", Chrome),
            (".pfw", Dftracer),
            (".parquet", Parquet),
        ];
        let by_name =
            endings.into_iter().find(|(ending, _)| name.trim_end_matches(".gz").ends_with(ending));
        match self.format.or(by_name.map(|(_, format)| format)) {
            Some(Perfetto) => Ok(Format::Perfetto),
            Some(Chrome) => Ok(Format::Chrome),
            Some(Dftracer) => Ok(Format::Dftracer { gzip: name.ends_with(".gz") }),
            Some(Parquet) if name.ends_with(".gz") => {
                Err(Error::new(ErrorKind::Usage, "Parquet is compressed within, and never by gzip")
                    .with_help("leave .gz out of the name"))
            }
            Some(Parquet) => Ok(Format::Parquet),
            None => Err(Error::new(
                ErrorKind::Usage,
                format!("the name {name} does not say which format to write"),
            )
            .with_help("give --format perfetto, chrome, dftracer or parquet")),
        }
    }
}

#[derive(Debug, Args)]
#[command(group(ArgGroup::new("by").required(true)))]
pub struct SplitArgs {
    /// The capture to cut, which stays as it is
    pub capture: PathBuf,
    /// A part for each stretch of this length, such as 100ms
    #[arg(long, value_name = "TIME", value_parser = time, group = "by")]
    time: Option<Duration>,
    /// Parts of at most this size, such as 100M
    #[arg(long, value_name = "BYTES", value_parser = bytes, group = "by")]
    size: Option<u64>,
    /// A part for each this many lanes
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), group = "by")]
    lanes: Option<u32>,
    /// Where to write NAME.part-0000.dpt and the others [default: beside the capture]
    #[arg(long, short, value_name = "FOLDER")]
    pub output_dir: Option<PathBuf>,
    /// Replace the parts of an earlier split
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub images: ImageArgs,
}

impl SplitArgs {
    pub fn by(&self) -> Result<By> {
        let time = self
            .time
            .filter(|time| !time.is_zero())
            .map(|time| By::Time(time.as_nanos().try_into().unwrap_or(u64::MAX)));
        let by = time.or(self.size.map(By::Size)).or(self.lanes.map(By::Lanes));
        by.ok_or_else(|| Error::new(ErrorKind::Usage, "--time must be more than 0"))
    }
}

#[derive(Debug, Args)]
pub struct RedactArgs {
    /// The capture, which stays as it is
    pub capture: PathBuf,
    /// Where to write the copy
    #[arg(long, short, value_name = "FILE")]
    pub output_file: PathBuf,
    /// Remove only this field, as FIELD or EVENT.FIELD, in which * stands for any text; may be repeated [default: all]
    #[arg(long, value_name = "NAME")]
    field: Vec<String>,
    /// Remove only what is no number: strings, bytes, serde values, messages, and the names of marks
    #[arg(long)]
    strings: bool,
    /// Keep this field, written as for --field; may be repeated
    #[arg(long, value_name = "NAME")]
    keep: Vec<String>,
    /// Keep the numbers of built-in events, such as handles and thresholds, which `check` and arrows need
    #[arg(long)]
    keep_built_in: bool,
    /// Replace the copy if it exists
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub images: ImageArgs,
}

impl RedactArgs {
    pub fn choice(&self) -> Choice {
        let Self { strings, keep_built_in, .. } = *self;
        Choice { fields: self.field.clone(), strings, keep: self.keep.clone(), keep_built_in }
    }
}
