//! The flags of `top`.

use std::time::Duration;

use clap::Args;

use super::values::time;
use super::{DeviceArgs, ImageArgs};

#[derive(Debug, Args)]
#[command(mut_arg("device", |device| device.required(true)))]
pub struct TopArgs {
    #[command(flatten)]
    pub device: DeviceArgs,
    /// The time between two readings of the device, from 100ms to 1h
    #[arg(long, value_name = "TIME", value_parser = interval, default_value = "1s")]
    pub interval: Duration,
    /// Print one snapshot as text, which is also what happens without a terminal
    #[arg(long)]
    pub once: bool,
    /// Print one snapshot as a JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub images: ImageArgs,
}

fn interval(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_millis(100)..=Duration::from_secs(3600);
    Some(time(text)?)
        .filter(|interval| allowed.contains(interval))
        .ok_or_else(|| "write a time from 100ms to 1h".to_owned())
}
