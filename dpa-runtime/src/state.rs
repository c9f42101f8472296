//! Access to a held lane's words in the ring, without forming a reference into it: the host reads
//! that memory at any time.

use core::marker::PhantomData;
use core::mem::offset_of;
use core::ptr::with_exposed_provenance_mut;

use dpa_wire::control::Control;
use dpa_wire::ring::{ATOMICS, Atomics, CONTROL, ChunkHeader, Header, Position, Status, Writer};

use crate::port::Machine;

/// One aligned, live word of a ring.
#[derive(Clone, Copy)]
pub(crate) struct Word<T>(*mut T);

impl<T: Copy> Word<T> {
    /// # Safety
    ///
    /// `address` is that of a `T` in a ring. To set the word, this thread must own its line.
    #[inline(always)]
    pub(crate) unsafe fn at(address: u64, offset: usize) -> Self {
        Self(with_exposed_provenance_mut((address as usize).wrapping_add(offset)))
    }

    #[inline(always)]
    pub(crate) fn get(self) -> T {
        // SAFETY: promised to `at`.
        unsafe { self.0.read() }
    }

    #[inline(always)]
    pub(crate) fn set(self, value: T) {
        // SAFETY: promised to `at`.
        unsafe { self.0.write(value) }
    }

    /// Reads a word that another party changes.
    #[inline(always)]
    pub(crate) fn load(self) -> T {
        // SAFETY: promised to `at`.
        unsafe { self.0.read_volatile() }
    }

    /// Writes a word that tells the host that earlier writes may be read: after those, and before
    /// any later one. It is never seen torn, being one aligned store.
    #[inline(always)]
    pub(crate) fn publish<M: Machine>(self, value: T) {
        M::write_back();
        // SAFETY: promised to `at`.
        unsafe { self.0.write_volatile(value) };
        M::write_back();
    }
}

impl Word<u64> {
    #[inline(always)]
    pub(crate) fn increment(self) {
        self.set(self.get().wrapping_add(1));
    }
}

/// A word of an atomics-only line.
#[derive(Clone, Copy)]
pub(crate) struct Atomic(Word<u64>);

impl Atomic {
    /// # Safety
    ///
    /// The word lies in an atomics-only line of a ring.
    #[inline(always)]
    pub(crate) unsafe fn at(address: u64, offset: usize) -> Self {
        // SAFETY: the caller's promise, and this type never calls `set`.
        Self(unsafe { Word::at(address, offset) })
    }

    #[inline(always)]
    pub(crate) fn load(self) -> u64 {
        self.0.load()
    }

    #[inline(always)]
    pub(crate) fn swap<M: Machine>(self, value: u64) -> u64 {
        // SAFETY: promised to `at`.
        unsafe { M::swap(self.0.0, value) }
    }

    #[inline(always)]
    pub(crate) fn increment<M: Machine>(self) {
        // SAFETY: promised to `at`.
        unsafe { M::increment(self.0.0) }
    }

    /// What a fault does to the ring's `frozen` word.
    #[inline]
    pub(crate) fn freeze_if_asked<M: Machine>(self, control: Control) {
        if let Some(mark) = control.freeze_mark() {
            self.swap::<M>(mark);
        }
    }
}

/// The state of a lane that this thread holds.
pub(crate) struct State<M> {
    writer: *mut Writer,
    machine: PhantomData<M>,
}

impl<M> Clone for State<M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M> Copy for State<M> {}

macro_rules! writer_words {
    ($($name:ident: $ty:ty,)*) => {$(
        #[inline(always)]
        pub(crate) fn $name(self) -> Word<$ty> {
            // SAFETY: `new` was promised a live `Writer`.
            Word(unsafe { &raw mut (*self.writer).$name })
        }
    )*};
}

macro_rules! linked_words {
    ($($name:ident: $ty:ty = $base:ident + $offset:expr;)*) => {$(
        #[inline(always)]
        pub(crate) fn $name(self) -> Word<$ty> {
            // SAFETY: a claim stores these addresses before anything else uses the state, and the
            // lane's holder owns the lines that are set through them.
            unsafe { Word::at(self.$base().get(), $offset) }
        }
    )*};
}

impl<M> State<M> {
    /// # Safety
    ///
    /// `writer` is that of a lane that this thread holds for as long as the state is used. It may
    /// also be the disarmed stand-in, as long as only its own words are used, and only read.
    #[inline(always)]
    pub(crate) unsafe fn new(writer: *mut Writer) -> Self {
        Self { writer, machine: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn as_ptr(self) -> *mut Writer {
        self.writer
    }

    writer_words! {
        cursor: u64,
        limit: u64,
        cycles: u64,
        events: u64,
        mask: u32,
        depth: u32,
        chunk: u64,
        end: u64,
        anchored: u64,
        ring: u64,
        slots: u64,
        sequence: u64,
        timer: u64,
        status: u64,
        claim: u64,
        thread: u32,
        kernel: u16,
        flags: u8,
        due: u8,
        misses: u32,
        calls: u16,
        skipped_calls: u16,
    }

    linked_words! {
        chunks: u32 = ring + offset_of!(Header, chunks);
        chunk_size: u32 = ring + offset_of!(Header, chunk_size);
        control: Control = ring + CONTROL;
        position: Position = status + offset_of!(Status, position);
        published_events: u64 = status + offset_of!(Status, events);
        dropped: u64 = status + offset_of!(Status, dropped);
        faults: u64 = status + offset_of!(Status, faults);
        chunk_header: ChunkHeader = chunk + 0;
        chunk_used: u32 = chunk + offset_of!(ChunkHeader, used);
    }

    #[inline(always)]
    pub(crate) fn frozen(self) -> Atomic {
        // SAFETY: a claim stores the ring's address.
        unsafe { Atomic::at(self.ring().get(), ATOMICS + offset_of!(Atomics, frozen)) }
    }

    #[inline(always)]
    pub(crate) fn claim_word(self) -> Atomic {
        // SAFETY: a claim stores the word's address.
        unsafe { Atomic::at(self.claim().get(), 0) }
    }
}
