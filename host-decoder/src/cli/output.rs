//! Creates a capture's file, without harm to any other.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use dpa_trace::{Error, ErrorKind, Result};

/// Refuses a path that must not be written. Call it before anything is started.
pub fn check<'a>(
    path: &Path,
    force: bool,
    inputs: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    let Ok(existing) = path.metadata() else { return Ok(()) };
    let same = |input: &Path| {
        input
            .metadata()
            .is_ok_and(|input| (input.dev(), input.ino()) == (existing.dev(), existing.ino()))
    };
    if inputs.into_iter().any(same) {
        let problem = format!("{} is the image, so it cannot be the output file", path.display());
        return Err(
            Error::new(ErrorKind::Usage, problem).with_help("give --output-file another name")
        );
    }
    if existing.is_file() && !force {
        let error = Error::new(ErrorKind::File, format!("{} already exists", path.display()));
        return Err(error.with_help("give another name, or replace it with --force"));
    }
    Ok(())
}

/// Creates a file that only this user can read, since a trace holds the kernel's data.
pub fn create(path: &Path, force: bool) -> Result<File> {
    let create = || {
        match path.metadata() {
            // A pipe, or a device such as /dev/null.
            Ok(existing) if !existing.is_file() => return File::options().write(true).open(path),
            // Replaced and not truncated, so that whoever is reading it can finish.
            Ok(_) if force => fs::remove_file(path)?,
            _ => {}
        }
        File::options().read(true).write(true).create_new(true).mode(0o600).open(path)
    };
    create().map_err(|cause: io::Error| Error::file("create", path, cause))
}
