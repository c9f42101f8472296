//! Attaching to a ring and leasing its lanes.

use core::fmt;
use core::marker::PhantomData;
use core::mem::offset_of;
use core::num::NonZeroU64;
use core::ptr::with_exposed_provenance_mut;

use dpa_wire::control::{Control, HostLine};
use dpa_wire::ring::{
    ATOMICS, Atomics, CLAIMS, CONTROL, Geometry, Header, LINE, MAGIC, STARTUP, Startup, Writer,
    claim,
};
use dpa_wire::site::MAX_TABLE;

use crate::encoding::ENCODING;
use crate::lane::Lane;
use crate::port::{Linked, Machine};
use crate::selection::Sampler;
use crate::state::{Atomic, State, Word};
use crate::{ENABLED, site};

/// The most lanes that one claim tries.
const PROBES: u32 = 32;
const READY: usize = STARTUP + offset_of!(Startup, ready);

/// The memory that all threads record into.
///
/// The host hands its address to the kernel, or it is a [`static_ring!`](crate::static_ring!).
pub struct Ring<M: Machine = Linked> {
    memory: Option<Memory>,
    machine: PhantomData<fn() -> M>,
}

/// The address of a formatted ring.
#[derive(Clone, Copy)]
struct Memory(NonZeroU64);

impl Ring {
    /// Attaches to the ring at `memory`. Each activation may do this anew.
    ///
    /// A null or misaligned address, a ring of another format version, and an image whose site
    /// table is over 1 MiB all give a ring whose claims fail, so the kernel runs untraced.
    ///
    /// ```standalone_crate
    /// # struct Dpa;
    /// # unsafe impl dpa_runtime::Port for Dpa { fn timer() -> u64 { 0 } }
    /// # dpa_runtime::port!(Dpa);
    /// # let address = core::ptr::null_mut();
    /// // SAFETY: the host passes null, or a ring that outlives the kernel.
    /// let ring = unsafe { dpa_runtime::Ring::attach(address) };
    /// let lane = ring.claim(0);
    /// assert_eq!(lane.is_armed(), !address.is_null());
    /// ```
    ///
    /// # Safety
    ///
    /// `memory` is null, or points to a ring that the host has formatted. That memory must stay
    /// valid, and be used for nothing else, while this ring or any lane of it is in use. An image
    /// with a [`defmt_logger!`](crate::defmt_logger!) must use no other ring at the same time.
    #[inline]
    pub unsafe fn attach(memory: *mut u8) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::__attach(memory, 0) }
    }
}

impl<M: Machine> Ring<M> {
    /// [`Ring::attach`] on any machine, with the cycle rate if the platform has measured it.
    ///
    /// # Safety
    ///
    /// As for [`Ring::attach`].
    #[doc(hidden)]
    #[inline]
    pub unsafe fn __attach(memory: *mut u8, cycle_hz: u64) -> Self {
        let address = NonZeroU64::new(memory.expose_provenance() as u64);
        let memory = address.map(Memory).filter(|_| ENABLED).and_then(|memory| {
            if memory.is_attached() { Some(memory) } else { memory.start::<M>(cycle_hz) }
        });
        Self { memory, machine: PhantomData }
    }

    /// Leases a lane for one activation of `thread`: the lane of that number if it is free, else
    /// one of the next few.
    ///
    /// It never waits. If it finds none, the failure is counted and the handle is disarmed. The handle
    /// is also disarmed if the host samples, and this activation is left out.
    #[inline(always)]
    pub fn claim(self, thread: u32) -> Lane<M> {
        match self.memory.filter(|_| ENABLED) {
            Some(memory) => Lane::new(memory.claim(thread)),
            None => {
                // Otherwise the compiler would load this address before it has tested for a ring.
                core::sync::atomic::compiler_fence(core::sync::atomic::Ordering::Release);
                Lane::new(State::disarmed())
            }
        }
    }

    /// A claim that sampling never leaves out.
    #[inline]
    pub(crate) fn claim_for_fault(self, thread: u32) -> Lane<M> {
        Lane::new(self.memory.map_or(State::disarmed(), |memory| memory.claim_slowly(thread)))
    }

    /// Does for a fault all that needs no lane: counts it, and freezes the ring if the host asks.
    pub(crate) fn laneless_fault(self) {
        let Some(memory) = self.memory else { return };
        memory.atomic(ATOMICS + offset_of!(Atomics, laneless_faults)).increment::<M>();
        M::invalidate();
        let frozen = memory.atomic(ATOMICS + offset_of!(Atomics, frozen));
        frozen.freeze_if_asked::<M>(memory.word(CONTROL).load());
    }
}

/// The same, by the ring's address.
///
/// # Safety
///
/// `ring` is 0, or the address of a ring that a thread has attached to.
#[inline]
pub(crate) unsafe fn claim_for_fault<M: Machine>(ring: u64, thread: u32) -> State<M> {
    NonZeroU64::new(ring).map_or(State::disarmed(), |ring| Memory(ring).claim_slowly(thread))
}

