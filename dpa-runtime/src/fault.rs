//! Records panics and traps, with a backtrace.

use core::fmt;
use core::panic::{Location, PanicInfo};

use dpa_wire::vocabulary::Kind;

use crate::ENABLED;
use crate::backtrace::Backtrace;
use crate::current::current_lane;
use crate::encode::{Bounded, Encode, Fixed};
use crate::lane::Lane;
use crate::ring::Ring;
use crate::site::built_in_site;
use crate::staged::Staged;

/// The cause of a native kernel's trap is this plus the number of its signal.
#[cfg(target_os = "linux")]
pub(crate) const SIGNALS: u64 = 256;

const MAX_MESSAGE: usize = 256;
const MAX_FILE: usize = 200;

built_in_site!(PANIC, Kind::Panic);
built_in_site!(TRAP, Kind::Trap);

/// Records a panic, for the `#[panic_handler]` of an image with its own [`Port`](crate::Port).
///
/// It goes into the port's current lane, or else one claimed from `ring` for `thread`. If none is
/// free, it is only counted. The message is formatted first, so a `Display` impl that panics calls
/// the handler again with the lane intact.
#[inline]
pub fn record_panic(ring: Ring, thread: u32, info: &PanicInfo) {
    if ENABLED {
        let backtrace = Backtrace::from_here();
        with_lane(ring, thread, |lane| panic(lane, &info.message(), info.location(), backtrace));
    }
}

/// Records a trap, for the trap handler of an image with its own [`Port`](crate::Port): `mcause`,
/// `mepc`, `mtval` and the interrupted code's `s0`. The lane is chosen as by [`record_panic`].
#[inline]
pub fn record_trap(ring: Ring, thread: u32, cause: u64, pc: usize, address: usize, frame: usize) {
    if ENABLED {
        let backtrace = Backtrace::from_trap(pc, frame);
        with_lane(ring, thread, |lane| trap(lane, cause, pc, address, backtrace));
    }
}

#[inline]
pub(crate) fn with_lane(ring: Ring, thread: u32, record: impl FnOnce(&Lane)) {
    match current_lane().filter(|lane| lane.is_armed()) {
        Some(lane) => record(&lane),
        None => match ring.claim_for_fault(thread) {
            lane if lane.is_armed() => record(&lane),
            _ => ring.laneless_fault(),
        },
    }
}

#[inline]
pub(crate) fn panic(
    lane: &Lane,
    message: &dyn fmt::Display,
    location: Option<&Location>,
    backtrace: Backtrace,
) {
    let message = Staged::<MAX_MESSAGE>::format(message);
    let (file, line) = location.map_or(("", 0), |at| (at.file(), at.line()));
    record(lane, |room| {
        // In the smallest chunks all three shrink, since a fault must never be oversized.
        let share = (room >> 2).wrapping_sub(Bounded::OVERHEAD);
        let fields = (
            message.text(share.wrapping_add(share >> 1)),
            (end_of(file, share.min(MAX_FILE)), line),
        );
        let backtrace = backtrace.within(room.saturating_sub(fields.reserve(0)));
        lane.event(PANIC.address(), (fields, backtrace));
    });
}

#[inline]
pub(crate) fn trap(lane: &Lane, cause: u64, pc: usize, address: usize, backtrace: Backtrace) {
    record(lane, |room| {
        let fields = (cause, (Fixed(pc), Fixed(address)));
        let backtrace = backtrace.within(room.saturating_sub(fields.reserve(0)));
        lane.event(TRAP.address(), (fields, backtrace));
    });
}

/// Calls `write` with the room that a frame's fields have, and counts the fault. No mask holds it
/// back: whoever narrows a trace to one class still wants to know why the kernel died.
fn record(lane: &Lane, write: impl FnOnce(usize)) {
    if let Some(state) = lane.armed() {
        state.make_way_for_crash();
        write(state.capacity());
        state.fault();
    }
}

/// A path is cut at its start, where it says least.
fn end_of(path: &str, max: usize) -> Bounded<'_> {
    let start = path.ceil_char_boundary(path.len().saturating_sub(max));
    Bounded::text(path.get(start..).unwrap_or(""), max).cut_by(start)
}
