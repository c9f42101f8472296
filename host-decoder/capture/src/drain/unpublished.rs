//! Finds how far each lane has written beyond what it has published, from its working state.

use std::time::Duration;

use dpa_wire::control::Control;
use dpa_wire::frame::Encoding;
use dpa_wire::ring::{CHUNK_HEADER, CONTROL, Geometry, Position, STARTUP, Startup, Status, Writer};
use dpa_wire::selection::{Unit, Units};
use dpa_wire::v1;

use super::lane::slot_offset;
use crate::Result;
use crate::device::{Boot, Device, read_all, read_one};

/// Between two publishes a lane fills at most one chunk, or drops a thousand events or so.
const MAX_UNPUBLISHED_EVENTS: u64 = Geometry::MAX_CHUNK_SIZE as u64;
/// More than the device's clock can fall behind the host's while a quick unit lasts.
const CLOCK_MARGIN: Duration = Duration::from_millis(10);

/// A value of a lane's cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub position: Position,
    /// The events that the lane had emitted by then.
    pub events: u64,
}

/// How far a lane has written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Written {
    cursor: Place,
    open_unit: Option<OpenUnit>,
}

/// A unit of work whose events the lane may still take back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct OpenUnit {
    begin: Place,
    /// The clock readings that tell this unit from the next, which may have the same cursors.
    starts: [u64; 3],
    /// Once it has lasted this long, it is sure to be kept.
    slow_after: Duration,
}

impl Written {
    /// How far the events are sure to stay, if nothing has changed for this long.
    pub(super) fn safe_after(self, still_for: Duration) -> Place {
        match self.open_unit {
            Some(unit)
                if still_for < unit.slow_after || unit.begin.position >= self.cursor.position =>
            {
                unit.begin
            }
            _ => self.cursor,
        }
    }
}

/// Gives how far each lane has written, or `None` before its first chunk and while it changes chunks.
pub(super) fn read(
    device: &mut (impl Device + ?Sized),
    boot: &Boot,
) -> Result<Vec<Option<Written>>> {
    let geometry = boot.layout.geometry();
    let writers: Vec<Writer> = read_all(device, geometry.writer(0), geometry.lanes)?;
    if boot.ring_version == 1 {
        let cursors = writers.iter().map(|&writer| of_version_1(geometry, &bytemuck::cast(writer)));
        return Ok(cursors
            .map(|cursor| Some(Written { cursor: cursor?, open_unit: None }))
            .collect());
    }
    let statuses: Vec<Status> = read_all(device, geometry.status(0), geometry.lanes)?;
    let encoding = Encoding::of_ready(read_one::<Startup>(device, STARTUP)?.ready);
    // A lane notes a unit before it records, so the units are read after the cursors.
    let has_units =
        boot.layout.histograms > 0 && read_one::<Control>(device, CONTROL)?.has_selected();
    let (mut units, mut again) = (Vec::<Units>::new(), Vec::<Writer>::new());
    if has_units {
        units = read_all(device, boot.layout.area().units(0), geometry.lanes)?;
        again = read_all(device, geometry.writer(0), geometry.lanes)?;
    }
    // A clock that stops with the device, as when QEMU counts instructions, makes no unit slow.
    let cycle_hz = Some(boot.cycle_hz).filter(|_| has_units && device.clock_pair().is_some());

    let written = |(lane, (writer, status)): (usize, (&Writer, &Status))| {
        let place = |cursor: u64, tally, count| {
            let used = cursor.wrapping_sub(writer.chunk);
            let position = Position(cursor.wrapping_add(status.origin));
            let is_in_chunk = (CHUNK_HEADER as u64..=geometry.chunk_size.into()).contains(&used)
                && used == u64::from(position.used());
            // The count is off while a frame is half taken in, and after a stray store.
            let events = Some(encoding.events(cursor, tally, count))
                .filter(|events| events.wrapping_sub(status.events) <= MAX_UNPUBLISHED_EVENTS);
            is_in_chunk.then_some(Place { position, events: events.unwrap_or(0) })
        };
        let cursor = place(writer.cursor, writer.tally, writer.count)?;
        if again.get(lane).is_some_and(|again| again != writer) {
            return None;
        }
        let open = units.get(lane).and_then(|units| {
            let unit =
                [&units.activation, &units.span].into_iter().find(|unit| unit.cursor != 0)?;
            Some((units, unit))
        });
        let open_unit = match open {
            Some((units, unit)) => Some(OpenUnit {
                begin: place(unit.cursor, unit.tally, unit.count)?,
                starts: [writer.anchored, units.activation.start, units.span.start],
                slow_after: slow_after(units, cycle_hz).unwrap_or(Duration::MAX),
            }),
            None => None,
        };
        Some(Written { cursor, open_unit })
    };
    Ok(writers.iter().zip(&statuses).enumerate().map(written).collect())
}

/// Gives `None` if the time of an open unit does not run yet, or does not follow the host's.
fn slow_after(units: &Units, cycle_hz: Option<u64>) -> Option<Duration> {
    let is_starting = |unit: &Unit| unit.state == Unit::TIMED && unit.start == 0;
    let seconds = units.keep_cycles as f64 / cycle_hz? as f64;
    let limit = Duration::try_from_secs_f64(1.1 * seconds).ok()?.checked_add(CLOCK_MARGIN)?;
    (!is_starting(&units.activation) && !is_starting(&units.span)).then_some(limit)
}

fn of_version_1(geometry: Geometry, writer: &v1::Writer) -> Option<Place> {
    let slot = writer.slots.wrapping_add(slot_offset(geometry, writer.sequence) as u64);
    let used = writer.cursor.wrapping_sub(slot);
    let is_in_chunk = (CHUNK_HEADER as u64..=geometry.chunk_size.into()).contains(&used);
    is_in_chunk.then(|| Place {
        position: Position::new(writer.sequence, used as u32),
        events: writer.events,
    })
}
