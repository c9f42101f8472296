//! A lane of the C writer.

use std::ffi::c_void;

use crate::random_run::TestLane;

/// A `dpa_lane`. Only a claim makes one, and a world never frees its ring, so the
/// C functions that take nothing else are safe to call.
#[repr(C)]
pub struct CLane {
    writer: *mut c_void,
}

#[link(name = "explicit", kind = "static")]
// SAFETY: these match the definitions in `device/explicit.c`.
unsafe extern "C" {
    fn explicit_claim(lane: &mut CLane, ring: u64, thread: u32) -> bool;
    fn explicit_data(lane: &mut CLane, value: u64, filler: *const u8, length: usize);
    safe fn explicit_wait(lane: &mut CLane, value: u64);
    safe fn explicit_exit(lane: &mut CLane, value: u64);
    safe fn explicit_finish(lane: &mut CLane, value: u64);
    safe fn explicit_enter(lane: &mut CLane, value: u64);
    safe fn explicit_unit(lane: &mut CLane, value: u64, nanoseconds: u64);
    safe fn explicit_flush(lane: &mut CLane);
    safe fn explicit_error(lane: &mut CLane, value: u64);
}

impl CLane {
    /// Gives a handle even if it is disarmed.
    ///
    /// # Safety
    ///
    /// As for [`TestLane::claim`].
    pub unsafe fn claim_any(ring: *mut u8, thread: u32) -> (Self, bool) {
        let mut lane = Self { writer: std::ptr::null_mut() };
        // SAFETY: the caller promises a formatted ring, and a world never frees its ring.
        let is_armed = unsafe { explicit_claim(&mut lane, ring as u64, thread) };
        (lane, is_armed)
    }

    pub fn flush(&mut self) {
        explicit_flush(self);
    }

    /// Records the event `error`, which is a fault.
    pub fn error(&mut self, value: u64) {
        explicit_error(self, value);
    }
}

impl TestLane for CLane {
    unsafe fn claim(ring: *mut u8, thread: u32) -> Option<Self> {
        // SAFETY: the caller's promise.
        let (lane, is_armed) = unsafe { Self::claim_any(ring, thread) };
        is_armed.then_some(lane)
    }

    fn data(&mut self, value: u64, filler: &[u8]) {
        // SAFETY: the pointer and the length are those of a slice.
        unsafe { explicit_data(self, value, filler.as_ptr(), filler.len()) };
    }

    fn wait(&mut self, value: u64) {
        explicit_wait(self, value);
    }

    fn exit(mut self, value: u64) {
        explicit_exit(&mut self, value);
    }

    fn finish(mut self, value: u64) {
        explicit_finish(&mut self, value);
    }

    fn enter(&mut self, value: u64) {
        explicit_enter(self, value);
    }

    fn unit(&mut self, value: u64, nanoseconds: u64) {
        explicit_unit(self, value, nanoseconds);
    }
}
