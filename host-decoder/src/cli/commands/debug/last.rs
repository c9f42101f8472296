//! GDB's command `dpa-last`.
//!
//! GDB has the stub, so GDB reads the memory into files, which needs no Python. GDB reads the
//! lanes' state, has this program say which chunks to read, and has it print them.

use std::collections::VecDeque;
use std::fs;
use std::ops::Range;
use std::path::Path;

use dpa_trace::capture::{Capture, EndReason, Origin, Source, Writer};
use dpa_trace::decode::{Item, Trace};
use dpa_trace::device::{Boot, Ending, Snapshot};
use dpa_trace::drain::Session;
use dpa_trace::format::Format;
use dpa_trace::image::{Finder, Image};
use dpa_trace::{Error, ErrorKind, Result};
use dpa_wire::launch::MAX_HARTS;
use dpa_wire::ring::{CLAIMS, Geometry, Header, LINE, Status, Writer as Lane};
use dpa_wire::v1;

use crate::args::LastArgs;
use crate::files::unnamed::Unnamed;
use crate::terminal::{Exit, print};

pub(super) const IMAGE: &str = "image.elf";
/// Few events take more bytes.
const EVENT_SIZE: u64 = 64;

fn dump(folder: &str, name: &str, range: Range<u64>) -> String {
    format!(
        "with language c -- dump binary memory {folder}/{name} {:#x} {:#x}\n",
        range.start, range.end
    )
}

/// The command's definition.
pub(super) fn command(folder: &str, ring: u64, source: &Source, image: &Image) -> String {
    let geometry = source.boot.layout.geometry();
    let harts = image.symbol("dpa_trace_board_harts");
    let harts =
        harts.map(|start| dump(folder, "harts", start..start + u64::from(MAX_HARTS) * LINE as u64));
    let state =
        dump(folder, "state", ring..ring + geometry.slots(0) as u64) + &harts.unwrap_or_default();
    let plan = format!("eval \"shell {folder}/dpa-trace gdb-last {folder} {ring} --thread %d");
    format!(
        "define dpa-last\n{state}\
         if $argc == 0\n{plan}\", $_thread\nend\n\
         if $argc == 1\n{plan} --count %u\", $_thread, $arg0\nend\n\
         if $argc > 1\n{plan} --count %u --lane %u\", $_thread, $arg0, $arg1\nend\n\
         source {folder}/read.gdb\nend\n\
         document dpa-last\nPrint the last events of the current hart's lane.\nUsage: dpa-last [COUNT [LANE]]\nend\n"
    )
}

pub fn run(args: &LastArgs) -> Result<Exit> {
    let folder = Path::new(&args.folder);
    let read = |name: &str| {
        fs::read(folder.join(name)).map_err(|cause| Error::file("read", &folder.join(name), cause))
    };
    let write = |script: String| {
        fs::write(folder.join("read.gdb"), script)
            .map_err(|cause| Error::file("write", folder, cause))
    };
    // After an error, GDB must not go on with the last call's.
    write(String::new())?;
    let state = read("state")?;
    let gone = || Error::new(ErrorKind::Device, "the device's ring has changed since GDB started");
    let header: Header =
        bytemuck::pod_read_unaligned(state.get(..size_of::<Header>()).ok_or_else(gone)?);
    let geometry = header.geometry();
    if header.area().check().is_err() || geometry.slots(0) != state.len() {
        return Err(gone());
    }
    let lane = args.lane.map_or_else(
        || current_lane(args, &header, &state, &read("harts").unwrap_or_default()),
        Ok,
    )?;
    if lane >= geometry.lanes {
        return Err(Error::new(
            ErrorKind::Usage,
            format!("the last lane is {}", geometry.lanes - 1),
        ));
    }
    let ranges = last_chunks(geometry, lane, &state, args.count);

    if !args.show {
        let at =
            |range: &Range<usize>| args.ring + range.start as u64..args.ring + range.end as u64;
        let dumps = ranges
            .iter()
            .enumerate()
            .map(|(index, range)| dump(&args.folder, &format!("chunks-{index}"), at(range)));
        let LastArgs { folder, ring, count, .. } = args;
        write(
            dumps.collect::<String>()
                + &format!(
                    "shell {folder}/dpa-trace gdb-last {folder} {ring} --count {count} --lane {lane} --show\n"
                ),
        )?;
        return Ok(Exit::Done);
    }
    // Only the pages that are filled here take memory, but the size is the device's word.
    let size = header.area().ring_size();
    let mut ring = bytemuck::try_zeroed_vec(size).map_err(|()| {
        Error::new(ErrorKind::Device, format!("a ring of {size} bytes is too large"))
    })?;
    ring[..state.len()].copy_from_slice(&state);
    for (index, range) in ranges.into_iter().enumerate() {
        let chunks =
            Some(read(&format!("chunks-{index}"))?).filter(|chunks| chunks.len() == range.len());
        ring[range].copy_from_slice(&chunks.ok_or_else(gone)?);
    }
    let mut snapshot = Snapshot::new(ring, Ending::Dumped);
    snapshot.coherent = header.cycle_hz == 0;
    Boot::read(&mut snapshot)?.ok_or_else(gone)?;
    show(&mut snapshot, &folder.join(IMAGE), lane, args.count)
}

