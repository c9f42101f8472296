//! Turns Ctrl-C, SIGTERM and SIGHUP into a flag, so that every way out is the orderly one.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use dpa_trace::capture::EndReason;
use dpa_trace::device::Patience;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::message;

const SILENCE: Duration = Duration::from_secs(2);

/// Says when to stop: on a signal, on request, or once a duration has passed.
#[derive(Clone, Debug)]
pub struct Interrupt {
    raised: Arc<AtomicBool>,
    deadline: Arc<OnceLock<Instant>>,
}

impl Interrupt {
    pub fn catch() -> Self {
        let raised = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            // This fails only for signals that cannot be caught.
            let _ = signal_hook::flag::register(signal, Arc::clone(&raised));
        }
        Self { raised, deadline: Arc::default() }
    }

    /// Starts the clock.
    pub fn limit(&self, duration: Option<Duration>) {
        if let Some(deadline) = duration.and_then(|duration| Instant::now().checked_add(duration)) {
            self.deadline.get_or_init(|| deadline);
        }
    }

    /// Waits for a silent device for good, but once it is time to stop, only for its last answers.
    pub fn patience(&self) -> Patience {
        let (interrupt, warned) = (self.clone(), AtomicBool::new(false));
        Arc::new(move |silence| {
            if silence > SILENCE && !warned.swap(true, Ordering::Relaxed) {
                message::note("waiting for the device to answer");
            }
            silence <= SILENCE || interrupt.reason().is_none()
        })
    }

    pub fn raise(&self) {
        self.raised.store(true, Ordering::Relaxed);
    }

    pub fn is_raised(&self) -> bool {
        self.raised.load(Ordering::Relaxed)
    }

    pub fn reason(&self) -> Option<EndReason> {
        let late = self.deadline.get().is_some_and(|&deadline| Instant::now() >= deadline);
        self.is_raised().then_some(EndReason::Interrupted).or(late.then_some(EndReason::Duration))
    }
}
