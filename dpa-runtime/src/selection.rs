//! What a lane does while the host asks it to sample, to mute sites or to time units of work.
//!
//! None of this costs an instruction while it is off. A lane that selects sends the events that need
//! a decision to the slow path, which passes them to [`State::admit`].
//!
//! `include/dpa_trace/shared/selection.h` is this file in C.

use core::mem::offset_of;

use dpa_wire::control::{Control, HostLine};
use dpa_wire::frame::RECENT;
use dpa_wire::ring::{CONTROL, Writer};
use dpa_wire::selection::{Histogram, Mutes, StandIn, Unit};
use dpa_wire::vocabulary::Effect;

use crate::encoding::{ENCODING, event_length};
use crate::port::Machine;
use crate::site;
use crate::state::{Atomic, State, Word};

/// The token of a span whose begin was left out. No begin that is recorded has it.
pub(crate) const LEFT_OUT: u64 = 1 << 32 | 1;

/// One of a ring's stand-ins, which also count for sampling.
#[derive(Clone, Copy)]
pub(crate) struct Sampler {
    ring: u64,
    pub address: u64,
}

impl Sampler {
    /// # Safety
    ///
    /// `ring` is the address of a ring whose host has asked for sampling.
    #[inline(always)]
    pub(crate) unsafe fn new(ring: u64, thread: u32) -> Self {
        let first = Self { ring, address: 0 };
        let lane_bits = first.hosts::<u16>(offset_of!(HostLine, lane_bits));
        let index = u64::from(thread & u32::from(lane_bits));
        let offset = first.hosts::<u64>(offset_of!(HostLine, stand_ins));
        let offset = offset.wrapping_add(index.wrapping_mul(size_of::<StandIn>() as u64));
        Self { ring, address: ring.wrapping_add(offset) }
    }

    #[inline(always)]
    fn hosts<T: Copy>(self, offset: usize) -> T {
        // SAFETY: `new` was promised a ring, and callers give the offset of a field.
        unsafe { Word::at(self.ring, CONTROL.wrapping_add(offset)) }.get()
    }

    #[inline(always)]
    fn word(self, offset: usize) -> Atomic {
        // SAFETY: a ring that samples has a selection area, whose stand-ins are atomics-only.
        unsafe { Atomic::at(self.address, offset) }
    }

    /// Counts a unit, and says whether it is left out. The first is never left out.
    #[inline(always)]
    pub(crate) fn skips<M: Machine>(self) -> bool {
        let step = self.hosts(offset_of!(HostLine, sample_step));
        let phase = self.word(offset_of!(StandIn, phase)).add::<M>(step);
        let hash = (phase ^ phase >> 32).wrapping_mul(phase);
        hash.wrapping_sub(1) < self.hosts(offset_of!(HostLine, skip_below))
    }

    /// Counts a unit that was not left out, and notes what a fault needs in one that is.
    #[inline]
    pub(crate) fn note_sampled<M: Machine>(self, thread: u32) {
        self.word(offset_of!(StandIn, sampled)).increment::<M>();
        self.word(offset_of!(StandIn, thread)).swap::<M>(thread.into());
        self.word(offset_of!(StandIn, ring)).swap::<M>(self.ring);
    }
}

impl<M: Machine> State<M> {
    /// Follows a new control word, if that or the `old` one selects.
    #[cold]
    #[inline(never)]
    pub(crate) fn take_selection(self, old: Control) {
        let units = self.find_units();
        if old.selects() {
            self.keep_units();
        }
        for unit in [units.activation(), units.span()] {
            if unit.state().get() != Unit::TIMED
                || !old.selects()
                || !self.has_flag(Control::TIMING)
            {
                unit.close();
            }
        }
        let cycles_if = |flag, nanoseconds: Word<u64>| {
            self.has_flag(flag)
                .then(|| self.cycles_in(nanoseconds.load()).min(Histogram::MAX_CYCLES))
        };
        let freeze = cycles_if(Control::FREEZE_SLOW, self.freeze_ns()).unwrap_or(u64::MAX);
        units.freeze_cycles().set(freeze);
        units
            .keep_cycles()
            .set(cycles_if(Control::KEEP_SLOW, self.keep_ns()).unwrap_or(0).min(freeze));
        units.claim().set(self.claim().get());
        units.histograms().set(self.units_of(self.lanes().get()));
    }

