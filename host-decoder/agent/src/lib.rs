//! Lets `dpa-trace capture` reach the ring in this application's DPA.
//!
//! Only the application that owns a DPA can copy from its memory. So it gives the [`Agent`] a block
//! of that memory and a way to copy. The agent formats a ring there, serves it on a socket that only
//! this user can open, and saves it to a file at the end. `include/dpa_trace_agent.h` is the same
//! for C.
//!
//! ```no_run
//! use dpa_trace_agent::{Agent, Config, DeviceMemory, Phase};
//! # struct Heap;
//! # impl DeviceMemory for Heap {
//! #     fn read(&mut self, _: u64, _: &mut [u8]) -> std::io::Result<()> { Ok(()) }
//! #     fn write(&mut self, _: u64, _: &[u8]) -> std::io::Result<()> { Ok(()) }
//! # }
//! # let (address, launch) = (0x1000, |_ring: u64| ());
//!
//! let mut config = Config::new(address..address + (4 << 20), 16, 1_000_000, 1_800_000_000);
//! config.own_thread = true;
//! let agent = Agent::open(&config, Heap)?;
//! agent.mark(Phase::Instant, "launch", 0);
//! launch(agent.ring());
//! agent.close()?;
//! # Ok::<(), dpa_trace_agent::Error>(())
//! ```

mod agent;
mod c;
mod config;
mod connection;
mod memory;
mod notebook;
mod save;
mod server;

pub use dpa_trace::device::{Classes, ClockPair, Phase, Policy, Settings};
pub use dpa_trace::{Error, ErrorKind, Result};

pub use self::agent::Agent;
pub use self::config::Config;
pub use self::memory::DeviceMemory;
pub use self::notebook::Object;

/// A panic in a callback leaves nothing here half done, so it must not disable the agent.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
