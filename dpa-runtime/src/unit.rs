//! Times units of work, and takes back the events of the quick ones.
//!
//! A lane has one writer, and the host reads only what has been published. So a unit notes the lane's
//! state at its begin, and a quick unit restores that state at its end. Whatever publishes in between
//! calls [`State::keep_units`] first.
//!
//! `include/dpa_trace/shared/unit.h` is this file in C.

use core::mem::offset_of;

use dpa_wire::control::Control;
use dpa_wire::ring::{Atomics, Writer, claim};
use dpa_wire::selection::{Histogram, Unit, UnitKey};

use crate::chunk::Reading;
use crate::encoding::ENCODING;
use crate::histogram::ONE_MORE;
use crate::port::Machine;
use crate::site;
use crate::state::{Atomic, State};
use crate::unit_state::UnitState;

/// A thread may park its lane after this many activations in a row. Threads that take turns in one
/// lane then leave it free for each other.
const STREAK_TO_PARK: u32 = 16;

/// What becomes of a unit at its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// It is recorded like any other span or activation.
    Ordinary,
    /// It is recorded, and then published at once.
    Publish,
    /// Its events are gone, so its end must not be recorded.
    TakenBack,
}

impl<M: Machine> State<M> {
    /// Ends an [expected](Unit::EXPECTED) activation if it was quick, and says whether it was. This
    /// is the path of nearly every packet, and does what `end_unit` and `hand_over` do in that case.
    ///
    /// A thread that `comes_back` parks its lane, and so needs no write-back.
    #[inline(always)]
    pub(crate) fn take_back_quickly(self, comes_back: bool) -> bool {
        let (units, cursor) = (self.units(), self.cursor().get());
        let unit = units.activation();
        // Before the clock is read, as `end_unit` explains.
        self.cursor().store(unit.cursor().get());
        let duration = M::cycles().wrapping_sub(self.anchored().get());
        if duration >= units.quick_below().get() || self.kernel().get() != units.kernel().get() {
            core::hint::cold_path();
            self.cursor().store(cursor);
            return false;
        }
        self.restore_sums(unit);
        self.kernel().set(0);
        self.reset_for_next_holder();
        unit.count_duration::<M>(duration);
        units.taken_back().add::<M>(ONE_MORE);
        if !comes_back {
            M::write_back();
        }
        // SAFETY: `take_selection` has stored the address of the lane's claim word.
        let word = unsafe { Atomic::at(units.claim().get(), 0) };
        self.free(word, if comes_back { claim::PARKED } else { claim::FREE });
        true
    }

    /// At the end of a lease, lets the thread's next activation take the fast paths if it can. If not,
    /// its entry takes the slow path.
    #[inline]
    pub(crate) fn expect_activation(self) {
        let units = self.units();
        let streak = STREAK_TO_PARK.min(units.streak().get().wrapping_add(1));
        units.streak().set(streak);
        self.open_limit().set(0);
        if streak == STREAK_TO_PARK
            && self.kernel().get() == 0
            && units.keep_cycles().get() != 0
            && units.kernel().get() != 0
            && !self.has_flag(Control::MUTE | Control::EAGER)
            && self.due().get() & Writer::CONTEXT_DUE == 0
            && self.has_room(self.room_for_a_unit())
        {
            self.note_state(units.activation());
            units.activation().state().store(Unit::EXPECTED);
            units.quick_below().set(units.keep_cycles().get());
            self.open_limit().set(self.usual_limit());
        }
    }

    /// Takes an expected activation off the fast paths, before the slow path does anything else.
    #[inline]
    pub(crate) fn stop_expecting(self) {
        let (units, unit) = (self.units(), self.units().activation());
        self.clear_pending(Writer::UNTOUCHED);
        if unit.state().get() != Unit::EXPECTED {
            return;
        }
        units.quick_below().set(0);
        self.open_limit().set(0);
        if self.kernel().get() == 0 {
            return unit.close();
        }
        units.has_spans().set(0);
        unit.paused_after().set(0);
        unit.start().store(self.anchored().get().max(1));
        unit.state().store(Unit::TIMED);
        self.choose_kernels_histogram();
    }

    #[inline]
    fn choose_kernels_histogram(self) {
        let (units, kernel) = (self.units(), self.kernel().get());
        units.kernel().set(kernel);
        self.choose_histogram(
            units.activation(),
            site::id_of(kernel.into()),
            units.function().get(),
        );
    }

    /// Notes that the lane is about to publish, so that its open units cannot be taken back.
    #[inline(never)]
    pub(crate) fn keep_units(self) {
        self.stop_expecting();
        for unit in [self.units().activation(), self.units().span()] {
            unit.cursor().store(0);
            let is_running = unit.state().get() == Unit::TIMED && unit.start().get() != 0;
            if is_running && unit.paused_after().get() == 0 {
                let now = Reading::take::<M>();
                unit.paused_after().set(now.cycles.wrapping_sub(unit.start().get()).max(1));
                unit.paused_at().set(now.timer);
            }
        }
    }

