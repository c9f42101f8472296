//! Memory that behaves as the DPA's may.
//!
//! The writer never waits for the reader, so the two run one after the other. First the threads run
//! on private caches, and each line that reaches memory is noted in a history. Then the reader sees
//! that history unfold between any two words that it copies.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt;
use std::panic::Location;
use std::ptr::NonNull;

use dpa_runtime::__private::Machine;
use dpa_runtime::CurrentLane;
use dpa_trace::Result;
use dpa_trace::device::{Device, Layout};
use dpa_wire::ring::{CLAIMS, Writer, claim};
use fastrand::Rng;

use crate::clocks;
use crate::rig::Line;

/// The place of a fence, which is a write-back or an invalidate, in a writer's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CallSite {
    pub file: &'static str,
    pub line: u32,
}

impl fmt::Display for CallSite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[derive(Clone)]
struct Cache {
    lines: Vec<Line>,
    /// Each line as it was last fetched or written back. One that differs is dirty.
    clean: Vec<Line>,
}

pub struct World {
    rng: Rng,
    layout: Layout,
    /// The ring's lines, and then those of any static variables.
    memory: Vec<Line>,
    /// Each store to the ring.
    pub history: Vec<(usize, Line)>,
    /// The running thread's cache: each line's address, which is the one that the writer knows.
    window: Vec<*mut Line>,
    caches: Vec<Cache>,
    running: usize,
    /// The lane of the last claim that succeeded.
    pub claimed: usize,
    /// How often the writer has asked for a write-back.
    pub write_backs: u64,
    /// The fences that the writer has come to.
    pub reached: BTreeSet<CallSite>,
    /// The fence that is taken out.
    skipped: Option<CallSite>,
}

thread_local! {
    static WORLD: RefCell<Option<World>> = const { RefCell::new(None) };
}

pub fn world<T>(with: impl FnOnce(&mut World) -> T) -> T {
    WORLD.with_borrow_mut(|world| with(world.as_mut().unwrap()))
}

const STALE: Line = Line([0x5a; 64]);

impl World {
    /// Returns the ring's address.
    pub fn install(
        seed: u64,
        layout: Layout,
        threads: usize,
        skipped: Option<CallSite>,
    ) -> *mut u8 {
        let memory = vec![STALE; layout.size() / 64];
        let caches = vec![Cache { lines: memory.clone(), clean: memory.clone() }; threads];
        let ring = memory.clone().leak().as_mut_ptr();
        let window = (0..memory.len()).map(|index| ring.wrapping_add(index)).collect();
        let (rng, history, reached) = (Rng::with_seed(seed), Vec::new(), BTreeSet::new());
        WORLD.set(Some(Self {
            rng,
            layout,
            memory,
            history,
            window,
            caches,
            running: 0,
            claimed: 0,
            write_backs: 0,
            reached,
            skipped,
        }));
        ring.cast()
    }

    /// Makes a static variable part of the modelled memory, and zeroes it as a loader would.
    ///
    /// # Safety
    ///
    /// The variable must be valid when zeroed. While this world is in use, only its writer may use
    /// the variable.
    pub unsafe fn add_static(&mut self, start: *mut Line, size: usize) {
        assert!(start.is_aligned() && size.is_multiple_of(64), "a static must fill whole lines");
        let zero = Line([0; 64]);
        for index in 0..size / 64 {
            self.window.push(start.wrapping_add(index));
            *self.cached(self.memory.len()) = zero;
            self.memory.push(zero);
            for cache in &mut self.caches {
                cache.lines.push(zero);
                cache.clean.push(zero);
            }
        }
    }

    /// A line as the running thread sees it.
    fn cached(&mut self, index: usize) -> &mut Line {
        // SAFETY: the line is leaked or static, and the writer is not running while it is borrowed.
        unsafe { &mut *self.window[index] }
    }

    /// A lane's working state, as the running thread sees it.
    pub fn writer(&mut self, lane: usize) -> Writer {
        let first = self.layout.geometry().writer(lane as u32) / 64;
        bytemuck::pod_read_unaligned(&[self.cached(first).0, self.cached(first + 1).0].concat())
    }

    pub fn switch_to(&mut self, thread: usize) {
        if thread != self.running {
            for index in 0..self.memory.len() {
                let line = self.caches[thread].lines[index];
                self.caches[self.running].lines[index] =
                    std::mem::replace(self.cached(index), line);
            }
            self.running = thread;
        }
    }

    /// Notes that the writer has come to a fence, and says whether that fence is left in.
    pub fn reach(&mut self, site: CallSite) -> bool {
        self.reached.insert(site);
        self.skipped != Some(site)
    }

    fn store(&mut self, index: usize, line: Line) {
        self.memory[index] = line;
        if index < self.layout.size() / 64 {
            self.history.push((index, line));
        }
    }

    fn is_dirty(&mut self, index: usize) -> bool {
        let clean = self.caches[self.running].clean[index];
        *self.cached(index) != clean
    }

    pub fn write_back(&mut self) {
        self.write_backs += 1;
        self.store_dirty_lines(1.0);
    }

    /// Writes back whole dirty lines, in any order, each with this chance.
    fn store_dirty_lines(&mut self, chance: f32) {
        let mut dirty: Vec<_> =
            (0..self.memory.len()).filter(|&index| self.is_dirty(index)).collect();
        self.rng.shuffle(&mut dirty);
        for index in dirty {
            if self.rng.f32() < chance {
                let line = *self.cached(index);
                self.caches[self.running].clean[index] = line;
                self.store(index, line);
            }
        }
    }

