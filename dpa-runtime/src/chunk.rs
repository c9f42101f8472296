//! Anchors, chunks and the control word.
//!
//! Three rules make the published part of a chunk readable by itself. An anchor precedes the first
//! event after any moment at which the thread may have moved. A seal ends all that is published, so
//! the host can find a stray store. And a chunk's events are consecutive, so a lane that has dropped
//! one never writes to that chunk again.
//!
//! `include/dpa_trace/shared/chunk.h` is this file in C, and a test holds the two to the same frames.

use core::sync::atomic::{Ordering, compiler_fence};

use dpa_wire::control::Control;
use dpa_wire::frame::{self, CONTEXT};
use dpa_wire::ring::{CHUNK_HEADER, ChunkHeader, Position, Writer};

use crate::encoding::{ENCODING, Frames};
use crate::port::Machine;
use crate::state::State;

/// A timer read that takes longer than this was probably interrupted.
pub(crate) const WIDE_WINDOW: u64 = 1 << 11;

/// The timer, read at some point in the `window` cycles from `cycles`.
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub cycles: u64,
    pub timer: u64,
    pub window: u64,
}

impl Reading {
    /// Reads the timer, just after the cycle counter gave `cycles`.
    #[inline(always)]
    pub(crate) fn since<M: Machine>(cycles: u64) -> Self {
        Self { cycles, timer: M::timer(), window: M::cycles().wrapping_sub(cycles) }
    }

    /// Tries up to three times for a quick reading. The window is then as an anchor holds it.
    #[inline(always)]
    pub(crate) fn take<M: Machine>() -> Self {
        let (mut reading, mut tries) = (Self::since::<M>(M::cycles()), 1_u8);
        while reading.window >= WIDE_WINDOW {
            core::hint::cold_path();
            if tries == 3 {
                return Self { window: frame::window(reading.window), ..reading };
            }
            (reading, tries) = (Self::since::<M>(M::cycles()), tries.wrapping_add(1));
        }
        reading
    }
}

impl<M: Machine> State<M> {
    /// Makes the frames up to `cursor` part of the lane, and returns `cursor`.
    #[inline(always)]
    pub(crate) fn move_cursor(self, cursor: u64) -> u64 {
        // The host reads a dead thread's chunk up to the cursor.
        compiler_fence(Ordering::Release);
        self.cursor().store(cursor);
        cursor
    }

    /// The open spans. It is negative after the end of a span that outlived its activation.
    #[inline(always)]
    pub(crate) fn depth(self) -> u32 {
        self.begun().get().wrapping_sub(self.ended().get())
    }

    #[inline(always)]
    pub(crate) fn events(self) -> u64 {
        ENCODING.events(self.cursor().get(), self.tally().get(), self.count().get())
    }

    #[inline(always)]
    pub(crate) fn has_flag(self, flags: u8) -> bool {
        self.control().get().flags() & flags != 0
    }

    /// Whether the control word is still the one that the lane follows. Invalidate first.
    #[inline(always)]
    pub(crate) fn follows_host(self) -> bool {
        self.hosts_control().load() == self.control().get()
    }

    /// Where frames must end, to leave room for a last anchor and a seal.
    #[inline(always)]
    pub(crate) fn end(self) -> u64 {
        let end = self.chunk().get().wrapping_add(self.chunk_size().get().into());
        end.wrapping_sub(ENCODING.reserved() as u64)
    }

    /// The most bytes of fields that fit a chunk.
    #[inline]
    pub(crate) fn capacity(self) -> usize {
        (self.chunk_size().get() as usize).wrapping_sub(ENCODING.overhead())
    }

    #[inline(always)]
    pub(crate) fn position_at(self, cursor: u64) -> Position {
        Position(cursor.wrapping_add(self.origin().get()))
    }

    #[inline(always)]
    pub(crate) fn current_position(self) -> Position {
        self.position_at(self.cursor().get())
    }

    #[inline(always)]
    fn sequence(self) -> u64 {
        self.position_at(self.chunk().get()).sequence()
    }

