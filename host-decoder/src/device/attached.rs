//! A device that another process owns.

use std::fs::File;
use std::time::{Duration, Instant};

use super::link::Client;
use super::registry::{self, FIRST, Listing, SubMode};
use super::shared::SharedMemory;
use super::{Device, Ending, Patience, forward_device};
use crate::{Error, ErrorKind, Result};

/// A script that starts `run` in the background may get here first.
const HEAD_START: Duration = Duration::from_secs(1);

/// A listed device, through its shared memory or its agent.
pub struct Attached {
    memory: Box<dyn Device + Send>,
    listing: Listing,
    entry: File,
}

forward_device!(Attached, Attached::watch);

impl Attached {
    /// Attaches to the device of this name, or for `first` to the oldest. With a sub-mode, it must
    /// be reached in that way.
    pub fn open(name: &str, sub_mode: Option<SubMode>, patience: Patience) -> Result<Self> {
        let start = Instant::now();
        let (listing, entry) = loop {
            let mut listed = registry::list()?;
            let offers =
                |listing: &Listing| sub_mode.is_none_or(|asked| asked == listing.sub_mode());
            let find = |is_it: &dyn Fn(&Listing) -> bool| {
                listed.iter().position(|(listing, _)| is_it(listing) && offers(listing))
            };
            let named = find(&|listing| name == FIRST || listing.name == name);
            if let Some(at) = named.or_else(|| find(&|listing| listing.given_name == name)) {
                break listed.swap_remove(at);
            }
            if start.elapsed() > HEAD_START {
                return Err(missing(name, sub_mode, &listed));
            }
            std::thread::sleep(Duration::from_millis(10));
        };
        let unreachable = |cause| {
            Error::new(ErrorKind::Device, format!("cannot reach {}: {cause}", listing.name))
        };
        let memory: Box<dyn Device + Send> = match &listing.memory {
            Some(path) => Box::new(SharedMemory::open(path).map_err(unreachable)?),
            None => {
                let socket = registry::connect(&listing)?.map_err(unreachable)?;
                Box::new(Client::new(&listing.name, socket, patience)?)
            }
        };
        Ok(Self { memory, listing, entry })
    }

    /// The device's entry.
    pub fn listing(&self) -> &Listing {
        &self.listing
    }

    fn watch(&mut self) -> Option<Ending> {
        // Asked first, since an owner announces the ending before it lets go. An agent's going
        // shows at its socket.
        let vanished = self.listing.sub_mode() == SubMode::Dbuf && !registry::is_held(&self.entry);
        self.memory.ending().or(vanished.then_some(Ending::Vanished))
    }
}

fn missing(name: &str, sub_mode: Option<SubMode>, listed: &[(Listing, File)]) -> Error {
    let error = |problem: String| Error::new(ErrorKind::Device, problem);
    let listings = || listed.iter().map(|(listing, _)| listing);
    let named =
        listings().find(|listing| [FIRST, &listing.name, &listing.given_name].contains(&name));
    let names: Vec<_> = listings().map(|listing| listing.name.as_str()).collect();
    match named.zip(sub_mode) {
        Some((listing, asked)) => error(format!("{} cannot be reached by {asked}", listing.name))
            .with_help(format!("give --sub-mode {}, or leave the flag out", listing.sub_mode())),
        None if names.is_empty() => error(format!("cannot attach to {name}: no device is running"))
            .with_help(
                "start an application that links the agent, or `dpa-trace run IMAGE --no-capture`",
            ),
        None => error(format!("no device is named {name}"))
            .with_help(format!("the devices are: {}", names.join(", "))),
    }
}
