//! The folder in which devices are listed by name, so that another process can attach.
//!
//! A device's owner holds a lock on its entry. An entry that nobody holds is a dead owner's.

use std::fmt;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Launch, Running};
use crate::{Error, ErrorKind, Result};

/// The name that stands for the oldest device.
pub(super) const FIRST: &str = "first";

/// How a listed device's ring is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SubMode {
    /// In shared memory.
    Dbuf,
    /// Through its application's agent.
    Comch,
}

impl fmt::Display for SubMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Dbuf { "DBUF" } else { "COMCH" })
    }
}

/// A device's entry. An application with an earlier agent may have written it, so it only gains keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Listing {
    /// The name to attach by.
    pub name: String,
    /// The name that its owner asked for, which another device may have had.
    pub given_name: String,
    /// The kind of device: `native`, `qemu` or `agent`.
    pub kind: String,
    /// The file that holds the image.
    pub image: Option<PathBuf>,
    /// The device's process, or the agent's.
    pub process: u32,
    /// That process's rank in its job.
    pub rank: Option<u32>,
    /// Without shared memory, there is a socket beside the entry.
    pub(super) memory: Option<PathBuf>,
    started: SystemTime,
}

impl Listing {
    fn new(name: &str, kind: &str, image: Option<&Path>, process: u32) -> Result<Self> {
        let image = image.and_then(|image| std::path::absolute(image).ok());
        Ok(Self {
            name: check_name(name)?.to_owned(),
            given_name: name.to_owned(),
            kind: kind.to_owned(),
            image: image.map(|image| image.to_string_lossy().into_owned().into()),
            process,
            rank: None,
            memory: None,
            started: SystemTime::now(),
        })
    }

    /// The entry of this process's agent.
    #[doc(hidden)]
    pub fn of_agent(name: &str, image: Option<&Path>, rank: Option<u32>) -> Result<Self> {
        Ok(Self { rank, ..Self::new(name, "agent", image, std::process::id())? })
    }

    /// How its ring is reached.
    pub fn sub_mode(&self) -> SubMode {
        if self.memory.is_some() { SubMode::Dbuf } else { SubMode::Comch }
    }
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
        let stem = launch.image.file_stem().and_then(|stem| check_name(stem.to_str()?).ok());
        let (wanted, kind) = (name.or(stem).unwrap_or("device"), launch.board.name());
        let mut listing = Listing::new(wanted, kind, Some(&launch.image), device.process())?;
        let folder = Folder::lock()?;
        (listing.name, listing.memory) = (folder.free_name(wanted)?, Some(device.memory_path()));
        if name.is_some_and(|name| name != listing.name) {
            return Err(Error::new(ErrorKind::Usage, format!("the device name {wanted} is taken"))
                .with_help("give another with --name"));
        }
        folder.add(listing)
    }

    /// Lists an agent under its name, with a number if that is taken, and makes its socket.
    pub fn listen(mut listing: Listing) -> Result<(Self, UnixListener)> {
        let folder = Folder::lock()?;
        listing.name = folder.free_name(&listing.given_name)?;
        let path = folder.socket(&listing.name);
        let bind = || {
            // An agent that died before it was listed may have left one.
            let _ = fs::remove_file(&path);
            let listener = UnixListener::bind(&path)?;
            fs::set_permissions(&path, fs::Permissions::from_mode(0o600))?;
            listener.set_nonblocking(true).map(|()| listener)
        };
        let listener = bind().map_err(|cause| failure(&folder.path, &cause))?;
        Ok((folder.add(listing)?, listener))
    }

    /// The entry.
    pub fn listing(&self) -> &Listing {
        &self.listing
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

/// The socket goes first, while the entry still keeps its name from others. If this fails, the next
/// reader of the folder finds the entry unheld and tries again.
fn remove(entry: &Path) {
    let _ = fs::remove_file(entry.with_extension("sock"));
    let _ = fs::remove_file(entry);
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

/// Connects to an agent's socket.
pub(super) fn connect(listing: &Listing) -> Result<io::Result<UnixStream>> {
    let folder = Folder::lock()?;
    // Connecting may wait, and the lock would hold up every other device meanwhile.
    Ok(folder.locked.unlock().and_then(|()| UnixStream::connect(folder.socket(&listing.name))))
}

/// Whether an entry's owner still lives.
pub(super) fn is_held(entry: &File) -> bool {
    entry.try_lock_shared().is_err()
}

/// The folder, locked so that adding an entry and tidying up cannot cross.
struct Folder {
    path: PathBuf,
    locked: File,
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
        Ok(Self { path, locked })
    }

    /// A socket's path may have only 107 bytes, so this one goes by the open folder.
    fn socket(&self, name: &str) -> PathBuf {
        format!("/proc/self/fd/{}/{name}.sock", self.locked.as_raw_fd()).into()
    }

    fn free_name(&self, wanted: &str) -> Result<String> {
        // Tidies up. A live entry that this version cannot read still has its name.
        self.entries()?;
        let free =
            |name: &String| name != FIRST && !self.path.join(format!("{name}.json")).exists();
        let numbered = (2..).map(|number| format!("{wanted}-{number}"));
        Ok([wanted.to_owned()].into_iter().chain(numbered).find(free).unwrap_or_default())
    }

    fn add(&self, listing: Listing) -> Result<Registration> {
        let path = self.path.join(format!("{}.json", listing.name));
        let write = || {
            let mut file = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
            file.lock()?;
            file.write_all(&serde_json::to_vec(&listing)?)?;
            Ok(file)
        };
        let held = write().map_err(|cause| failure(&self.path, &cause))?;
        Ok(Registration { listing, path, _held: held })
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
                remove(&path);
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