fn part<T: bytemuck::Pod>(bytes: &[u8], offset: usize) -> Option<T> {
    Some(bytemuck::pod_read_unaligned(bytes.get(offset..)?.get(..size_of::<T>())?))
}

/// The board knows each hart's lane. Elsewhere, it is the lane that the thread of that number had last.
fn current_lane(args: &LastArgs, header: &Header, state: &[u8], harts: &[u8]) -> Result<u32> {
    let (geometry, hart) = (header.geometry(), args.thread.saturating_sub(1));
    let held = part::<u64>(harts, hart as usize * LINE);
    let lanes = || 0..geometry.lanes;
    let by_board = lanes().find(|&lane| Some(args.ring + geometry.writer(lane) as u64) == held);
    let used = |&lane: &u32| {
        let at = geometry.writer(lane);
        let last = match header.version {
            1 => part::<v1::Writer>(state, at).map(|lane| (lane.ring, lane.thread)),
            _ => part::<Lane>(state, at).map(|lane| (lane.ring, lane.thread)),
        };
        last.is_some_and(|(ring, thread)| ring != 0 && thread == hart)
    };
    let by_number =
        || lanes().filter(used).max_by_key(|&lane| part::<u64>(state, CLAIMS + 8 * lane as usize));
    by_board.or_else(by_number).ok_or_else(|| {
        Error::new(ErrorKind::Usage, format!("hart {hart} has no lane"))
            .with_help("name a lane: dpa-last COUNT LANE")
    })
}

/// The one or two ranges of the ring that hold a lane's last events.
fn last_chunks(geometry: Geometry, lane: u32, state: &[u8], count: u32) -> Vec<Range<usize>> {
    let newest =
        part::<Status>(state, geometry.status(lane)).map_or(0, |status| status.position.sequence());
    let (size, chunks) = (u64::from(geometry.chunk_size), u64::from(geometry.chunks));
    let wanted = (u64::from(count) * EVENT_SIZE / size + 2).min(chunks).min(newest + 1);
    let (start, end) = ((newest + 1 - wanted) % chunks, (newest + 1 - wanted) % chunks + wanted);
    let slots = [start..end.min(chunks), 0..end.saturating_sub(chunks)]
        .into_iter()
        .filter(|slots| !slots.is_empty());
    let offset = |slot: u64| geometry.slots(lane) + (slot * size) as usize;
    slots.map(|slots| offset(slots.start)..offset(slots.end)).collect()
}

fn show(snapshot: &mut Snapshot, image: &Path, lane: u32, count: u32) -> Result<Exit> {
    let (name, file) = (Path::new("the ring"), Unnamed::create()?);
    Session::new(Writer::new(file.open()?, name)?, Origin::default())
        .finish(snapshot, EndReason::Dumped)?;
    let capture = Capture::from_file(file.open()?, name)?;
    let mut trace = Trace::open(vec![capture], Finder::new(&[image.to_owned()]))?;
    let mut text = print::text_format(&trace, print::has_colour());
    let (mut heading, mut lines) = (None, VecDeque::new());
    while let Some(item) = trace.next_item()? {
        // The chunks that were not read are no loss.
        if item.place().lane == lane && !(matches!(item, Item::Gap(_)) && lines.is_empty()) {
            let mut line = String::new();
            let _ = text.write(&item, &mut line);
            heading.get_or_insert_with(|| {
                line.drain(..=line.find('\n').unwrap_or(0)).collect::<String>()
            });
            lines.push_back(line);
            lines.drain(..lines.len().saturating_sub(count as usize));
        }
    }
    let heading = heading.unwrap_or(format!("lane {lane} has no event to show\n"));
    print::text(&lines.into_iter().fold(heading, |all, line| all + &line)).map(|_| Exit::Done)
}
