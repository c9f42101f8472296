//! Reads one boot's ring, by separate reads in a fixed order: positions, chunks, positions, boot id.

use dpa_wire::control::Control;
use dpa_wire::ring::{ATOMICS, Atomics, CLAIMS, CONTROL, Geometry, Status, Writer as LaneWriter};

use super::lane::{Plan, Progress};
use crate::Result;
use crate::capture::{Counts, LaneCounts, Writer};
use crate::device::{Boot, Device, read_all, read_one};

/// About the most bytes copied between two looks at the positions. The longer a copy takes, the
/// more of it a fast writer overtakes.
const BATCH: usize = 1 << 20;

/// The outcome of a pass over all lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pass {
    Idle,
    /// There was something to copy, so there may be more.
    Busy,
    /// The ring now belongs to another boot.
    Restarted,
}

pub(super) struct RingReader {
    boot: Boot,
    geometry: Geometry,
    /// This boot's number in the capture.
    source: u16,
    lanes: Vec<Progress>,
    copy: Vec<u8>,
}

impl RingReader {
    pub(super) fn new(boot: Boot, source: u16) -> Self {
        let geometry = boot.layout.geometry();
        let lanes = vec![Progress::new(geometry); geometry.lanes as usize];
        Self { boot, geometry, source, lanes, copy: Vec::new() }
    }

    /// Copies what is new in each lane. `ended` says that no thread runs any more.
    pub(super) fn pass(
        &mut self,
        device: &mut dyn Device,
        out: &mut Writer,
        ended: bool,
    ) -> Result<Pass> {
        let mut outcome = Pass::Idle;
        let mut lanes = 0..self.geometry.lanes;
        while !lanes.is_empty() {
            let before = self.statuses(device)?;
            let mut plans = Vec::new();
            self.copy.clear();
            while self.copy.len() < BATCH
                && let Some(lane) = lanes.next()
            {
                let (position, max_chunks) = (before[lane as usize].position, self.batch_chunks());
                if let Some(plan) = self.lanes[lane as usize].plan(position, ended, max_chunks) {
                    plans.push((lane, plan, self.copy.len()));
                    self.copy_chunks(device, lane, plan)?;
                }
            }
            // Read the positions again: the writers may have lapped us during the copy.
            let after = if plans.is_empty() { before } else { self.statuses(device)? };
            if !self.boot.is_current(device)? {
                return Ok(Pass::Restarted);
            }
            for (lane, plan, start) in plans {
                let copy = &self.copy[start..start + plan.length(self.geometry)];
                let pieces =
                    self.lanes[lane as usize].accept(plan, copy, after[lane as usize].position);
                out.pieces(self.source, lane, &pieces)?;
                if !pieces.is_empty() || plan.first < plan.end.sequence() {
                    outcome = Pass::Busy;
                }
            }
        }
        Ok(outcome)
    }

    /// How many passes copy all that a ring can hold.
    pub(super) fn passes_for_all(&self) -> u64 {
        u64::from(self.geometry.chunks).div_ceil(self.batch_chunks()) + 1
    }

    fn batch_chunks(&self) -> u64 {
        BATCH as u64 / u64::from(self.geometry.chunk_size)
    }

    fn statuses(&self, device: &mut dyn Device) -> Result<Vec<Status>> {
        read_all(device, self.geometry.status(0), self.geometry.lanes)
    }

    fn copy_chunks(&mut self, device: &mut dyn Device, lane: u32, plan: Plan) -> Result<()> {
        for range in plan.ranges(self.geometry).into_iter().filter(|range| !range.is_empty()) {
            let start = self.copy.len();
            self.copy.resize(start + range.len(), 0);
            device.read(self.geometry.slots(lane) + range.start, &mut self.copy[start..])?;
        }
        Ok(())
    }

    /// Lets the next pass take the unpublished events of lanes that have not moved since the last
    /// call, or of all lanes if the device has `ended`.
    pub(super) fn check_writers(&mut self, device: &mut dyn Device, ended: bool) -> Result<()> {
        if device.is_coherent() {
            let writers: Vec<LaneWriter> =
                read_all(device, self.geometry.writer(0), self.geometry.lanes)?;
            for (lane, writer) in self.lanes.iter_mut().zip(&writers) {
                lane.check_writer(writer, ended);
            }
        }
        Ok(())
    }

    /// Reads the counts. They hold only if a later pass finds that the device has not restarted.
    pub(super) fn counts(&self, device: &mut dyn Device) -> Result<Counts> {
        // Claims first: a lane found free has published all that its last holder did.
        let claims: Vec<u64> = read_all(device, CLAIMS, self.geometry.lanes)?;
        let atomics: Atomics = read_one(device, ATOMICS)?;
        let control: Control = read_one(device, CONTROL)?;
        let statuses = self.statuses(device)?;
        let lanes = claims.iter().zip(statuses).zip(&self.lanes).map(|((&claim, status), lane)| {
            LaneCounts {
                events: status.events.max(lane.events),
                dropped: status.dropped,
                faults: status.faults,
                held: claim != 0,
            }
        });
        Ok(Counts {
            failed_claims: atomics.failed_claims,
            frozen: control.freeze_mark() == Some(atomics.frozen),
            laneless_faults: atomics.laneless_faults,
            lanes: lanes.collect(),
        })
    }

    pub(super) fn missed_chunks(&self) -> u64 {
        self.lanes.iter().fold(0, |missed, lane| missed.saturating_add(lane.missed))
    }
}