    /// Whether frames have been written since the last seal. There is then room for an anchor and a
    /// seal.
    #[inline(always)]
    pub(crate) fn needs_seal(self) -> bool {
        self.due().get() & Writer::CLOSED == 0
            && self.current_position() != self.position().get()
            && self.cursor().get() <= self.end()
    }

    #[inline(always)]
    pub(crate) fn publish(self, position: Position) {
        let word = self.position();
        self.published_events().set(self.events());
        word.publish::<M>(position);
    }

    /// Leaves work for the next recorded event, so that a masked lane writes no frame.
    #[inline(always)]
    pub(crate) fn set_pending(self, work: u8) {
        self.due().set(self.due().get() & !Writer::UNTOUCHED | work);
        self.limit().set(0);
        self.open_limit().set(0);
    }

    #[inline(always)]
    pub(crate) fn clear_pending(self, work: u8) {
        self.due().set(self.due().get() & !work);
    }

    /// Whether [`Self::make_room`] would find this many bytes in the current chunk.
    #[inline(always)]
    pub(crate) fn has_room(self, length: usize) -> bool {
        let due = self.due().get();
        let context = if due & Writer::CONTEXT_DUE != 0 { ENCODING.context() } else { 0 };
        let needed = length.wrapping_add(ENCODING.anchor()).wrapping_add(context);
        due & (Writer::STOPPED | Writer::CLOSED) == 0
            && self.cursor().get().wrapping_add(needed as u64) <= self.end()
    }

    /// Writes an anchor and whatever else is due, and leaves `length` bytes free, unless the lane
    /// has stopped.
    #[inline(never)]
    pub(crate) fn make_room(self, mut length: usize) -> bool {
        let due = self.due().get();
        if due & (Writer::STOPPED | Writer::CLOSED | Writer::CONTEXT_DUE) != 0 {
            core::hint::cold_path();
            if due & Writer::STOPPED != 0 {
                return false;
            }
            let is_closed = due & Writer::CLOSED != 0;
            length = length.wrapping_add(if is_closed {
                self.chunk_size().get() as usize
            } else {
                ENCODING.context()
            });
        }
        if self.cursor().get().wrapping_add(length.wrapping_add(ENCODING.anchor()) as u64)
            <= self.end()
        {
            // SAFETY: the room was just checked.
            return unsafe { self.write_due() };
        }
        // The new chunk's header is both an anchor and the context.
        M::invalidate();
        let is_usual = self.chunk().get() != 0
            && self.follows_host()
            && !self.has_flag(Control::STOP | Control::FREEZE | Control::TIMING)
            && self.sequence() == self.chunk_sequence().get();
        if is_usual { self.change_chunk(false) } else { self.change_chunk_slowly() }
    }

    /// Writes an anchor, and a context frame if one is due. It always returns true, so that its caller
    /// can end with a tail call.
    ///
    /// # Safety
    ///
    /// The chunk has room for an anchor, and for a context frame if one is due.
    #[inline(never)]
    unsafe fn write_due(self) -> bool {
        let now = Reading::take::<M>();
        // SAFETY: the caller's promise.
        let mut frames = unsafe { Frames::open(self) };
        frames.add_anchor(now);
        if self.due().get() & Writer::CONTEXT_DUE != 0 {
            let (thread, kernel, control) =
                (self.thread().get(), self.kernel().get(), self.control().get());
            frames.add_values(
                CONTEXT,
                &[thread, kernel, self.depth(), control.mask(), control.flags().into()],
            );
        }
        frames.commit();
        self.anchored().set(now.cycles);
        self.due().set(0);
        true
    }

    #[inline(never)]
    fn change_chunk_slowly(self) -> bool {
        let chunk = self.chunk().get();
        if chunk != 0 {
            // If a stray store has hit the lane's copy of the sequence, the header mends it.
            let header = self.chunk_header().get();
            if header.check == header.checksum() {
                self.origin().set(Position::new(header.sequence, 0).0.wrapping_sub(chunk));
            }
        }
        if self.selects() {
            self.keep_units();
        }
        self.pick_up_control();
        self.change_chunk(chunk != 0 && self.must_stop())
    }

