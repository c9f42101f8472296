//! Writes a ring's last state as a capture.

use std::fs;
use std::path::{Path, PathBuf};

use dpa_trace::capture::{Origin, Writer};
use dpa_trace::device::Snapshot;
use dpa_trace::drain::Session;
use dpa_trace::{Error, Result};
use tempfile::NamedTempFile;

/// A name that no file has, in a folder that takes one. It is better to fail at the start than to
/// lose the trace of a crash.
pub(crate) fn choose(wanted: &Path) -> Result<PathBuf> {
    let failed = |cause| Error::file("save the ring in", wanted, cause);
    let wanted = std::path::absolute(wanted).map_err(failed)?;
    if wanted.is_dir() {
        return Err(failed(std::io::ErrorKind::IsADirectory.into()));
    }
    part_beside(&wanted).map_err(failed)?;
    Ok(names(&wanted).find(|path| fs::symlink_metadata(path).is_err()).unwrap_or_default())
}

/// `run.dpt`, `run-2.dpt`, and so on.
fn names(wanted: &Path) -> impl Iterator<Item = PathBuf> {
    let numbered = move |number: u32| {
        let mut name = wanted.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{number}"));
        wanted.with_file_name(name).with_added_extension(wanted.extension().unwrap_or_default())
    };
    [wanted.to_owned()].into_iter().chain((2..).map(numbered))
}

fn part_beside(path: &Path) -> std::io::Result<NamedTempFile> {
    NamedTempFile::with_prefix_in(".dpa-trace-", path.parent().unwrap_or(path))
}

/// The file appears whole or not at all, and replaces none that has appeared since it was chosen.
pub(crate) fn save(snapshot: &mut Snapshot, origin: Origin, path: &Path) -> Result<()> {
    let failed = |cause| Error::file("save the ring in", path, cause);
    let (file, mut part) = part_beside(path).map_err(failed)?.into_parts();
    let reason = snapshot.ending.into();
    Session::new(Writer::new(file, path)?, origin).finish(snapshot, reason)?;
    for name in names(path) {
        match part.persist_noclobber(name) {
            Err(taken) if taken.error.kind() == std::io::ErrorKind::AlreadyExists => {
                part = taken.path
            }
            other => return other.map_err(|failure| failed(failure.error)),
        }
    }
    Ok(())
}
