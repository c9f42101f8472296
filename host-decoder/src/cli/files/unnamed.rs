//! A file with no name, so that nothing is left however this process ends.

use std::fs::File;
use std::io;

use dpa_trace::{Error, Result};

pub struct Unnamed(File);

fn failure(cause: io::Error) -> Error {
    Error::file("create a file in", &std::env::temp_dir(), cause)
}

impl Unnamed {
    pub fn create() -> Result<Self> {
        tempfile::tempfile().map(Self).map_err(failure)
    }

    /// Each shares its offset with the others.
    pub fn open(&self) -> Result<File> {
        self.0.try_clone().map_err(failure)
    }
}
