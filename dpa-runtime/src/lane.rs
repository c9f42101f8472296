//! The lane handle.

use core::cell::Cell;
use core::fmt;
use core::marker::PhantomData;

use dpa_wire::ring::Writer;

use crate::ENABLED;
use crate::port::{Linked, Machine};
use crate::state::State;

/// One thread's lease of a lane, from [`Ring::claim`](crate::Ring::claim) until
/// [`kernel_exit!`](crate::kernel_exit!) or until it is dropped.
///
/// After that, and after a failed claim, the handle is disarmed: recording with it does nothing. So
/// is the handle of an activation that sampling leaves out, except that it still records faults.
///
/// A `&Lane` is a `dpa_lane *` in C, so either language can record with the other's handle.
#[repr(transparent)]
pub struct Lane<M: Machine = Linked> {
    /// The address of the lane's state. As a pointer, the compiler would load it more often.
    writer: Cell<usize>,
    machine: PhantomData<(M, *mut Writer)>,
}

impl<M: Machine> Lane<M> {
    #[inline]
    pub(crate) fn new(state: State<M>) -> Self {
        Self { writer: Cell::new(state.as_ptr().expose_provenance()), machine: PhantomData }
    }

    /// The state of the lane, or of the read-only stand-in.
    #[inline(always)]
    pub(crate) fn state(&self) -> State<M> {
        // SAFETY: the handle is disarmed before its lane is released. Callers write only after
        // finding a ring or room, and the stand-in has neither.
        unsafe { State::new(core::ptr::with_exposed_provenance_mut(self.writer.get())) }
    }

    #[inline(always)]
    pub(crate) fn armed(&self) -> Option<State<M>> {
        Some(self.state()).filter(|state| state.is_armed())
    }

    /// Reads nothing of the ring, so it may be asked of a lane that has been released.
    #[inline]
    pub(crate) fn holds(&self, state: State<M>) -> bool {
        self.writer.get() == state.as_ptr().addr()
    }

    #[inline]
    pub(crate) fn disarm(&self) {
        self.replace(State::disarmed());
    }

    #[inline]
    pub(crate) fn replace(&self, state: State<M>) {
        self.writer.set(state.as_ptr().expose_provenance());
    }

    /// Whether this handle holds a lane.
    #[inline]
    pub fn is_armed(&self) -> bool {
        self.armed().is_some()
    }

    /// Shows the host all that was recorded so far, and picks up its settings.
    ///
    /// A lane does this by itself when it fills a chunk, waits, polls or faults. An exit publishes,
    /// but reads no settings.
    /// Call it in a long stretch that does none of those.
    #[inline]
    pub fn flush(&self) {
        if ENABLED {
            self.state().flush();
        }
    }

    /// Publishes, releases the lane and disarms the handle, without an event.
    #[doc(hidden)]
    #[inline(always)]
    pub fn __release(&self) {
        // The first test is for the compiler, which can answer it after an exit.
        if !self.holds(State::disarmed())
            && let Some(state) = self.armed()
        {
            self.disarm();
            state.release();
        }
    }
}

impl<M: Machine> Drop for Lane<M> {
    #[inline(always)]
    fn drop(&mut self) {
        self.__release();
    }
}

impl<M: Machine> fmt::Debug for Lane<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lane").field("armed", &self.is_armed()).finish()
    }
}
