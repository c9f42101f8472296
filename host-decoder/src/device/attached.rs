//! A device that another process owns.

use std::fs::File;
use std::time::{Duration, Instant};

use super::registry::{self, FIRST, Listing};
use super::shared::{SharedMemory, device_over_shared_memory};
use super::{Device, Ending};
use crate::{Error, ErrorKind, Result};

/// A script that starts `run` in the background may get here first.
const PATIENCE: Duration = Duration::from_secs(1);

/// The shared memory of a listed device.
pub struct Attached {
    memory: SharedMemory,
    listing: Listing,
    entry: File,
}

device_over_shared_memory!(Attached, Attached::watch);

impl Attached {
    /// Attaches to the device of this name, or for `first` to the oldest.
    pub fn open(name: &str) -> Result<Self> {
        let start = Instant::now();
        let (listing, entry) = loop {
            let mut listed = registry::list()?;
            if let Some(at) =
                listed.iter().position(|(listing, _)| name == FIRST || listing.name == name)
            {
                break listed.swap_remove(at);
            }
            if start.elapsed() > PATIENCE {
                return Err(missing(name, &listed));
            }
            std::thread::sleep(Duration::from_millis(10));
        };
        let memory = SharedMemory::open(&listing.memory).map_err(|cause| {
            Error::new(
                ErrorKind::Device,
                format!("cannot reach the memory of {}: {cause}", listing.name),
            )
        })?;
        Ok(Self { memory, listing, entry })
    }

    /// The device's entry.
    pub fn listing(&self) -> &Listing {
        &self.listing
    }

    fn watch(&mut self) -> Option<Ending> {
        // Asked first, since an owner announces the ending before it lets go.
        let owned = registry::is_held(&self.entry);
        self.memory.ending().or((!owned).then_some(Ending::Vanished))
    }
}

fn missing(name: &str, listed: &[(Listing, File)]) -> Error {
    let names: Vec<_> = listed.iter().map(|(listing, _)| listing.name.as_str()).collect();
    if names.is_empty() {
        Error::new(ErrorKind::Device, format!("cannot attach to {name}: no device is running"))
            .with_help("start one with `dpa-trace run IMAGE --no-capture`")
    } else {
        Error::new(ErrorKind::Device, format!("no device is named {name}"))
            .with_help(format!("the devices are: {}", names.join(", ")))
    }
}
