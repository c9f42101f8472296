//! A copy of a whole ring, which reads as a device that stands still.

use dpa_wire::control::Control;
use dpa_wire::ring::{CHUNK_HEADER, CLAIMS, CONTROL, ChunkHeader, Geometry, Status};

use super::{Boot, ClockPair, Device, Ending, Notes, read_all, read_one, unreachable_bytes};
use crate::{Error, ErrorKind, Result};

/// The most bytes of one copy.
const PIECE: usize = 4 << 20;

/// A ring as it was at one moment, with all else that its device could tell.
#[derive(Debug)]
#[non_exhaustive]
pub struct Snapshot {
    ring: Vec<u8>,
    /// How the device ended.
    pub ending: Ending,
    /// Its last pair of clocks.
    pub clock_pair: Option<ClockPair>,
    /// What its application noted.
    pub notes: Notes,
    /// Whether the bytes are those of coherent memory in which no thread ran.
    pub coherent: bool,
}

impl Snapshot {
    /// A snapshot of these bytes.
    pub fn new(ring: Vec<u8>, ending: Ending) -> Self {
        Self { ring, ending, clock_pair: None, notes: Notes::default(), coherent: false }
    }

    /// Copies a ring, and for good stops the lanes that are still written. If some chunks cannot be
    /// read, they count as lost, and the error comes with the rest.
    pub fn take(device: &mut dyn Device, ending: Ending) -> Result<(Self, Option<Error>)> {
        let gone = || Error::new(ErrorKind::Device, "the device's memory no longer holds its ring");
        let boot = Boot::read(device)?.ok_or_else(gone)?;
        let geometry = boot.layout.geometry();
        let mut snapshot = Self::new(vec![0; boot.layout.size()], ending);
        device.read(0, &mut snapshot.ring[..CLAIMS])?;
        // A busy lane would overwrite all of its chunks during the copy. If this write fails, those
        // that it did overwrite are still found below.
        let control: u64 = bytemuck::pod_read_unaligned(&snapshot.ring[CONTROL..][..8]);
        let _ = device.write(CONTROL, &(control | Control::new(0, Control::STOP).0).to_le_bytes());
        // In order, so that the claims and the positions are no newer than what they vouch for.
        for &[start, end] in [CLAIMS, geometry.status(0), geometry.slots(0)].array_windows() {
            device.read(start, &mut snapshot.ring[start..end])?;
        }
        let mut failure = None;
        let chunk_size = geometry.chunk_size as usize;
        let step = PIECE / chunk_size * chunk_size;
        for (index, piece) in snapshot.ring[geometry.slots(0)..].chunks_mut(step).enumerate() {
            if let Err(error) = device.read(geometry.slots(0) + index * step, piece) {
                piece.fill(0xff);
                failure = Some(error);
            }
        }
        let statuses =
            |device: &mut dyn Device| read_all(device, geometry.status(0), geometry.lanes);
        let (after, slack): (Vec<Status>, u64) = match statuses(device) {
            Ok(after) => (after, 0),
            // A lane that was told to stop opens at most one more chunk.
            Err(error) => {
                failure = Some(error);
                (statuses(&mut snapshot)?, 1)
            }
        };
        for (lane, status) in (0..).zip(after) {
            snapshot.spoil_overtaken(geometry, lane, status.position.sequence() + slack);
        }
        if boot.is_current(device).is_ok_and(|is_current| !is_current) {
            return Err(gone());
        }
        Ok((snapshot, failure))
    }

    /// As [`Self::take`], but the lanes then go on as before.
    pub fn take_while_running(device: &mut dyn Device) -> Result<(Self, Option<Error>)> {
        let control: Control = read_one(device, CONTROL)?;
        let taken = Self::take(device, Ending::Stopped);
        device.write(CONTROL, bytemuck::bytes_of(&control))?;
        taken
    }

    /// A reader of the copy cannot see that the writer went on meanwhile, so the chunks that it may
    /// have reached get a header that no writer makes.
    fn spoil_overtaken(&mut self, geometry: Geometry, lane: u32, reached: u64) {
        let lane = &mut self.ring[geometry.slots(lane)..geometry.slots(lane + 1)];
        for slot in lane.chunks_mut(geometry.chunk_size as usize) {
            let header = &mut slot[..CHUNK_HEADER];
            let held = bytemuck::pod_read_unaligned::<ChunkHeader>(header).sequence;
            if held.saturating_add(geometry.chunks.into()) <= reached {
                header.fill(0xff);
            }
        }
    }

    /// The ring's bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.ring
    }
}

impl Device for Snapshot {
    fn size(&self) -> usize {
        self.ring.len()
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let found = self.ring.get(offset..).and_then(|rest| rest.get(..bytes.len()));
        bytes.copy_from_slice(found.ok_or_else(|| unreachable_bytes(offset, bytes.len()))?);
        Ok(())
    }

    fn write(&mut self, _: usize, _: &[u8]) -> Result<()> {
        Err(Error::new(ErrorKind::Device, "the device has ended, so its settings cannot change"))
    }

    fn is_coherent(&self) -> bool {
        self.coherent
    }

    fn ending(&mut self) -> Option<Ending> {
        Some(self.ending)
    }

    fn clock_pair(&mut self) -> Option<ClockPair> {
        self.clock_pair
    }

    fn take_notes(&mut self) -> Result<Notes> {
        Ok(std::mem::take(&mut self.notes))
    }
}
