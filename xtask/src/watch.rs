//! Waits for a source file to be saved.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Context, Result};
use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

use crate::shell;

/// An editor saves in several steps.
const SETTLE: Duration = Duration::from_millis(100);

pub struct Watch {
    _watcher: RecommendedWatcher,
    saved: Receiver<()>,
}

impl Watch {
    /// Watches a kernel's crate, and all else that goes into its image.
    pub fn new(kernel: &Path) -> Result<Self> {
        let folders =
            [kernel.to_owned(), shell::root().join("dpa-runtime"), shell::root().join("linker")];
        let (sender, saved) = mpsc::channel();
        let watched = folders.clone();
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            let changed = event.ok().filter(|event| !event.kind.is_access());
            if changed.is_some_and(|event| event.paths.iter().any(|path| is_source(path, &watched)))
            {
                // The receiver is gone only if the watch is.
                let _ = sender.send(());
            }
        })?;
        for folder in &folders {
            watcher
                .watch(folder, RecursiveMode::Recursive)
                .with_context(|| format!("cannot watch {}", folder.display()))?;
        }
        Ok(Self { _watcher: watcher, saved })
    }

    /// Says whether a file was saved before `interrupted` was. One saved since the last call counts.
    pub fn wait(&self, interrupted: impl Fn() -> bool) -> bool {
        while !interrupted() {
            if self.saved.recv_timeout(SETTLE).is_ok() {
                while self.saved.recv_timeout(SETTLE).is_ok() {}
                return true;
            }
        }
        false
    }
}

/// Goes by kind, so that neither a build's output nor an editor's scratch files start another run.
fn is_source(path: &Path, folders: &[PathBuf]) -> bool {
    let kind = path.extension().and_then(|extension| extension.to_str());
    let within = folders.iter().find_map(|folder| path.strip_prefix(folder).ok()).unwrap_or(path);
    matches!(kind, Some("rs" | "toml" | "ld" | "x" | "c" | "h" | "s" | "S"))
        && !path.starts_with(shell::target_dir())
        && within.iter().all(|part| part != "target" && !part.as_encoded_bytes().starts_with(b"."))
}
