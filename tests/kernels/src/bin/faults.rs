//! Goes wrong in the way that `--arg` chooses.

#![cfg_attr(target_os = "none", no_std, no_main)]

use core::fmt;
use core::hint::black_box;

use dpa_runtime::board::Thread;
use dpa_runtime::{Lane, event, kernel_enter};
use postcard_schema::Schema;
use postcard_schema::schema::NamedType;
use serde::{Serialize, Serializer};

dpa_runtime::entry!(kernel);

fn kernel(thread: &Thread) {
    let lane = thread.ring().claim(thread.rank());
    kernel_enter!(&lane, "faults", thread.rank(), thread.count());
    event!(&lane, "before");
    match thread.arg().unwrap_or(0) {
        0 => event!(&lane, "loaded", value: u64 = load(black_box(0x18))),
        1 => event!(&lane, "unwrapped", value: u8 = black_box(None).unwrap()),
        2 => event!(&lane, "serialized", value: Treacherous = Treacherous(&lane)),
        3 => panic!("{}", Treacherous(&lane)),
        4 => panic!("{:é<400}", ""),
        5 => event!(&lane, "returned", depth: u64 = recurse(0)),
        // Hangs with its last events unpublished.
        _ => loop {
            thread.sleep_us(1000);
        },
    }
}

#[inline(never)]
fn load(address: usize) -> u64 {
    // SAFETY: none. Neither device has memory there, and the trap is the point.
    unsafe { core::ptr::with_exposed_provenance::<u64>(address).read_volatile() }
}

#[inline(never)]
fn recurse(depth: u64) -> u64 {
    if black_box(true) { black_box(recurse(depth + 1)) } else { depth }
}

/// Records, then panics, when it is serialised or formatted.
struct Treacherous<'a>(&'a Lane);

impl Treacherous<'_> {
    fn betray(&self) -> ! {
        event!(self.0, "inside");
        panic!("betrayed");
    }
}

impl Schema for Treacherous<'_> {
    const SCHEMA: &'static NamedType = u8::SCHEMA;
}

impl Serialize for Treacherous<'_> {
    fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        self.betray()
    }
}

impl fmt::Display for Treacherous<'_> {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.betray()
    }
}
