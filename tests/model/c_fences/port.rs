//! The functions through which the C code in `device/` reaches the model.

use std::cell::Cell;
use std::ffi::{CStr, c_char};

use dpa_runtime::__private::Machine;

use crate::rig::Line;
use crate::weak::{CallSite, Weak, World, world};

thread_local! {
    static BEFORE_NEXT_ATOMIC: Cell<Option<Box<dyn FnOnce()>>> = const { Cell::new(None) };
}

/// Runs `interrupted`, and stops it just before its first atomic to run `meanwhile`. This is how a
/// scenario lets one thread overtake another inside a call.
pub fn interrupt<T>(interrupted: impl FnOnce() -> T, meanwhile: impl FnOnce() + 'static) -> T {
    before_next_atomic(meanwhile);
    let result = interrupted();
    // If a missing fence made the call return early, the interruption must not outlive the call.
    BEFORE_NEXT_ATOMIC.take();
    result
}

/// Called within an interruption, this moves it on to the next atomic.
pub fn before_next_atomic(meanwhile: impl FnOnce() + 'static) {
    BEFORE_NEXT_ATOMIC.set(Some(Box::new(meanwhile)));
}

fn atomic(word: *mut u64, change: impl FnOnce(u64) -> u64) -> u64 {
    if let Some(meanwhile) = BEFORE_NEXT_ATOMIC.take() {
        meanwhile();
    }
    world(|world| world.atomic(word, change))
}

// SAFETY, for each `no_mangle`: nothing else in this program has a name that starts with `weak_`.

#[unsafe(no_mangle)]
extern "C" fn weak_cycles() -> u64 {
    Weak::cycles()
}

#[unsafe(no_mangle)]
extern "C" fn weak_timer() -> u64 {
    Weak::timer()
}

#[unsafe(no_mangle)]
extern "C" fn weak_pass(nanoseconds: u64) {
    crate::clocks::pass(nanoseconds);
}

#[unsafe(no_mangle)]
extern "C" fn weak_write_back() {
    world(World::write_back);
}

#[unsafe(no_mangle)]
extern "C" fn weak_invalidate() {
    world(World::invalidate);
}

#[unsafe(no_mangle)]
extern "C" fn weak_swap(word: *mut u64, value: u64) -> u64 {
    atomic(word, |_| value)
}

#[unsafe(no_mangle)]
extern "C" fn weak_add(word: *mut u64, value: u64) -> u64 {
    atomic(word, |old| old.wrapping_add(value))
}

/// # Safety
///
/// `path` must be a string literal.
#[unsafe(no_mangle)]
unsafe extern "C" fn weak_reach(path: *const c_char, line: u32) -> bool {
    // SAFETY: a string literal ends with a NUL, and lives as long as the program.
    let path = unsafe { CStr::from_ptr(path) }.to_str().unwrap();
    let file = path.rsplit('/').next().unwrap();
    world(|world| world.reach(CallSite { file, line }))
}

/// # Safety
///
/// As for [`World::add_static`].
#[unsafe(no_mangle)]
unsafe extern "C" fn weak_add_static(start: *mut Line, size: usize) {
    // SAFETY: the caller promises the same.
    world(|world| unsafe { world.add_static(start, size) });
}