impl Memory {
    /// A word of the host's line, or of those that are written once.
    fn word<T: Copy>(self, offset: usize) -> Word<T> {
        // SAFETY: `attach` was promised a ring, and callers give the offsets of its fields. Only
        // the thread that won `started` sets any.
        unsafe { Word::at(self.0.get(), offset) }
    }

    fn atomic(self, offset: usize) -> Atomic {
        // SAFETY: `attach` was promised a ring, and callers give offsets in atomics-only lines.
        unsafe { Atomic::at(self.0.get(), offset) }
    }

    #[inline]
    fn geometry(self) -> Geometry {
        Geometry {
            lanes: self.word(offset_of!(Header, lanes)).get(),
            chunks: self.word(offset_of!(Header, chunks)).get(),
            chunk_size: self.word(offset_of!(Header, chunk_size)).get(),
        }
    }

    /// Whether a thread has checked this ring before. It needs no invalidate, since a stale "no" only
    /// costs time, and a claim finds out about a stale "yes".
    #[inline(always)]
    fn is_attached(self) -> bool {
        // A misaligned address fails this one comparison too, and causes no misaligned load.
        let aligned = self.0.get() & !(LINE as u64 - 1);
        // SAFETY: `attach` was promised a ring, and this word lies within its first 192 bytes.
        let attached = unsafe { Word::<u64>::at(aligned, STARTUP + offset_of!(Startup, attached)) };
        attached.load() == self.0.get()
    }

    /// Checks the header, and has the first thread to come write what only the device knows.
    #[cold]
    #[inline(never)]
    fn start<M: Machine>(self, cycle_hz: u64) -> Option<Self> {
        if self.0.get() & (LINE as u64 - 1) != 0 {
            return None;
        }
        M::invalidate();
        if self.word::<u64>(offset_of!(Header, magic)).load() != MAGIC
            || self.word::<u32>(offset_of!(Header, version)).load() != dpa_wire::ring::VERSION
            || self.geometry().check().is_err()
        {
            return None;
        }
        let started = self.atomic(ATOMICS + offset_of!(Atomics, started));
        if started.load() == 0 {
            // Read before the swap, so that no thread that loses it records an earlier time.
            let timer = M::timer();
            if started.swap::<M>(1) == 0 {
                self.write_startup::<M>(timer, cycle_hz);
            }
        }
        (site::table_length() <= MAX_TABLE).then_some(self)
    }

    #[cold]
    fn write_startup<M: Machine>(self, timer: u64, cycle_hz: u64) {
        let geometry = self.geometry();
        self.word(STARTUP).set(Startup {
            ready: 0,
            table_address: site::table_address() as u64,
            table_length: site::table_length() as u64,
            table_checksum: site::table_checksum(),
            timer,
            cycle_hz,
            attached: if site::table_length() <= MAX_TABLE { self.0.get() } else { 0 },
            writers: geometry.writer(0) as u64,
        });
        let lanes = u64::from(geometry.lanes) << (8 * Startup::LANES);
        let lane_bits = u64::from(geometry.lane_bits()) << (8 * Startup::LANE_BITS);
        self.word::<u64>(READY).publish::<M>(lane_bits | lanes | ENCODING as u64);
        // No host has formatted a static ring.
        let boot_id = self.word::<u64>(offset_of!(Header, boot_id));
        if boot_id.load() == 0 {
            boot_id.publish::<M>((timer ^ M::cycles().rotate_left(32)) | 1);
        }
    }

    /// Gives a stand-in if it finds no lane, or if sampling leaves the activation out. The usual
    /// cases are inlined, since a call would take a sixth of what such an activation may cost.
    #[inline(always)]
    fn claim<M: Machine>(self, thread: u32) -> State<M> {
        let lanes = self.word::<u32>(CONTROL + offset_of!(HostLine, direct_lanes)).load();
        if thread < lanes {
            // RV64 holds a 32-bit argument with its sign extended, so this takes no instruction.
            return self.claim_quickly(thread.cast_signed() as usize, thread);
        }
        if lanes == 0 {
            let sampler = self.sampler(thread);
            if sampler.skips::<M>() {
                // SAFETY: a stand-in has no class and no room, so nothing writes to it as a writer.
                return unsafe {
                    State::new(with_exposed_provenance_mut(sampler.address as usize))
                };
            }
        }
        self.claim_folded(thread, lanes == 0)
    }

    #[inline(always)]
    fn sampler(self, thread: u32) -> Sampler {
        // SAFETY: callers have found that the host has asked for sampling, so the ring has stand-ins.
        unsafe { Sampler::new(self.0.get(), thread) }
    }

    #[inline(never)]
    fn claim_folded<M: Machine>(self, thread: u32, is_sampled: bool) -> State<M> {
        if is_sampled {
            self.sampler(thread).note_sampled::<M>(thread);
        }
        let ready = self.word::<u64>(READY).load();
        let [lanes, lane_bits] = [Startup::LANES, Startup::LANE_BITS]
            .map(|offset| u32::from((ready >> (8 * offset)) as u16));
        if lanes == 0 {
            // The first thread is still writing the start-up line.
            return self.claim_slowly(thread);
        }
        self.claim_quickly(preferred_lane(thread, lanes, lane_bits), thread)
    }