    /// A cache may evict a line at any moment.
    pub fn evict(&mut self) {
        if self.rng.u8(..4) == 0 {
            self.store_dirty_lines(0.4);
        }
    }

    /// Fetches each line that is not dirty.
    pub fn invalidate(&mut self) {
        for index in 0..self.memory.len() {
            if !self.is_dirty(index) {
                let line = self.memory[index];
                self.caches[self.running].clean[index] = line;
                *self.cached(index) = line;
            }
        }
    }

    /// An atomic works on memory itself, so even the thread's own cache stays stale.
    pub fn atomic(&mut self, word: *mut u64, change: impl FnOnce(u64) -> u64) -> u64 {
        let index = self.window.iter().position(|line| line.addr() / 64 == word.addr() / 64);
        let index = index.expect("an atomic's word must be in the ring or in an added static");
        let offset = index * 64 + word.addr() % 64;
        let mut line = self.memory[index];
        let word = &mut line.0[offset % 64..][..8];
        let old = bytemuck::pod_read_unaligned(word);
        let new = change(old);
        word.copy_from_slice(&new.to_le_bytes());
        self.store(index, line);
        let is_claim_word = (CLAIMS..self.layout.geometry().status(0)).contains(&offset);
        if is_claim_word && old != claim::HELD && new == claim::HELD {
            self.claimed = (offset - CLAIMS) / 8;
        }
        old
    }
}

/// The host's settings, which it writes a word at a time in any order. The reader runs afterwards.
impl Device for World {
    fn size(&self) -> usize {
        self.layout.size()
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        for (byte, offset) in bytes.iter_mut().zip(offset..) {
            *byte = self.memory[offset / 64].0[offset % 64];
        }
        Ok(())
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        let mut words: Vec<_> = bytes.chunks(8).zip((offset..).step_by(8)).collect();
        self.rng.shuffle(&mut words);
        for (word, offset) in words {
            let mut line = self.memory[offset / 64];
            line.0[offset % 64..][..8].copy_from_slice(word);
            self.store(offset / 64, line);
        }
        Ok(())
    }
}

pub struct Weak;

// SAFETY: no method records, and a panic only fails the test.
unsafe impl Machine for Weak {
    fn cycles() -> u64 {
        world(World::evict);
        clocks::cycles()
    }

    fn timer() -> u64 {
        world(World::evict);
        clocks::timer()
    }

    #[track_caller]
    fn write_back() {
        let caller = Location::caller();
        world(|world| {
            if world.reach(CallSite { file: caller.file(), line: caller.line() }) {
                world.write_back();
            }
        });
    }

    fn invalidate() {
        world(World::invalidate);
    }

    fn current_lane() -> Option<NonNull<CurrentLane>> {
        None
    }

    unsafe fn swap(word: *mut u64, value: u64) -> u64 {
        world(|world| world.atomic(word, |_| value))
    }

    unsafe fn add(word: *mut u64, amount: u64) -> u64 {
        world(|world| world.atomic(word, |old| old.wrapping_add(amount)))
    }
}

/// The reader's side: memory as its history unfolds.
pub struct Replay {
    rng: Rng,
    layout: Layout,
    memory: Vec<Line>,
    history: std::vec::IntoIter<(usize, Line)>,
    /// The chance that memory changes before a word is copied.
    read_cost: f32,
    /// Answers the reader's second look at the positions with what its first one saw.
    pub without_second_look: bool,
    first_look: Vec<u8>,
    copied_chunks: bool,
}

impl Replay {
    pub fn new(seed: u64, layout: Layout, history: Vec<(usize, Line)>) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self {
            read_cost: rng.choice([0.002, 0.02, 0.1, 0.4]).unwrap(),
            rng,
            layout,
            memory: vec![STALE; layout.size() / 64],
            history: history.into_iter(),
            without_second_look: false,
            first_look: Vec::new(),
            copied_chunks: false,
        }
    }

    /// Says whether there is more to come.
    pub fn advance(&mut self) -> bool {
        for (index, line) in self.history.by_ref().take(self.rng.usize(1..4)) {
            self.memory[index] = line;
        }
        self.history.len() > 0
    }
}

impl Device for Replay {
    fn size(&self) -> usize {
        self.layout.size()
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let geometry = self.layout.geometry();
        let positions = offset == geometry.status(0);
        let second_look = std::mem::replace(
            &mut self.copied_chunks,
            (geometry.slots(0)..geometry.size()).contains(&offset),
        ) && positions;
        if second_look && self.without_second_look {
            bytes.copy_from_slice(&self.first_look);
            return Ok(());
        }
        let mut words: Vec<_> = bytes.chunks_mut(8).zip((offset..).step_by(8)).collect();
        self.rng.shuffle(&mut words);
        for (word, offset) in words {
            if self.rng.f32() < self.read_cost {
                self.advance();
            }
            word.copy_from_slice(&self.memory[offset / 64].0[offset % 64..][..word.len()]);
        }
        if positions {
            self.first_look = bytes.to_vec();
        }
        Ok(())
    }

    fn write(&mut self, _: usize, _: &[u8]) -> Result<()> {
        unreachable!("draining never writes")
    }
}
