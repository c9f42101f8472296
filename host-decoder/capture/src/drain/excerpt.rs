//! Reads a ring's counters and a few chunks of each lane, again and again, for a command that watches.
//!
//! The work for one reading depends neither on the ring's size nor on how fast the kernel records.

use std::thread;

use dpa_wire::ring::{self, CHUNK_HEADER, ChunkHeader, Status};

use super::lane::{Excerpt, oldest, slot_offset};
use super::read_units;
use super::ring::{Pass, RingReader};
use super::session::{NOTE_ROUNDS, STALL};
use crate::Result;
use crate::capture::{Counts, LeftOut, Record, Source, UnitCounts, Writer};
use crate::device::link::MAX_NOTES;
use crate::device::{Device, HostObject, ReadCost, Selection, Settings, read_all};

/// The bytes of whole chunks that one pass copies from all lanes together. A lane always gets one.
const BYTES: u64 = 1 << 20;
/// The same, where the device stands still during the copy.
const BYTES_WHILE_HALTED: u64 = 64 << 10;

/// A device's counters at one moment. They count from the start of the boot.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// The settings.
    pub settings: Settings,
    /// The selection.
    pub selection: Selection,
    /// The counts. In coherent memory they include the events that are not yet published.
    pub counts: Counts,
    /// The counts of the units of work.
    pub units: UnitCounts,
    /// One for each lane.
    pub lanes: Vec<LaneReading>,
}

/// What a [`Reading`] has of one lane, beyond its counts.
#[derive(Clone, Copy, Debug, Default)]
pub struct LaneReading {
    /// The units of work that it left out. An activation that is not sampled claims no lane, and
    /// counts for the lane that its thread prefers.
    pub left_out: LeftOut,
    /// The thread that holds the lane or held it last, if the ring's version tells.
    pub thread: Option<u32>,
    /// Words of the lane's working state that change with each event, even in a lane that has stopped.
    pub working_state: [u64; 3],
    /// What the lane has overwritten, if it has wrapped.
    pub overwritten: Option<Overwritten>,
}

/// The start of what a lane still holds.
#[derive(Clone, Copy, Debug)]
pub struct Overwritten {
    /// The events before the oldest chunk.
    pub events: u64,
    /// The timer at the start of that chunk.
    pub until_timer: u64,
}

/// Watches one boot. It never writes to the device.
pub struct ExcerptReader {
    source: Source,
    reader: RingReader,
    used_lanes: u64,
}

impl ExcerptReader {
    /// Watches the boot of this source.
    pub fn new(source: Source) -> Self {
        let (reader, lanes) = (RingReader::new(source.boot.clone(), 0), source.boot.layout.lanes);
        Self { source, reader, used_lanes: lanes.into() }
    }

    /// Reads the counters. They hold only if a later copy finds that the device has not restarted.
    ///
    /// It pauses to find the lanes that stand still, so that a copy can take their unpublished events.
    pub fn read(&mut self, device: &mut dyn Device) -> Result<Reading> {
        let (layout, ended) = (self.source.boot.layout, device.ending().is_some());
        if !ended && device.is_coherent() {
            self.reader.check_writers(device, false)?;
            thread::sleep(STALL);
        }
        self.reader.check_writers(device, ended)?;
        let mut counts = self.reader.counts(device)?;
        for (lane, events) in counts.lanes.iter_mut().zip(self.reader.events_at_last_check()) {
            lane.emitted = lane.emitted.max(events);
        }
        self.used_lanes = counts.lanes.iter().filter(|lane| lane.emitted > 0).count() as u64;

        let (units, left_out) = read_units(device, layout)?;
        let geometry = layout.geometry();
        let writers: Vec<ring::Writer> = read_all(device, geometry.writer(0), layout.lanes)?;
        let lanes = writers.iter().zip(left_out).zip(self.overwritten(device)?);
        let lanes = lanes.map(|((writer, left_out), overwritten)| LaneReading {
            left_out,
            thread: (self.source.boot.ring_version > 1).then_some(writer.thread),
            working_state: [writer.cursor, writer.tally, writer.count],
            overwritten,
        });
        Ok(Reading {
            settings: Settings::read(device)?,
            selection: Selection::read(device, layout)?,
            counts,
            units,
            lanes: lanes.collect(),
        })
    }