    /// Makes room for an event whose fields take this many bytes, and gives its cycle count. If the
    /// event gets no frame, the error is the token for its caller.
    #[inline(never)]
    pub(crate) fn admit(self, effect: Effect, head: u64, fields: usize) -> Result<u64, u64> {
        if !self.is_armed() {
            return Err(0);
        }
        let mut begins_unit = false;
        match effect {
            Effect::Enter => begins_unit = self.begin_activation(site::address_of(head) as u32),
            Effect::Exit if self.end_units() => {
                self.release_slowly(true);
                return Err(0);
            }
            Effect::Exit => {}
            _ if self.leaves_out(effect, head) => return Err(LEFT_OUT),
            _ => {}
        }
        let is_oversized = fields > self.capacity();
        let length =
            event_length(if is_oversized { 0 } else { fields }).max(ENCODING.small_frame());
        // While sites are muted every event comes here, and most of them need no anchor.
        let now = M::cycles();
        if self.has_flag(Control::MUTE)
            && !matches!(effect, Effect::Enter | Effect::Resume)
            && self.due().get() == 0
            && now.wrapping_sub(self.anchored().get()) < RECENT
            && self.has_room(length)
            && !is_oversized
        {
            return Ok(now);
        }
        let has_room = self.make_room(length);
        let cycles = if has_room { self.anchored().get() } else { now };
        if begins_unit {
            self.units().activation().start().store(cycles.max(1));
        }
        if has_room && !is_oversized {
            Ok(cycles)
        } else {
            Err(self.lose_event(effect, head, has_room))
        }
    }

    /// Says whether an event is muted or lies in a span that is not sampled, and if so carries out its
    /// effect. The end of a span is recorded if its begin was.
    #[inline(always)]
    fn leaves_out(self, effect: Effect, head: u64) -> bool {
        self.stop_expecting();
        let id = usize::from(site::id_of(head));
        let is_muted = self.has_flag(Control::MUTE) && self.mutes(id >> 6) >> (id & 63) & 1 != 0;
        let is_fault = self.due().get() & (Writer::FAULTING | Writer::CRASHING) != 0;
        if effect == Effect::CloseSpan || !(is_muted || self.is_skipping() && !is_fault) {
            return false;
        }
        match effect {
            Effect::Pause => self.flush(),
            Effect::Resume => self.expire_anchor(),
            _ => {}
        }
        true
    }

    /// The word of the ring's [`Mutes`] that has this index.
    #[inline(always)]
    fn mutes(self, index: usize) -> u64 {
        let offset = (self.stand_ins().get() as usize).wrapping_sub(size_of::<Mutes>());
        // SAFETY: the mutes lie just before the stand-ins, and callers keep within them.
        unsafe { Word::at(self.ring().get(), offset.wrapping_add(index << 3)) }.load()
    }

    /// Whether the host has muted this defmt statement.
    #[inline]
    pub(crate) fn mutes_subject(self, subject: u64) -> bool {
        let subjects = offset_of!(Mutes, subjects) >> 3..size_of::<Mutes>() >> 3;
        let mut listed = subjects.map(|index| self.mutes(index)).take_while(|&listed| listed != 0);
        self.has_flag(Control::MUTE) && listed.any(|listed| listed == subject)
    }

    /// Makes the last anchor count as old, so that the next event or seal gets a new one.
    #[inline(always)]
    pub(crate) fn expire_anchor(self) {
        self.anchored().set(M::cycles().wrapping_sub(RECENT << 16));
    }

    /// Counts a span that is a unit, and says whether it is to be recorded.
    #[inline(always)]
    pub(crate) fn samples_span(self) -> bool {
        // SAFETY: the caller has found that the host asks for sampling.
        let sampler = unsafe { Sampler::new(self.ring().get(), self.lane()) };
        let is_sampled = !sampler.skips::<M>();
        if is_sampled {
            sampler.note_sampled::<M>(self.thread().get());
        }
        is_sampled
    }

    #[inline(always)]
    pub(crate) fn is_skipping(self) -> bool {
        self.units().span().state().get() == Unit::SKIPPED
    }

    /// Masks all classes but `fault` and `kernel`, whose events go to the slow path. An exit within the
    /// span must still be recorded.
    #[inline(always)]
    pub(crate) fn start_skipping(self) {
        self.units().span().state().set(Unit::SKIPPED);
        self.flip_classes();
        self.set_pending(0);
    }

    #[inline(always)]
    pub(crate) fn stop_skipping(self) {
        if self.is_skipping() {
            self.flip_classes();
        }
    }

    /// Toggles each recorded class, except `fault` and `kernel`, between recorded and masked.
    #[inline(always)]
    fn flip_classes(self) {
        for (index, lowest_bits) in [(0, 0x0101_0101_0101_0000), (1, 0x0001_0101_0101_0101)] {
            let word = self.class_word(index);
            word.set(word.get() ^ (word.get() & lowest_bits) << 7);
        }
    }

    /// Gives the lane that a fault is to be recorded in. The stand-in of an activation that is not
    /// sampled borrows a lane, which the caller must release.
    #[inline(never)]
    pub(crate) fn lane_for_fault(self) -> Self {
        if self.selects() && self.is_skipping() {
            self.set_pending(Writer::FAULTING);
        }
        if self.is_armed() {
            return self;
        }
        M::invalidate();
        // SAFETY: in a stand-in this word is 0, or the address of the ring that it lies in.
        unsafe { crate::ring::claim_for_fault(self.status().load(), self.thread().load()) }
    }
}
