//! The Rust writer and the reader, in the random runs on weakly ordered memory.

use dpa_runtime::{Exit, Lane, Ring, event, kernel_enter, kernel_exit, unit, wait_begin};
use dpa_wire::ring::Geometry;

use crate::random_run::{Sabotage, TestLane, check_runs, run};
use crate::random_units;
use crate::rig::new_ring;
use crate::weak::{Weak, World, world};

const SEEDS: std::ops::Range<u64> = 0..300;

impl TestLane for Lane<Weak> {
    unsafe fn claim(ring: *mut u8, thread: u32) -> Option<Self> {
        // SAFETY: the caller promises a formatted ring, and a world never frees its ring.
        let lane = unsafe { Ring::<Weak>::__attach(ring, 0) }.claim(thread);
        lane.is_armed().then_some(lane)
    }

    fn data(&mut self, value: u64, filler: &[u8]) {
        event!(&*self, "data", value: u64, filler: &[u8]);
    }

    fn wait(&mut self, value: u64) {
        wait_begin!(&*self, 0, 0, 0, value: u64);
    }

    fn exit(self, value: u64) {
        kernel_exit!(&self, Exit::Reschedule, value: u64);
    }

    fn finish(self, value: u64) {
        kernel_exit!(&self, Exit::Finish, value: u64);
    }

    fn enter(&mut self, value: u64) {
        kernel_enter!(&*self, "kernel", 0, 0, value: u64);
    }

    fn unit(&mut self, value: u64, nanoseconds: u64) {
        let _unit = unit!(&*self, "unit", value: u64);
        event!(&*self, "data", value: u64, filler: &[u8] = &[]);
        crate::clocks::pass(nanoseconds);
    }
}

#[test]
fn every_event_is_right_and_every_loss_is_counted() {
    check_runs::<Lane<Weak>>(SEEDS);
}

#[test]
fn no_reader_shows_an_event_that_was_taken_back() {
    random_units::check_runs::<Lane<Weak>>(0..100);
}

#[test]
fn a_claim_sees_that_the_ring_was_formatted_again() {
    let geometry = Geometry { lanes: 1, chunks: 2, chunk_size: 256 };
    let ring = World::install(0, geometry.into(), 1, None);
    for boot in 0..2 {
        world(|world| new_ring(geometry.into()).write(world)).unwrap();
        // SAFETY: just formatted, and never freed.
        unsafe { <Lane<Weak>>::claim(ring, 0) }.unwrap().exit(boot);
    }
}

/// Whether some seed shows a wrong event, and not merely a late one.
fn corrupts(sabotage: Sabotage) -> bool {
    let is_wrong = |wrong: String| wrong.contains("never recorded") || wrong.contains("no frames");
    SEEDS.into_iter().any(|seed| {
        run::<Lane<Weak>>(seed, sabotage).is_err_and(is_wrong)
            || random_units::run::<Lane<Weak>>(seed, sabotage).is_err_and(is_wrong)
    })
}

#[test]
fn it_fails_without_any_one_write_back() {
    random_units::run::<Lane<Weak>>(0, Sabotage::default()).unwrap();
    let sites = world(|world| world.reached.clone());
    let sources = std::fs::read_dir(xtask::root().join("dpa-runtime/src")).unwrap();
    let sources = sources.filter_map(|entry| std::fs::read_to_string(entry.unwrap().path()).ok());
    let calls: usize = sources.map(|source| source.matches("M::write_back()").count()).sum();
    assert_eq!(sites.len(), calls, "the run must reach every write-back in the runtime");
    for site in sites {
        assert!(
            corrupts(Sabotage { fence: Some(site), ..Sabotage::default() }),
            "{site} is not missed"
        );
    }
}

#[test]
fn it_fails_without_the_second_look() {
    assert!(corrupts(Sabotage { second_look: true, ..Sabotage::default() }));
}
