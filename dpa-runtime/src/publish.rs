//! What a lane does outside an event: following the host, flushing, faulting and releasing.
//!
//! An activation that has stored nothing releases its lane without a write-back.
//!
//! `include/dpa_trace/shared/publish.h` is this file in C.

use dpa_wire::control::Control;
use dpa_wire::frame::RECENT;
use dpa_wire::ring::Writer;
use dpa_wire::ring::claim::FREE;

use crate::chunk::Reading;
use crate::encoding::{ENCODING, Frames};
use crate::port::Machine;
use crate::state::{Atomic, State};

impl<M: Machine> State<M> {
    /// Picks up the control word and records a change at once: no event may be left to do it.
    #[cold]
    #[inline(never)]
    fn follow_control(self) {
        if self.pick_up_control() {
            if self.due().get() & Writer::STOPPED != 0 && !self.must_stop() {
                self.clear_pending(Writer::STOPPED);
            }
            self.make_room(ENCODING.small_frame());
        }
    }

    /// Starts a lease whose thread or settings differ from those of the last. The lane `is_shared`
    /// if it is not the thread's preferred one, or if another thread has asked for it.
    pub(crate) fn begin(self, thread: u32, is_shared: bool) {
        if self.selects() && (is_shared || self.thread().get() != thread) {
            self.stop_expecting();
            self.units().streak().set(0);
        }
        if self.thread().get() != thread || self.kernel().get() != 0 {
            self.thread().set(thread);
            self.kernel().set(0);
            self.set_pending(Writer::CONTEXT_DUE);
        }
        self.follow_control();
    }

    /// Ends what is new with a seal. An anchor before the seal lets the host check the cycle counter
    /// on both sides of each event.
    #[inline(never)]
    fn seal(self) {
        if !self.needs_seal() {
            return;
        }
        // SAFETY: `needs_seal` has found room for an anchor and a seal.
        unsafe {
            let mut frames = Frames::open(self);
            if M::cycles().wrapping_sub(self.anchored().get()) >= RECENT {
                let now = Reading::take::<M>();
                self.anchored().set(now.cycles);
                frames.add_anchor(now);
            }
            frames.add_seal();
            frames.commit();
        }
    }

    /// Publishes, unless the host already has it all: fences are dear.
    #[inline(never)]
    pub(crate) fn flush(self) {
        if !self.is_armed() {
            return;
        }
        if self.selects() {
            self.keep_units();
        }
        M::invalidate();
        if !self.follows_host() {
            self.follow_control();
        }
        if self.position().get() != self.current_position()
            || self.published_events().get() != self.events()
        {
            self.seal();
            self.publish(self.current_position());
        }
        if self.has_flag(Control::MUTE) {
            // The limit is always 0 then, so it cannot say that the thread may move.
            self.expire_anchor();
        }
    }

    /// Lets the next event, a panic or trap, into a lane that has stopped or is about to.
    pub(crate) fn make_way_for_crash(self) {
        self.clear_pending(Writer::STOPPED);
        self.set_pending(Writer::CRASHING);
    }

    #[inline(never)]
    pub(crate) fn fault(self) {
        if self.selects() {
            self.keep_units();
        }
        self.clear_pending(Writer::UNTOUCHED | Writer::FAULTING);
        self.faults().add(1);
        M::invalidate();
        self.follow_control();
        self.seal();
        self.frozen().freeze_if_asked::<M>(self.hosts_control().load());
        self.publish(self.current_position());
    }

    #[inline(always)]
    pub(crate) fn free(self, claim: Atomic, value: u64) {
        self.clear_current();
        claim.swap::<M>(value);
    }

    #[inline(always)]
    pub(crate) fn reset_for_next_holder(self) {
        self.limit().set(0);
        self.ended().set(self.begun().get());
        self.misses().set(0);
        self.calls().set(0);
        self.skipped_calls().set(0);
    }

    /// Leaves the state as the next holder needs it, publishes what has been sealed, and frees the
    /// lane. The state must not be used again.
    #[inline(never)]
    pub(crate) fn hand_over(self) {
        let (claim, position) = (self.claim_word(), self.current_position());
        self.due().set(self.due().get() | Writer::SILENT | Writer::UNTOUCHED);
        self.reset_for_next_holder();
        // Even with no news: a line left dirty here could later overwrite the next holder's.
        self.publish(position);
        self.free(claim, FREE);
    }

    /// Ends a lease that has recorded no exit. The state must not be used again.
    #[inline(never)]
    pub(crate) fn release(self) {
        if self.due().get() & Writer::UNTOUCHED == 0 {
            return self.release_slowly(false);
        }
        self.free(self.claim_word(), FREE);
    }

    #[inline(never)]
    pub(crate) fn release_slowly(self, has_exited: bool) {
        if self.selects() {
            self.end_units();
        }
        self.seal();
        // A silent lane keeps its kernel, so that a masked entry into the same one stores nothing.
        // If the thread next records before any entry, those events count as that kernel's.
        let keeps_kernel = !has_exited && self.due().get() & Writer::SILENT != 0;
        let loses_kernel = self.kernel().get() != 0 && !keeps_kernel;
        // Without an exit, only a context frame tells the host that the kernel and its spans have ended.
        if !has_exited && (self.depth() != 0 || loses_kernel) {
            self.set_pending(Writer::CONTEXT_DUE);
        }
        if !keeps_kernel {
            self.kernel().set(0);
        }
        if self.has_flag(Control::TIMING) {
            self.expect_activation();
        }
        self.hand_over();
    }
}
