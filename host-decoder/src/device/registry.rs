//! The folder in which devices are listed by name, so that another process can attach.
//!
//! A device's owner holds a lock on its entry. An entry that nobody holds is a dead owner's.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Board, Launch, Running};
use crate::{Error, ErrorKind, Result};

/// The name that stands for the oldest device.
pub(super) const FIRST: &str = "first";

/// A device's entry.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Listing {
    /// The name to attach by.
    pub name: String,
    /// The kind of device.
    pub board: Board,
    /// The image's file.
    pub image: PathBuf,
    /// The device's process.
    pub process: u32,
    pub(super) memory: PathBuf,
    started: SystemTime,
}

/// Keeps a device listed until it is dropped.
#[doc(hidden)]
#[derive(Debug)]
pub struct Registration {
    listing: Listing,
    path: PathBuf,
    _held: File,
}

impl Registration {
    /// Lists a device under `name`, or else under a free name made from its image's.
    pub fn new(name: Option<&str>, launch: &Launch, device: &Running) -> Result<Self> {
        let folder = Folder::lock()?;
        let listed = folder.entries()?;
        let free =
            |name: &String| name != FIRST && listed.iter().all(|(other, _)| other.name != *name);
        let name = match name {
            Some(name) => Some(check_name(name)?.to_owned()).filter(free).ok_or_else(|| {
                Error::new(ErrorKind::Usage, format!("the device name {name} is taken"))
                    .with_help("give another with --name")
            })?,
            None => {
                let stem =
                    launch.image.file_stem().and_then(|stem| check_name(stem.to_str()?).ok());
                let stem = stem.unwrap_or("device");
                let mut names = (2..).map(|number| format!("{stem}-{number}"));
                Some(stem.to_owned()).filter(free).or_else(|| names.find(free)).unwrap_or_default()
            }
        };
        let path = folder.path.join(format!("{name}.json"));
        let image = std::path::absolute(&launch.image).unwrap_or_default();
        let listing = Listing {
            name,
            board: launch.board,
            image: image.to_string_lossy().into_owned().into(),
            process: device.process(),
            memory: device.memory_path(),
            started: SystemTime::now(),
        };
        let write = || {
            let mut file = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
            file.lock()?;
            file.write_all(&serde_json::to_vec(&listing)?)?;
            Ok(file)
        };
        let held = write().map_err(|cause| failure(&folder.path, &cause))?;
        Ok(Self { listing, path, _held: held })
    }

    /// The entry.
    pub fn listing(&self) -> &Listing {
        &self.listing
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // If this fails, the next reader of the folder finds the entry unheld and removes it.
        let _ = fs::remove_file(&self.path);
    }
}

fn check_name(name: &str) -> Result<&str> {
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
    if plain && (1..=64).contains(&name.len()) && !name.starts_with(['-', '.']) {
        return Ok(name);
    }
    Err(Error::new(ErrorKind::Usage, format!("{name:?} cannot be a device's name")).with_help(
        "use up to 64 letters, digits, `_`, `-` and `.`, and start with none of the last two",
    ))
}

/// The live devices, oldest first, each with its open entry.
pub(super) fn list() -> Result<Vec<(Listing, File)>> {
    Folder::lock()?.entries()
}

/// Whether an entry's owner still lives.
pub(super) fn is_held(entry: &File) -> bool {
    entry.try_lock_shared().is_err()
}

/// The folder, locked so that adding an entry and tidying up cannot cross.
struct Folder {
    path: PathBuf,
    _locked: File,
}

impl Folder {
    fn lock() -> Result<Self> {
        let user = rustix::process::getuid().as_raw();
        let path = match std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from) {
            Some(runtime) if runtime.is_absolute() && runtime.is_dir() => runtime.join("dpa-trace"),
            _ => format!("/tmp/dpa-trace-{user}").into(),
        };
        let open = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
            let found = fs::symlink_metadata(&path)?;
            if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
                return Err(io::Error::other("it is not a folder that only this user can reach"));
            }
            let folder = File::open(&path)?;
            folder.lock()?;
            Ok(folder)
        };
        let locked = open().map_err(|cause| failure(&path, &cause))?;
        Ok(Self { path, _locked: locked })
    }

    fn entries(&self) -> Result<Vec<(Listing, File)>> {
        let mut live: Vec<(Listing, File)> = Vec::new();
        for entry in fs::read_dir(&self.path).map_err(|cause| failure(&self.path, &cause))? {
            let path = entry.map_err(|cause| failure(&self.path, &cause))?.path();
            if path.extension().is_none_or(|extension| extension != "json") {
                continue;
            }
            // Its owner may have just removed it.
            let Ok(file) = File::open(&path) else { continue };
            if !is_held(&file) {
                let _ = fs::remove_file(&path);
            } else if let Ok(listing) = serde_json::from_reader(io::BufReader::new(&file)) {
                live.push((listing, file));
            }
        }
        live.sort_by_key(|(listing, _)| listing.started);
        Ok(live)
    }
}

fn failure(folder: &Path, cause: &io::Error) -> Error {
    Error::new(
        ErrorKind::Device,
        format!("cannot use {} to list devices: {cause}", folder.display()),
    )
    .with_help("set XDG_RUNTIME_DIR to a private folder")
}
