//! Turns Ctrl-C, SIGTERM and SIGHUP into a flag, so that every way out is the orderly one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use dpa_trace::capture::EndReason;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// Says when to stop: on a signal, on request, or once a duration has passed.
#[derive(Clone, Debug)]
pub struct Interrupt {
    raised: Arc<AtomicBool>,
    deadline: Option<Instant>,
}

impl Interrupt {
    pub fn catch() -> Self {
        let raised = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            // This fails only for signals that cannot be caught.
            let _ = signal_hook::flag::register(signal, Arc::clone(&raised));
        }
        Self { raised, deadline: None }
    }

    /// Starts the clock.
    pub fn limit(&mut self, duration: Option<Duration>) {
        self.deadline = duration.and_then(|duration| Instant::now().checked_add(duration));
    }

    pub fn raise(&self) {
        self.raised.store(true, Ordering::Relaxed);
    }

    pub fn is_raised(&self) -> bool {
        self.raised.load(Ordering::Relaxed)
    }

    pub fn reason(&self) -> Option<EndReason> {
        let late = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        self.is_raised().then_some(EndReason::Interrupted).or(late.then_some(EndReason::Duration))
    }
}
