//! Settings that last only while their reader is attached.
//!
//! A second reader finds the first reader's settings on the device, not the device's own. So a note
//! beside the device's entry stores the device's own settings and each reader's override, and the
//! overrides are applied in order.
//! If a reader is killed, the next process that uses the note drops that reader's override.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};

use serde::{Deserialize, Serialize};

use super::{Boot, Classes, Device, Listing, Policy, Selection, SelectionOverride, Settings};
use crate::{Error, ErrorKind, Result};

/// The parts of the settings that somebody asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each is as in `Settings`")]
pub struct SettingsOverride {
    pub classes: Option<Classes>,
    pub policy: Option<Policy>,
    pub eager: Option<bool>,
    pub freeze_on_fault: Option<bool>,
    #[serde(default)]
    pub selection: SelectionOverride,
}

impl SettingsOverride {
    /// Whether it asks for nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The settings with these parts changed.
    pub fn apply(&self, settings: Settings) -> Settings {
        Settings {
            classes: self.classes.unwrap_or(settings.classes),
            policy: self.policy.unwrap_or(settings.policy),
            eager: self.eager.unwrap_or(settings.eager),
            freeze_on_fault: self.freeze_on_fault.unwrap_or(settings.freeze_on_fault),
        }
    }

    fn yielding_to(&self, other: &Self) -> Self {
        Self {
            classes: self.classes.filter(|_| other.classes.is_none()),
            policy: self.policy.filter(|_| other.policy.is_none()),
            eager: self.eager.filter(|_| other.eager.is_none()),
            freeze_on_fault: self.freeze_on_fault.filter(|_| other.freeze_on_fault.is_none()),
            selection: self.selection.yielding_to(&other.selection),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Note {
    boot: Option<u64>,
    own: Settings,
    #[serde(default)]
    own_selection: Selection,
    /// Each reader's process id and override. The stored key is shared with other versions of dpa-trace.
    #[serde(rename = "wishes")]
    overrides: Vec<(u32, SettingsOverride)>,
}

/// This process's change of a device's settings, to be taken back.
#[derive(Debug)]
pub struct Lease {
    listing: Option<Listing>,
    overrides: SettingsOverride,
    before: Settings,
    selection_before: Selection,
}

impl Lease {
    /// Changes the settings, unless the device has ended. Without a listing, it knows of no other reader.
    pub fn take(
        device: &mut dyn Device,
        listing: Option<&Listing>,
        overrides: SettingsOverride,
    ) -> Result<Self> {
        let (before, selection_before) = (Settings::read(device)?, Selection::of_device(device)?);
        if !overrides.is_empty() {
            update(device, listing, |note| {
                note.overrides.push((std::process::id(), overrides.clone()))
            })?;
        }
        Ok(Self { listing: listing.cloned(), overrides, before, selection_before })
    }

    /// Takes the change back.
    pub fn end(self, device: &mut dyn Device) -> Result<()> {
        match &self.listing {
            Some(listing) if self.overrides.is_empty() => Self::tidy(device, listing),
            Some(listing) => update(device, Some(listing), |note| {
                note.overrides.retain(|&(process, _)| process != std::process::id())
            }),
            None if self.overrides.is_empty() => Ok(()),
            // Settings that another has made since are left alone.
            None => update(device, None, |note| {
                let mut asked = self.overrides.apply(self.before);
                let Selection { keep_slower_than_ns, freeze_slower_than_ns, .. } =
                    note.own_selection;
                if keep_slower_than_ns.or(freeze_slower_than_ns).is_some() {
                    // Timing has switched this class on.
                    asked.classes.0 |= dpa_wire::vocabulary::Class::KERNEL.bit();
                }
                if note.own == asked {
                    note.own = self.before;
                }
                if note.own_selection
                    == self.overrides.selection.apply(self.selection_before.clone())
                {
                    note.own_selection = self.selection_before;
                }
            }),
        }
    }

    /// Takes back the change of a reader that was killed.
    pub fn tidy(device: &mut dyn Device, listing: &Listing) -> Result<()> {
        let is_noted = listing.settings_path().metadata().is_ok_and(|note| note.len() > 0);
        if is_noted { update(device, Some(listing), |_| {}) } else { Ok(()) }
    }

    /// Changes the device's own settings, so that no reader takes that back.
    pub fn grant(
        device: &mut dyn Device,
        listing: Option<&Listing>,
        overrides: &SettingsOverride,
    ) -> Result<()> {
        update(device, listing, |note| {
            note.own = overrides.apply(note.own);
            note.own_selection = overrides.selection.apply(note.own_selection.clone());
            note.overrides.iter_mut().for_each(|(_, other)| *other = other.yielding_to(overrides));
        })?;
        // The user who asks for a freeze again wants to catch another unit.
        let asks_to_freeze =
            overrides.selection.freeze_slower_than_ns.is_some_and(|limit| limit > 0);
        if asks_to_freeze && device.ending().is_none() { Selection::thaw(device) } else { Ok(()) }
    }
}

fn is_alive(process: u32) -> bool {
    let status = fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
    status.rsplit_once(") ").is_some_and(|(_, state)| !state.starts_with(['Z', 'X']))
}

fn update(
    device: &mut dyn Device,
    listing: Option<&Listing>,
    edit: impl FnOnce(&mut Note),
) -> Result<()> {
    if device.ending().is_some() {
        return Ok(());
    }
    let path = listing.map(Listing::settings_path).unwrap_or_default();
    let failed = |cause| Error::file("write", &path, cause);
    let open = || {
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .mode(0o600)
            .custom_flags(libc::O_NOFOLLOW)
            .open(&path)?;
        file.lock().map(|()| file)
    };
    let file = listing.map(|_| open()).transpose().map_err(failed)?;
    let (described, now) = (Boot::read(device)?, Settings::read(device)?);
    let boot = described.as_ref().map(|boot| boot.id);
    let noted = file
        .as_ref()
        .and_then(|file| serde_json::from_reader::<_, Note>(io::BufReader::new(file)).ok());
    let mut note = noted.filter(|note| note.boot == boot).unwrap_or(Note {
        boot,
        own: now,
        own_selection: Selection::of_device(device)?,
        overrides: Vec::new(),
    });
    note.overrides.retain(|&(process, _)| is_alive(process));
    edit(&mut note);
    let overrides = || note.overrides.iter().map(|(_, overrides)| overrides);
    let wanted = overrides().fold(note.own, |settings, overrides| overrides.apply(settings));
    let selection = overrides().fold(note.own_selection.clone(), |selection, overrides| {
        overrides.selection.apply(selection)
    });
    match &described {
        Some(boot) => selection.check(boot.ring_version, boot.layout)?,
        None if selection.is_off() => {}
        None => return Err(Error::new(ErrorKind::Device, "the device has no ring yet")),
    }

    // Noted before the device changes, and emptied after, so that a kill loses no own settings.
    let write = |json: &[u8]| {
        let written = file.iter().try_for_each(|file| {
            file.write_all_at(json, 0).and_then(|()| file.set_len(json.len() as u64))
        });
        written.map_err(failed)
    };
    write(&serde_json::to_vec(&note).unwrap_or_default())?;
    // The selection first, since it may keep a class on.
    if let Some(boot) = described {
        selection.write(device, boot.ring_version, boot.layout)?;
    }
    if wanted != Settings::read(device)? {
        wanted.write(device)?;
    }
    if note.overrides.is_empty() { write(&[]) } else { Ok(()) }
}
