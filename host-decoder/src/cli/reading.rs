//! The captures that an analysis reads.

use std::path::PathBuf;

use dpa_trace::Result;
use dpa_trace::analysis::Input;
use dpa_trace::capture::Capture;
use dpa_trace::decode::Trace;
use dpa_trace::image::Finder;

use crate::decode::open_all;
use crate::progress::Progress;

pub struct Reading<'a> {
    paths: &'a [PathBuf],
    finder: Finder,
    progress: Option<Progress>,
}

impl<'a> Reading<'a> {
    pub fn new(paths: &'a [PathBuf], finder: Finder) -> Self {
        Self { paths, finder, progress: None }
    }
}

impl Input for Reading<'_> {
    fn open(&mut self) -> Result<Trace> {
        let captures = open_all(self.paths)?;
        self.progress = Some(Progress::of_bytes(captures.iter().map(Capture::length).sum()));
        Trace::open(captures, self.finder.clone())
    }

    fn progress(&mut self, bytes: u64) {
        self.progress.iter().for_each(|progress| progress.set(bytes));
    }
}
