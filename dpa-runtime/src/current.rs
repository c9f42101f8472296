//! The lane that a thread holds, for code that is not handed it.

use core::mem::ManuallyDrop;

use crate::ENABLED;
use crate::lane::Lane;
use crate::port::{Linked, Machine};
use crate::state::State;

#[inline]
fn current_state() -> Option<State<Linked>> {
    // SAFETY: the port gives a live place that only this thread uses.
    let writer = unsafe { Linked::current_lane()?.as_ref() }.0.get();
    // SAFETY: a claim stores the lane there, and its release takes it out.
    (!writer.is_null()).then(|| unsafe { State::new(writer) })
}

/// A second handle to the lane that this thread holds.
#[inline]
pub(crate) fn current_lane() -> Option<ManuallyDrop<Lane>> {
    current_state().map(|state| ManuallyDrop::new(Lane::new(Some(state))))
}

/// Such a handle for `#[instrument]`, whose function may release the lane through the first.
#[derive(Debug)]
pub struct Current(ManuallyDrop<Lane>);

impl Current {
    /// The handle is disarmed if the thread holds no lane.
    #[inline]
    pub fn find() -> Self {
        Self(ManuallyDrop::new(Lane::new(ENABLED.then(current_state).flatten())))
    }

    /// The handle.
    #[inline]
    pub fn lane(&self) -> &Lane {
        &self.0
    }

    /// Drop the result before the span: it disarms the handle unless that span is still open.
    #[inline]
    pub fn guard(&self) -> impl Sized {
        struct Guard<'a>(&'a Lane);
        impl Drop for Guard<'_> {
            #[inline]
            fn drop(&mut self) {
                // A lane that was released and claimed again has no span open.
                let open = |now: State<Linked>| self.0.holds(now) && now.depth().get() != 0;
                if ENABLED && !current_state().is_some_and(open) {
                    self.0.disarm();
                }
            }
        }
        Guard(&self.0)
    }
}
