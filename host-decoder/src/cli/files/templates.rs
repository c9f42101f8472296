//! The files that the command carries. Most are links into the repository, which a package replaces
//! with their contents.

use std::fs;
use std::path::Path;

use dpa_trace::{Error, Result};
use include_dir::{Dir, include_dir};

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");

/// The files under a folder of `templates`, each with its path from there.
pub fn under(folder: &str) -> Vec<(&'static Path, &'static str)> {
    let (mut files, mut folders) = (Vec::new(), Vec::from_iter(TEMPLATES.get_dir(folder)));
    while let Some(next) = folders.pop() {
        folders.extend(next.dirs());
        files.extend(next.files().filter_map(|file| {
            Some((file.path().strip_prefix(folder).ok()?, file.contents_utf8()?))
        }));
    }
    files
}

pub fn write(path: &Path, text: &str) -> Result<()> {
    let written =
        fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| fs::write(path, text));
    written.map_err(|cause| Error::file("write", path, cause))
}
