//! One line at the end of stderr that is rewritten in place.

use std::sync::{Mutex, PoisonError};

use indicatif::{ProgressBar, ProgressStyle};

/// The line that is on the screen. A message has to go above it.
static SHOWN: Mutex<Option<ProgressBar>> = Mutex::new(None);

fn replace_shown(bar: Option<ProgressBar>) {
    *SHOWN.lock().unwrap_or_else(PoisonError::into_inner) = bar;
}

/// Clears the line, if there is one, while `write` writes to stderr.
pub fn hidden_during(write: impl FnOnce()) {
    let shown = SHOWN.lock().unwrap_or_else(PoisonError::into_inner).clone();
    match shown {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

/// Draws only on a terminal, cuts its text to the terminal's width, and is cleared when dropped.
pub struct StatusLine(ProgressBar);

impl StatusLine {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{wide_msg}");
        let bar = ProgressBar::no_length()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        replace_shown(Some(bar.clone()));
        Self(bar)
    }

    pub fn set(&self, text: String) {
        self.0.set_message(text);
    }
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        replace_shown(None);
        self.0.finish_and_clear();
    }
}
