//! Logs through defmt: a table of formats, or with `--arg 1` what strains a logger.

#![cfg_attr(target_os = "none", no_std, no_main)]

mod formats;

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, Lane, event, kernel_enter, kernel_exit};

dpa_runtime::entry!(kernel);
dpa_runtime::defmt_logger!(lanes: 2, bytes: 256);

fn kernel(thread: &Thread) {
    defmt::info!("before the claim");
    let lane = thread.ring().claim(thread.rank());
    kernel_enter!(&lane, "logs", thread.rank(), thread.count());
    if thread.arg() == Some(1) {
        defmt::info!("outer {} {=u8}", Chatty(&lane, 5), 7);
        defmt::warn!("{=u8} {=str} {=u8}", 1, core::str::from_utf8(&[b'x'; 300]).unwrap_or(""), 2);
        defmt::assert_eq!(thread.rank(), 9, "on purpose");
    } else {
        formats::log_all();
    }
    kernel_exit!(&lane, Exit::Finish);
}

/// Records and logs while it is being logged, this many levels deep.
struct Chatty<'a>(&'a Lane, u8);

impl defmt::Format for Chatty<'_> {
    fn format(&self, f: defmt::Formatter) {
        if self.1 > 0 {
            event!(self.0, "inside", depth: u8 = self.1);
            defmt::debug!("inner {}", Chatty(self.0, self.1 - 1));
        }
        defmt::write!(f, "level {=u8}", self.1);
    }
}