    /// Closes the current chunk, and opens the next unless the lane `stops`. Returns whether
    /// a chunk was opened.
    #[inline(never)]
    fn change_chunk(self, stops: bool) -> bool {
        let (now, events) = (Reading::take::<M>(), self.events());
        let (chunk, mut slot, mut next) = (self.chunk().get(), self.slots().get(), 0);
        if chunk != 0 {
            let (size, chunks) =
                (u64::from(self.chunk_size().get()), u64::from(self.chunks().get()));
            if chunk.wrapping_add(size) != slot.wrapping_add(chunks.wrapping_mul(size)) {
                slot = chunk.wrapping_add(size);
            }
            next = self.sequence().wrapping_add(1);
            if self.needs_seal() {
                // SAFETY: `needs_seal` has found the room.
                let mut frames = unsafe { Frames::open(self) };
                frames.add_anchor(now);
                frames.add_seal();
                frames.commit();
            }
            let length = self.cursor().get().wrapping_sub(chunk).wrapping_sub(CHUNK_HEADER as u64);
            self.chunk_length().set(length as u16);
            if stops {
                core::hint::cold_path();
                self.set_pending(Writer::CLOSED | Writer::STOPPED);
                self.publish(self.current_position());
                return false;
            }
            // From here on a reader must discard the chunk that is about to be overwritten.
            self.published_events().set(events);
            self.position().publish::<M>(Position::new(next, 0));
        }
        self.open_chunk(slot, next, events, now);
        true
    }

    /// Whether the lane may not leave its chunk for the next.
    #[inline(never)]
    pub(crate) fn must_stop(self) -> bool {
        let crashing = self.due().get() & Writer::CRASHING != 0;
        // A lane that stops keeps its last slot for a panic or trap.
        let wanted = self.sequence().wrapping_add(if crashing { 1 } else { 2 });
        let freeze_mark = self.control().get().any_freeze_mark().filter(|_| !crashing);
        (self.has_flag(Control::STOP) && wanted >= self.chunks().get().into())
            || freeze_mark.is_some_and(|mark| mark == self.frozen().load())
    }

    #[inline(always)]
    fn open_chunk(self, slot: u64, sequence: u64, events: u64, now: Reading) {
        let control = self.control().get();
        let mut header = ChunkHeader {
            sequence,
            events,
            cycles: now.cycles,
            timer: now.timer,
            window: now.window as u16,
            length: 0,
            check: 0,
            thread: self.thread().get(),
            kernel: self.kernel().get(),
            mask: control.mask(),
            flags_and_depth: u32::from(control.flags()) | self.depth() << 8,
        };
        header.check = header.checksum();
        // First, so that the host sees the cursor outside the chunk until all is in place.
        self.chunk().store(slot);
        self.chunk_header().set(header);
        self.origin().store(Position::new(sequence, 0).0.wrapping_sub(slot));
        self.anchored().set(now.cycles);
        self.due().set(0);
        let cursor = slot.wrapping_add(CHUNK_HEADER as u64);
        self.start_chunk(&header, cursor);
        self.move_cursor(cursor);
    }

    /// Takes over the control word, and says whether it had changed. Invalidate first.
    #[inline(always)]
    pub(crate) fn pick_up_control(self) -> bool {
        let control = self.hosts_control().load();
        let has_changed = control != self.control().get();
        if has_changed {
            self.take_control(control);
        }
        has_changed
    }

    #[cold]
    #[inline(never)]
    fn take_control(self, control: Control) {
        let old = self.control().get();
        self.control().set(control);
        // This is set under any settings, so that a stray store into the control word leads to no
        // store outside the ring.
        if cfg!(feature = "fast") {
            self.cycles().set(self.find_units().address());
        }
        if old.selects() || control.selects() {
            self.take_selection(old);
        }
        let recorded = Writer::RECORDED | if control.selects() { Writer::SELECTED } else { 0 };
        let class = |bit| if control.mask() >> bit & 1 == 0 { Writer::MASKED } else { recorded };
        self.classes().set(core::array::from_fn(class));
        self.set_pending(Writer::CONTEXT_DUE);
    }
}