    /// Takes the thread's preferred lane, if that is free or parked and nothing has changed since
    /// the thread had it. It stores nothing in the ring, and has one fence.
    #[inline(always)]
    fn claim_quickly<M: Machine>(self, lane: usize, thread: u32) -> State<M> {
        let word = self.atomic(CLAIMS.wrapping_add(lane << 3));
        let before = word.swap::<M>(claim::HELD);
        if before.cast_signed() <= 0 {
            // The last holder may have run on another execution unit.
            M::invalidate();
            // If the host has formatted the ring again, and the caller saw a stale line, this is 0.
            // The state then lies elsewhere in the ring, where no control word is.
            let writers = self.word::<u64>(STARTUP + offset_of!(Startup, writers)).get();
            let first = self.0.get().wrapping_add(writers) as usize;
            let writer = first.wrapping_add(lane.wrapping_mul(size_of::<Writer>()));
            // SAFETY: the swap has given this thread the lane. Any other state is only read here.
            let state = unsafe { State::<M>::new(with_exposed_provenance_mut(writer)) };
            if state.control().get() == self.word::<Control>(CONTROL).load()
                && state.thread().get() == thread
            {
                return state.make_current();
            }
        }
        core::hint::cold_path();
        if before != claim::HELD {
            word.swap::<M>(before);
        }
        self.claim_slowly(thread)
    }

    #[cold]
    #[inline(never)]
    fn claim_slowly<M: Machine>(self, thread: u32) -> State<M> {
        if self.start::<M>(0).is_none() {
            return State::disarmed();
        }
        let geometry = self.geometry();
        let mut lane = preferred_lane(thread, geometry.lanes, geometry.lane_bits()) as u32;
        for probe in 0..geometry.lanes.min(PROBES) {
            if let Some(state) = self.try_lane(lane, thread, probe == 0) {
                return state.make_current();
            }
            lane = lane.wrapping_add(1);
            if lane == geometry.lanes {
                lane = 0;
            }
        }
        self.atomic(ATOMICS + offset_of!(Atomics, failed_claims)).increment::<M>();
        State::disarmed()
    }

    #[inline(always)]
    fn try_lane<M: Machine>(self, lane: u32, thread: u32, is_preferred: bool) -> Option<State<M>> {
        let (geometry, offset) = (self.geometry(), CLAIMS.wrapping_add((lane as usize) << 3));
        let before = self.atomic(offset).swap::<M>(claim::HELD);
        if before == claim::HELD {
            return None;
        }
        // The last holder may have run on another execution unit.
        M::invalidate();
        let address = |offset: usize| self.0.get().wrapping_add(offset as u64);
        let writer = with_exposed_provenance_mut(address(geometry.writer(lane)) as usize);
        // SAFETY: the swap has given this thread the lane. Of a parked one it reads only `thread`,
        // which was written back before the lane was first parked.
        let state = unsafe { State::<M>::new(writer) };
        if before != claim::FREE && state.thread().get() != thread {
            // The owner's stores may still be in its cache. Asked, it frees the lane at its next exit.
            self.atomic(offset).swap::<M>(if is_preferred { claim::WANTED } else { before });
            return None;
        }
        if state.ring().get() == 0 {
            state.ring().set(address(0));
            state.due().set(Writer::CLOSED);
            state.status().set(address(geometry.status(lane)));
            state.claim().set(address(offset));
            state.slots().set(address(geometry.slots(lane)));
        }
        state.begin(thread, !is_preferred || before == claim::WANTED);
        Some(state)
    }
}

/// Folds a thread's number onto the lanes without dividing.
#[inline(always)]
fn preferred_lane(thread: u32, lanes: u32, lane_bits: u32) -> usize {
    let below_twice = (thread & lane_bits) as usize;
    below_twice.checked_sub(lanes as usize).unwrap_or(below_twice)
}

impl<M: Machine> Clone for Ring<M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M: Machine> Copy for Ring<M> {}

impl<M: Machine> fmt::Debug for Ring<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ring").field("attached", &self.memory.is_some()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::{Geometry, preferred_lane};

    #[test]
    fn every_thread_prefers_a_lane_that_exists() {
        for lanes in [1, 2, 3, 5, 16, 190, 256, 257, 4096] {
            let lane_bits = Geometry { lanes, chunks: 2, chunk_size: 256 }.lane_bits();
            for thread in (0..9000).chain([u32::MAX]) {
                let lane = preferred_lane(thread, lanes, lane_bits) as u32;
                assert!(lane < lanes, "thread {thread} of {lanes} lanes");
                assert!(thread >= lanes || lane == thread);
                assert!(!lanes.is_power_of_two() || lane == thread % lanes);
            }
        }
    }
}
