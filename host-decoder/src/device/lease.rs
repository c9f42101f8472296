//! Settings that last only while their reader is attached.
//!
//! With two readers, what the second finds is not the device's own. So the first to change anything
//! notes that in a file beside the device's entry, which each then holds, and the last puts it back.
//! A file that nobody holds is a killed reader's, and the next to come puts it back.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::{Device, Listing, Settings};
use crate::{Error, Result};

/// A change of a device's settings, to be taken back.
#[derive(Debug)]
pub struct Lease {
    before: Settings,
    wanted: Settings,
    note: Option<(PathBuf, File)>,
}

impl Lease {
    /// Changes the settings, unless the device has ended. Without a listing, it knows of no other reader.
    pub fn take(
        device: &mut dyn Device,
        listing: Option<&Listing>,
        change: impl FnOnce(Settings) -> Settings,
    ) -> Result<Self> {
        listing.map_or(Ok(()), |listing| Self::tidy(device, listing))?;
        let before = Settings::read(device)?;
        let wanted = if device.ending().is_none() { change(before) } else { before };
        let mut note = None;
        if wanted != before {
            if let Some(path) = listing.map(Listing::settings_path) {
                let file =
                    hold(&path, before).map_err(|cause| Error::file("write", &path, cause))?;
                note = Some((path, file));
            }
            wanted.write(device)?;
        }
        Ok(Self { before, wanted, note })
    }

    /// Takes the change back. Settings that another has made since are left alone.
    pub fn end(self, device: &mut dyn Device) -> Result<()> {
        if self.wanted == self.before || device.ending().is_some() {
            return Ok(());
        }
        let Some((path, file)) = &self.note else { return self.undo(device) };
        match (file.try_lock(), fs::symlink_metadata(path)) {
            // They were set for good meanwhile.
            (_, Err(_)) => Ok(()),
            (Ok(()), _) => put_back(device, path),
            (Err(_), _) => self.undo(device),
        }
    }

    fn undo(&self, device: &mut dyn Device) -> Result<()> {
        if Settings::read(device)? == self.wanted { self.before.write(device) } else { Ok(()) }
    }

    /// Takes back the change of a reader that was killed.
    pub fn tidy(device: &mut dyn Device, listing: &Listing) -> Result<()> {
        let path = listing.settings_path();
        match File::open(&path) {
            Ok(file) if file.try_lock().is_ok() && device.ending().is_none() => {
                put_back(device, &path)
            }
            _ => Ok(()),
        }
    }

    /// Makes the device's present settings its own, so that no reader takes them back.
    pub fn keep(listing: &Listing) {
        let _ = fs::remove_file(listing.settings_path());
    }
}

fn hold(path: &Path, own: Settings) -> std::io::Result<File> {
    // Locked and filled before it has its name, so that nobody takes it for a killed reader's.
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    new.as_file().lock_shared()?;
    new.write_all(&serde_json::to_vec(&own)?)?;
    new.persist_noclobber(path).or_else(|_| {
        let file = File::options().read(true).mode(0o600).open(path)?;
        file.lock_shared().map(|()| file)
    })
}

fn put_back(device: &mut dyn Device, path: &Path) -> Result<()> {
    let own = fs::read(path).ok().and_then(|json| serde_json::from_slice::<Settings>(&json).ok());
    own.map_or(Ok(()), |own| own.write(device))?;
    let _ = fs::remove_file(path);
    Ok(())
}
