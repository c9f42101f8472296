//! What a scenario runs on: a ring in weakly ordered memory, two execution units, and the reader.

use std::sync::{Mutex, MutexGuard, PoisonError};

use dpa_trace::device::{Boot, Device, Selection, Settings};
use dpa_wire::ring::{Geometry, VERSION};
use dpa_wire::selection::Area;

use super::lane::CLane;
use crate::random_run::TestLane;
use crate::rig::{Decoded, Recorder, decode, new_ring, number};
use crate::weak::{CallSite, Replay, World, world};

/// What went wrong, in words.
pub type Violation = String;

// SAFETY: these match the definitions in `device/`.
unsafe extern "C" {
    fn explicit_add_statics();
    fn automatic_add_statics();
}

/// Tests run in parallel, but the C code has only one copy of its static variables.
static STATICS: Mutex<()> = Mutex::new(());

/// No scenario fills this ring, so the reader must find every event that was published.
const AREA: Area =
    Area { geometry: Geometry { lanes: 2, chunks: 8, chunk_size: 256 }, histograms: 1 };

pub struct Stage {
    pub ring: *mut u8,
    seed: u64,
    _statics: MutexGuard<'static, ()>,
}

/// Lets the code that follows run on this execution unit, 0 or 1. Each unit has its own cache.
pub fn on_unit(unit: usize) {
    world(|world| world.switch_to(unit));
}

impl Stage {
    /// Starts on unit 0, with a formatted ring that neither unit has fetched.
    pub fn new(seed: u64, skipped: Option<CallSite>) -> Self {
        let statics = STATICS.lock().unwrap_or_else(PoisonError::into_inner);
        let ring = World::install(seed, AREA.into(), 2, skipped);
        // SAFETY: the variables start as zeros in C too, and the lock keeps other tests from them.
        unsafe {
            explicit_add_statics();
            automatic_add_statics();
        }
        world(|world| new_ring(AREA.into()).write(world)).unwrap();
        Self { ring, seed, _statics: statics }
    }

    /// Formats the ring anew, as an agent does that is opened again.
    pub fn format_again(&self) {
        world(|world| new_ring(AREA.into()).write(world)).unwrap();
    }

    /// Changes the settings, as the host does.
    pub fn set(&self, change: impl FnOnce(&mut Settings)) {
        let mut settings = world(Settings::read).unwrap();
        change(&mut settings);
        world(|world| settings.write(world)).unwrap();
    }

    /// Changes the selection, as the host does.
    pub fn select(&self, selection: &Selection) {
        world(|world| selection.write(world, VERSION, AREA.into())).unwrap();
    }

    /// Makes the ring like one in the image's own data, which no host has given a boot id.
    pub fn clear_boot_id(&self) {
        let offset = std::mem::offset_of!(dpa_wire::ring::Header, boot_id);
        world(|world| world.write(offset, &[0; 8])).unwrap();
    }

    /// Claims a lane, of which one must be free.
    pub fn claim(&self, thread: u32) -> Result<CLane, Violation> {
        // SAFETY: `new` has formatted the ring.
        unsafe { CLane::claim(self.ring, thread) }
            .ok_or_else(|| "a claim failed although a lane was free".to_owned())
    }

    /// Stops the device, so that its caches are lost, and decodes what the reader gets.
    pub fn read(&self) -> Result<Decoded, Violation> {
        let history = world(|world| std::mem::take(&mut world.history));
        let mut replay = Replay::new(self.seed, AREA.into(), history);
        let mut recorder = Recorder::new();
        while replay.advance() {
            recorder.session.poll(&mut replay).map_err(|error| error.to_string())?;
        }
        let boot = Boot::read(&mut replay).map_err(|error| error.to_string())?;
        if boot.ok_or("the ring has no boot id")?.site_table.is_none() {
            return Err("the ring's header is incomplete, so a live reader never starts".to_owned());
        }
        let decoded = decode(&recorder.finish(&mut replay)).map_err(|error| error.to_string())?;
        if decoded.damage.is_empty() {
            Ok(decoded)
        } else {
            Err("the capture holds bytes that are no frames".to_owned())
        }
    }

    /// Checks that the reader gets events with exactly these values, which are given in order.
    pub fn expect_values(&self, expected: &[u64]) -> Result<(), Violation> {
        let decoded = self.read()?;
        let values = decoded.events().filter_map(|event| event["fields"].get("value"));
        let mut values: Vec<_> = values.map(number).collect();
        values.sort_unstable();
        expect("the events' values", &values[..], expected)
    }
}

pub fn expect<T>(what: &str, actual: T, expected: T) -> Result<(), Violation>
where
    T: PartialEq + std::fmt::Debug,
{
    if actual == expected {
        Ok(())
    } else {
        Err(format!("{what} should be {expected:?}, not {actual:?}"))
    }
}
