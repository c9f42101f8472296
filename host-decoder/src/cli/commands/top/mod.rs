//! `dpa-trace top`. It writes nothing to the device.
//!
//! ```text
//! device ─▶ watcher ─▶ window ─▶ threads, latency ─▶ snapshot ─▶ text ─▶ stdout, or the display
//! ```

mod display;
mod interactive;
mod latency;
mod snapshot;
mod text;
mod threads;
mod watcher;
mod window;

use std::time::{Duration, Instant};

use dpa_trace::Result;

use self::watcher::Watcher;
use crate::args::TopArgs;
use crate::recording::target::Target;
use crate::terminal::interrupt::Interrupt;
use crate::terminal::screen::Screen;
use crate::terminal::{Exit, print};

/// How long a signal or a key may go unnoticed.
const LOOK_AGAIN: Duration = Duration::from_millis(50);
/// How long a snapshot waits for an agent, beyond its interval. A script must not hang for good.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

pub fn run(args: &TopArgs) -> Result<Exit> {
    let interrupt = Interrupt::catch();
    let is_interactive = !args.json && !args.once && Screen::is_available();
    interrupt.limit((!is_interactive).then_some(args.interval + ANSWER_TIMEOUT));
    let target = Target::open(&args.device, None, &args.images.elf_file, &interrupt)?;
    let mut watcher = Watcher::new(target, args.images.finder());

    let mut snapshot = watcher.refresh()?;
    if snapshot.ended.is_none() {
        if is_interactive {
            return interactive::run(watcher, snapshot, args.interval, &interrupt);
        }
        pause_until(Instant::now() + args.interval, &interrupt);
        snapshot = watcher.refresh()?;
    }
    // A GDB stub is let go before the output, which may stall.
    drop(watcher);
    if args.json { print::json(&snapshot) } else { print::text(&text::plain(&snapshot)) }?;
    Ok(Exit::Done)
}

/// Returns early if the user wants to stop.
fn pause_until(end: Instant, interrupt: &Interrupt) {
    while let Some(rest) = end.checked_duration_since(Instant::now())
        && !interrupt.is_raised()
    {
        std::thread::sleep(rest.min(LOOK_AGAIN));
    }
}