    /// Called for an entry, before its frames. Says whether it begins a unit.
    #[inline]
    pub(crate) fn begin_activation(self, kernel: u32) -> bool {
        let (units, unit) = (self.units(), self.units().activation());
        let is_within_unit = unit.state().get() == Unit::TIMED || units.span().state().get() != 0;
        // What is written before the unit stays if the unit is taken back, so it must name no kernel.
        self.kernel().set(0);
        if is_within_unit {
            self.keep_units();
        } else {
            self.stop_expecting();
        }
        let begins = !is_within_unit && self.has_flag(Control::TIMING) && self.begin_unit(unit);
        self.kernel().set(kernel);
        if begins {
            units.has_spans().set(0);
            self.choose_kernels_histogram();
        }
        begins
    }

    /// Opens a timed unit, unless the host has just switched timing off. The caller sets its start.
    #[inline(never)]
    pub(crate) fn begin_unit(self, unit: UnitState) -> bool {
        let units = self.units();
        if units.keep_cycles().get() != 0 {
            // A context frame that is taken back is due again, so the next unit takes the slow path.
            // Keeping every one would fill the ring. So keep only the 1st, 2nd, 4th, 8th and so on.
            let keeps_context = self.due().get() & Writer::CONTEXT_DUE != 0
                && is_power_of_two(units.contexts().increment());
            if keeps_context || !self.has_room(self.room_for_a_unit()) {
                self.make_room(self.room_for_a_unit());
            }
        }
        if !self.has_flag(Control::TIMING) {
            return false;
        }
        unit.start().store(0);
        unit.paused_after().set(0);
        unit.state().store(Unit::TIMED);
        if units.keep_cycles().get() != 0 && self.has_room(ENCODING.small_frame()) {
            self.note_state(unit);
        }
        true
    }

    /// A unit that fills its chunk publishes, so it begins in a new chunk if less than this is left.
    #[inline(always)]
    fn room_for_a_unit(self) -> usize {
        self.chunk_size().get() as usize >> 2
    }

    #[inline]
    fn note_state(self, unit: UnitState) {
        unit.tally().set(self.tally().get());
        unit.count().set(self.count().get());
        #[cfg(not(feature = "fast"))]
        {
            unit.cycles().set(self.cycles().get());
            unit.timer().set(self.timer().get());
        }
        unit.begun().set(self.begun().get());
        unit.ended().set(self.ended().get());
        unit.has_context().set((self.due().get() & Writer::CONTEXT_DUE != 0).into());
        unit.cursor().store(self.cursor().get());
    }

    #[inline(always)]
    fn restore_sums(self, unit: UnitState) {
        self.tally().set(unit.tally().get());
        self.count().set(unit.count().get());
        #[cfg(not(feature = "fast"))]
        {
            self.cycles().set(unit.cycles().get());
            self.timer().set(unit.timer().get());
        }
    }

    /// Ends the open units at the end of a lease, and says whether the activation was taken back.
    #[inline(never)]
    pub(crate) fn end_units(self) -> bool {
        self.stop_expecting();
        let units = self.units();
        self.end_unit(units.span(), true);
        let is_taken_back = self.end_unit(units.activation(), true) == Verdict::TakenBack;
        if is_taken_back {
            self.kernel().set(0);
        }
        is_taken_back
    }

    /// Ends a unit, before its last event. It is taken back only if it `is_whole`.
    #[inline(never)]
    pub(crate) fn end_unit(self, unit: UnitState, is_whole: bool) -> Verdict {
        let (units, cursor, before) = (self.units(), self.cursor().get(), unit.cursor().get());
        if unit.state().get() != Unit::TIMED {
            self.stop_skipping();
            unit.close();
            return Verdict::Ordinary;
        }
        // The host may take the unpublished events of a unit that has stood still for longer than a
        // quick one can last. With the cursor moved back before the clock is read, a thread that is
        // held up at any point here either shows no events or finds that it was slow.
        if before != 0 {
            self.cursor().store(before);
        }
        let duration = self.duration_of(unit, M::cycles()).min(Histogram::MAX_CYCLES);
        unit.count_duration::<M>(duration);
        let is_quick = duration < units.keep_cycles().get();
        if is_quick && is_whole && before != 0 {
            self.take_back(unit);
            return Verdict::TakenBack;
        }
        self.cursor().store(cursor);
        unit.close();
        // An activation that has held other units lasts as long as there is work, and is not slow.
        let may_freeze = unit == units.span() || units.has_spans().get() == 0;
        if is_quick {
            units.kept_though_quick().increment::<M>();
        } else if may_freeze && duration >= units.freeze_cycles().get() {
            self.freeze_for(unit, duration);
            return Verdict::Publish;
        }
        if self.has_flag(Control::KEEP_SLOW) { Verdict::Publish } else { Verdict::Ordinary }
    }

    /// The cursor has been moved back already.
    #[inline(always)]
    fn take_back(self, unit: UnitState) {
        self.restore_sums(unit);
        self.begun().set(unit.begun().get());
        self.ended().set(unit.ended().get());
        self.expire_anchor();
        self.set_pending(if unit.has_context().get() != 0 { Writer::CONTEXT_DUE } else { 0 });
        self.units().taken_back().add::<M>(ONE_MORE);
        unit.close();
    }