    /// Reads the header of the oldest chunk in each lane that has wrapped.
    fn overwritten(&self, device: &mut dyn Device) -> Result<Vec<Option<Overwritten>>> {
        let geometry = self.source.boot.layout.geometry();
        let mut found = vec![None; geometry.lanes as usize];
        // A fast writer may reach the oldest chunk before the copy does, so later tries aim further ahead.
        for margin in [0, 1, geometry.chunks / 16, geometry.chunks / 2] {
            let statuses: Vec<Status> = read_all(device, geometry.status(0), geometry.lanes)?;
            let (mut wanted, mut ranges, mut bytes) = (Vec::new(), Vec::new(), Vec::new());
            for (lane, status) in (0..).zip(statuses) {
                let first = oldest(geometry, status.position);
                if first > 0 && found[lane as usize].is_none() {
                    let sequence = first + u64::from(margin);
                    let start = geometry.slots(lane) + slot_offset(geometry, sequence);
                    wanted.push((lane as usize, sequence));
                    ranges.push(start..start + CHUNK_HEADER);
                }
            }
            if wanted.is_empty() {
                break;
            }
            device.read_many(&ranges, &mut bytes)?;
            for ((lane, sequence), bytes) in wanted.into_iter().zip(bytes.chunks(CHUNK_HEADER)) {
                let header: ChunkHeader = bytemuck::pod_read_unaligned(bytes);
                let is_whole =
                    self.source.boot.ring_version == 1 || header.check == header.checksum();
                found[lane] = (header.sequence == sequence && is_whole)
                    .then_some(Overwritten { events: header.events, until_timer: header.timer });
            }
        }
        Ok(found)
    }

    /// Writes a capture of each lane's newest chunks. Gives `false` if the device has restarted.
    pub fn copy_newest(&mut self, device: &mut dyn Device, out: Writer) -> Result<bool> {
        // Unpublished events need a pass of their own, after the pass for the published ones.
        self.copy(device, out, Excerpt::Newest, 2)
    }

    /// The same for the oldest chunks, where a kernel's declarations are most likely to be.
    pub fn copy_oldest(&mut self, device: &mut dyn Device, out: Writer) -> Result<bool> {
        self.copy(device, out, Excerpt::Oldest, 1)
    }

    fn copy(
        &mut self,
        device: &mut dyn Device,
        mut out: Writer,
        excerpt: fn(u64) -> Excerpt,
        passes: u32,
    ) -> Result<bool> {
        let bytes = if device.read_cost() == ReadCost::Halts { BYTES_WHILE_HALTED } else { BYTES };
        let chunks = bytes / self.used_lanes.max(1) / u64::from(self.source.boot.layout.chunk_size);
        self.reader.start_excerpt(excerpt(chunks.max(1)));
        out.record(0, Record::Source(&self.source))?;
        if let Some(pair) = device.clock_pair() {
            out.record(0, Record::Clock(pair))?;
        }
        let ended = device.ending().is_some();
        for _ in 0..passes {
            if self.reader.pass(device, &mut out, ended)? == Pass::Restarted {
                return Ok(false);
            }
        }
        out.flush().map(|()| true)
    }

    /// The objects that the application has declared on the host since the last call.
    pub fn take_objects(device: &mut dyn Device) -> Result<Vec<HostObject>> {
        let mut objects = Vec::new();
        for _ in 0..NOTE_ROUNDS {
            let notes = device.take_notes()?;
            let is_last = notes.objects.len() < MAX_NOTES;
            objects.extend(notes.objects);
            if is_last {
                break;
            }
        }
        Ok(objects)
    }
}
