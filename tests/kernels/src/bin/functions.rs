//! Has no event but its enter and exit: its functions are instrumented.

#![cfg_attr(target_os = "none", no_std, no_main)]

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, Lane, instrument, kernel_enter, kernel_exit};

dpa_runtime::entry!(kernel);

/// No lane is held when it is called, so it records nothing.
#[instrument]
fn kernel(thread: &Thread) {
    let activation = Activation(thread.ring().claim(thread.rank()));
    kernel_enter!(&activation.0, "functions", thread.rank(), thread.count());
    assert_eq!(parse(&activation.0, "12", 99, (1, 2)), Some(3));
    assert_eq!(parse(&activation.0, "x", 99, (0, 0)), None);
    activation.again(thread);
}

#[instrument(category = 2, skip(secret))]
fn parse(lane: &Lane, text: &str, secret: u64, (first, second): (u8, u8)) -> Option<u8> {
    text.parse::<u8>().ok()?;
    assert!(lane.is_armed() && secret == 99);
    Some(add(first, second))
}

#[instrument]
fn add<T: Into<u8>>(mut sum: u8, more: T) -> u8 {
    sum += more.into();
    sum
}

struct Activation(Lane);

impl Activation {
    /// Ends the activation that its span began in, and leaves another open on the same lane.
    #[instrument]
    fn again(self, thread: &Thread) -> Lane {
        kernel_exit!(&self.0, Exit::Reschedule);
        let lane = thread.ring().claim(thread.rank());
        kernel_enter!(&lane, "again", thread.rank(), thread.count());
        lane
    }
}
