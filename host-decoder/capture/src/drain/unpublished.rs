//! Finds how far each lane has written beyond what it has published, from its working state.

use dpa_wire::frame::Encoding;
use dpa_wire::ring::{CHUNK_HEADER, Geometry, Position, STARTUP, Startup, Status, Writer};
use dpa_wire::v1;

use super::lane::slot_offset;
use crate::Result;
use crate::device::{Boot, Device, read_all, read_one};

/// Between two publishes a lane fills at most one chunk, or drops a thousand events or so.
const MAX_UNPUBLISHED_EVENTS: u64 = Geometry::MAX_CHUNK_SIZE as u64;

/// Where a lane's cursor stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Written {
    pub position: Position,
    /// The events that the lane has emitted.
    pub events: u64,
}

/// Gives how far each lane has written, or `None` before its first chunk and while it changes chunks.
pub(super) fn read(
    device: &mut (impl Device + ?Sized),
    boot: &Boot,
) -> Result<Vec<Option<Written>>> {
    let geometry = boot.layout.geometry();
    let writers: Vec<Writer> = read_all(device, geometry.writer(0), geometry.lanes)?;
    if boot.ring_version == 1 {
        let written = |&writer| of_version_1(geometry, &bytemuck::cast(writer));
        return Ok(writers.iter().map(written).collect());
    }
    let statuses: Vec<Status> = read_all(device, geometry.status(0), geometry.lanes)?;
    let encoding = Encoding::of_ready(read_one::<Startup>(device, STARTUP)?.ready);
    let written = |(writer, status): (&Writer, &Status)| {
        let used = writer.cursor.wrapping_sub(writer.chunk);
        let position = Position(writer.cursor.wrapping_add(status.origin));
        let is_in_chunk = (CHUNK_HEADER as u64..=geometry.chunk_size.into()).contains(&used)
            && used == u64::from(position.used());
        // The count is off while a frame is half taken in, and after a stray store.
        let events = Some(encoding.events_of(writer));
        let events =
            events.filter(|events| events.wrapping_sub(status.events) <= MAX_UNPUBLISHED_EVENTS);
        is_in_chunk.then_some(Written { position, events: events.unwrap_or(0) })
    };
    Ok(writers.iter().zip(&statuses).map(written).collect())
}

fn of_version_1(geometry: Geometry, writer: &v1::Writer) -> Option<Written> {
    let slot = writer.slots.wrapping_add(slot_offset(geometry, writer.sequence) as u64);
    let used = writer.cursor.wrapping_sub(slot);
    let is_in_chunk = (CHUNK_HEADER as u64..=geometry.chunk_size.into()).contains(&used);
    is_in_chunk.then(|| Written {
        position: Position::new(writer.sequence, used as u32),
        events: writer.events,
    })
}