    /// Goes by the timer if the thread seems to have moved to another cycle counter.
    #[inline(always)]
    fn duration_of(self, unit: UnitState, now: u64) -> u64 {
        if unit.paused_after().get() == 0 {
            return now.wrapping_sub(unit.start().get());
        }
        let (reading, tick_ns) = (Reading::take::<M>(), self.tick_ns().get());
        let ticks = reading.timer.wrapping_sub(unit.paused_at().get());
        let by_timer =
            unit.paused_after().get().wrapping_add(self.cycles_in(scale(ticks, tick_ns)));
        let slack = self.cycles_in(scale(2, tick_ns)).wrapping_add(by_timer >> 10);
        let slack = slack.wrapping_add(crate::chunk::WIDE_WINDOW);
        let has_moved = reading.cycles.wrapping_sub(unit.start().get()).abs_diff(by_timer) > slack;
        if has_moved { by_timer } else { now.wrapping_sub(unit.start().get()) }
    }

    /// Converts nanoseconds to cycles. Only the device knows its measured clock rate.
    #[inline]
    pub(crate) fn cycles_in(self, nanoseconds: u64) -> u64 {
        /// 2^64 divided by 10^9.
        const PER_BILLION: u64 = 18_446_744_074;
        let measured = self.measured_hz().get();
        let hz = if measured != 0 { measured } else { self.nominal_hz().get() };
        scale(nanoseconds, scale(hz, PER_BILLION))
    }

    #[cold]
    fn freeze_for(self, unit: UnitState, duration: u64) {
        // This reads the host's control word. The mark of an older one would undo a later freeze.
        self.flush();
        // A frozen lane opens no more chunks, and the unit's last event is still to come.
        if !self.has_room(self.room_for_a_unit()) {
            self.make_room(self.room_for_a_unit());
        }
        let Some(mark) = self.control().get().freeze_mark(Control::FREEZE_SLOW) else { return };
        if self.frozen().swap::<M>(mark) != mark {
            let key = unit.key().get() & !UnitKey::LANE | u64::from(self.lane()) << 16;
            self.shared(offset_of!(Atomics, slow_key)).swap::<M>(key);
            self.shared(offset_of!(Atomics, slow_cycles)).swap::<M>(duration);
            self.shared(offset_of!(Atomics, slow_timer)).swap::<M>(M::timer());
            self.shared(offset_of!(Atomics, frozen_by_unit)).swap::<M>(mark);
        }
    }

    /// Called before the begin of a span that is marked as a unit. Says whether the span is a unit,
    /// whose end must then call [`Self::end_span_unit`].
    #[inline(never)]
    pub(crate) fn begin_span_unit(self, site: u64) -> bool {
        // A lane that takes everything back never changes chunks, so it must read the control word here.
        M::invalidate();
        if !self.follows_host() {
            self.flush();
        }
        if !self.has_flag(Control::SAMPLE | Control::TIMING)
            || self.units().span().state().get() != 0
        {
            return false;
        }
        self.stop_expecting();
        let (units, unit) = (self.units(), self.units().span());
        units.has_spans().set(1);
        if self.has_flag(Control::SAMPLE) && !self.samples_span() {
            self.start_skipping();
        } else if self.has_flag(Control::TIMING) && self.begin_unit(unit) {
            self.choose_histogram(unit, site::id_of(site), 0);
            // The anchor before the unit may be hours old, or have been taken back.
            if unit.cursor().get() != 0 && self.make_room(ENCODING.small_frame()) {
                self.set_limit();
            }
            unit.start().store(M::cycles().max(1));
        } else {
            unit.state().set(Unit::SAMPLED);
        }
        true
    }

    /// Called before the end of such a span, which `is_recorded` unless it was masked or muted.
    #[inline(never)]
    pub(crate) fn end_span_unit(self, is_recorded: bool) -> Verdict {
        if !self.selects() {
            return Verdict::Ordinary;
        }
        let (units, unit) = (self.units(), self.units().span());
        // The end of a span that crosses the unit's bounds would lose its begin, or the other way round.
        let depth = unit.begun().get().wrapping_sub(unit.ended().get());
        let verdict = self.end_unit(unit, self.depth() == depth.wrapping_add(is_recorded.into()));
        // The entry of a handler that never leaves should not stay hidden for good.
        let outer = units.activation();
        if outer.cursor().get() != 0
            && verdict == Verdict::TakenBack
            && M::cycles().wrapping_sub(outer.start().get()) >= units.keep_cycles().get()
        {
            self.flush();
        }
        verdict
    }
}

impl UnitState {
    #[inline(always)]
    pub(crate) fn close(self) {
        self.cursor().store(0);
        self.state().store(0);
    }
}

/// Multiplies by a factor that has 32 bits of fraction.
#[inline(always)]
fn scale(value: u64, factor: u64) -> u64 {
    (u128::from(value).wrapping_mul(factor.into()) >> 32) as u64
}

/// The standard library's counts bits, which the DPA has no instruction for.
#[inline(always)]
fn is_power_of_two(number: u32) -> bool {
    number & number.wrapping_sub(1) == 0
}
