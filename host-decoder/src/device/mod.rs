//! Reaches a ring's memory, and starts the `native` and `qemu` devices.

mod attached;
mod process;
mod qemu;
mod registry;
mod ring;
mod settings;
mod shared;

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

pub use self::attached::Attached;
pub use self::process::{Board, Launch, Running};
pub use self::registry::{Listing, Registration};
pub use self::ring::{Boot, Layout, NewRing, SiteTable};
pub use self::settings::{Classes, Policy, Settings};
use crate::Result;

/// Memory that holds a ring at offset 0. Everything above this trait is the same for each device.
pub trait Device {
    /// How many bytes can be reached.
    fn size(&self) -> usize;

    /// Copies bytes out, in any order, but each aligned 64-bit word whole. The offset is a multiple
    /// of 8. Calls take effect in the order in which they are made.
    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()>;

    /// Copies bytes in, on the same terms.
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()>;

    /// Whether stores show without a write-back, so that a lane that stands still can be read past
    /// what it has published.
    fn is_coherent(&self) -> bool {
        false
    }

    /// How the device ended, once none of its threads runs any more.
    fn ending(&mut self) -> Option<Ending> {
        None
    }

    /// The device's timer beside the host's wall clock, now.
    fn clock_pair(&mut self) -> Option<ClockPair> {
        None
    }
}

/// How a device ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// Every thread came to its end.
    Finished = 1,
    /// A thread panicked or trapped, or the device's process died.
    Failed = 2,
    /// The device's owner stopped it.
    Stopped = 3,
    /// The device's owner went away without a word.
    Vanished = 4,
}

/// One moment on both clocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClockPair {
    /// The device's timer.
    pub timer: u64,
    /// Nanoseconds since 1970 on the host.
    pub unix_ns: u64,
    /// How far apart the two may truly be.
    pub error_ns: u64,
}

/// Reads `count` values in one copy.
pub(crate) fn read_all<T: Pod>(
    device: &mut dyn Device,
    offset: usize,
    count: u32,
) -> Result<Vec<T>> {
    let mut values = vec![T::zeroed(); count as usize];
    device.read(offset, bytemuck::cast_slice_mut(&mut values))?;
    Ok(values)
}

pub(crate) fn read_one<T: Pod>(device: &mut dyn Device, offset: usize) -> Result<T> {
    let mut value = T::zeroed();
    device.read(offset, bytemuck::bytes_of_mut(&mut value))?;
    Ok(value)
}
