//! Records the events that the fast path cannot record.
//!
//! `include/dpa_trace/shared/record.h` is this file in C.

use dpa_wire::control::Control;
use dpa_wire::frame::DROPPED;
use dpa_wire::ring::Writer;
use dpa_wire::selection::Unit;
use dpa_wire::vocabulary::Effect;

use crate::encode::Encode;
use crate::encoding::{self, ENCODING, Frames, event_length};
use crate::port::Machine;
use crate::site;
use crate::state::State;

/// A stopped lane reads the control word, and shows its count, once in this many events.
const DROPS_BETWEEN_FLUSHES: u64 = 1024;

impl<M: Machine> State<M> {
    /// Takes the site from the low 20 bits of `head`. One copy serves all sites that have the same
    /// effect and the same types of fields.
    #[cold]
    #[inline(never)]
    pub(crate) fn record_slowly<const EFFECT: u8>(self, fields: impl Encode, head: u64) -> u64 {
        let effect = const { Effect::ALL[EFFECT as usize] };
        let cycles = if self.is_plain() {
            if effect == Effect::Enter {
                self.kernel().set(site::address_of(head) as u32);
            }
            let small = ENCODING.small_frame();
            let length = event_length(fields.reserve(0)).max(small);
            let is_oversized = length > small && fields.reserve(0) > self.capacity();
            let has_room = self.make_room(if is_oversized { small } else { length });
            if !has_room || is_oversized {
                return self.lose_event(effect, head, has_room);
            }
            // The event takes the time of the anchor that has just been written.
            self.anchored().get()
        } else {
            core::hint::cold_path();
            match self.admit(effect, head, fields.reserve(0)) {
                Ok(cycles) => cycles,
                Err(token) => return token,
            }
        };
        let head = encoding::head(site::address_of(head), cycles);
        // SAFETY: room was just made.
        let mut frames = unsafe { Frames::open(self) };
        frames.add_head(head, cycles);
        frames.put(fields);
        frames.commit();
        let token = self.nest(effect, head);
        if matches!(effect, Effect::Pause | Effect::Exit)
            || self.has_flag(Control::EAGER | Control::SELECTING)
        {
            self.apply_effect(effect);
        } else {
            self.set_both_limits();
        }
        token
    }

    /// Counts an event that gets no frame, because the lane has stopped or the event is too large.
    #[inline(never)]
    pub(crate) fn lose_event(self, effect: Effect, head: u64, has_room: bool) -> u64 {
        if has_room {
            // SAFETY: the caller has made room for a small frame.
            let mut frames = unsafe { Frames::open(self) };
            frames.add_values(DROPPED, &[site::id_of(head).into()]);
            frames.commit();
            // The event may have been an entry or an exit.
            self.set_pending(Writer::CONTEXT_DUE);
        } else {
            self.clear_pending(Writer::SILENT | Writer::UNTOUCHED);
            self.dropped().add(1);
        }
        self.count_event();
        // A span whose begin is lost still ends, and that end counts too.
        let token = self.nest(effect, head);
        self.apply_effect(effect);
        token
    }

    /// The limit of a lane whose slow path has no work.
    #[inline(always)]
    pub(crate) fn usual_limit(self) -> u64 {
        self.end().wrapping_sub(ENCODING.small_frame() as u64 - 1)
    }

    #[inline(always)]
    fn set_both_limits(self) {
        let limit = self.usual_limit();
        self.open_limit().set(limit);
        self.limit().set(limit);
    }

    /// Opens the fast path after an anchor, as far as the settings allow.
    #[inline(always)]
    pub(crate) fn set_limit(self) {
        if self.has_flag(Control::EAGER | Control::MUTE)
            || self.due().get() & (Writer::STOPPED | Writer::CONTEXT_DUE) != 0
        {
            return;
        }
        if self.selects() && self.is_skipping() {
            return;
        }
        self.set_both_limits();
        if self.has_flag(Control::TIMING) && self.units().activation().state().get() != Unit::TIMED
        {
            // An entry must take the slow path, which begins its unit.
            self.open_limit().set(0);
        }
    }

    /// Does what follows an event.
    #[inline(never)]
    fn apply_effect(self, effect: Effect) {
        let (is_eager, has_stopped) =
            (self.has_flag(Control::EAGER), self.due().get() & Writer::STOPPED != 0);
        self.set_limit();
        if effect == Effect::Exit {
            self.release_slowly(true);
        } else if effect == Effect::Pause {
            self.limit().set(0);
            self.flush();
        } else if is_eager || has_stopped && self.dropped().get() & (DROPS_BETWEEN_FLUSHES - 1) == 0
        {
            self.flush();
        }
    }
}
