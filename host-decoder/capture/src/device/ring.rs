//! Formats a ring, and reads its header as one would a stranger's.

use std::mem::offset_of;
use std::ops::RangeInclusive;

use dpa_wire::control::{Control, HostLine};
use dpa_wire::ring::{CONTROL, Geometry, Header, MAGIC, STARTUP, Startup, VERSION};
use dpa_wire::selection::Area;
use serde::{Deserialize, Serialize};

use super::{Device, Selection, Settings, random_id, read_one};
use crate::{Digest, Error, ErrorKind, Result, Topic};

pub(crate) const BOOT_ID: usize = offset_of!(Header, boot_id);
/// Within these, no conversion of time overflows 128 bits.
const RATES: RangeInclusive<u64> = 1_000..=1_000_000_000_000;

/// One histogram for each of three sites, and one for all others.
const MIN_HISTOGRAMS: u64 = 4;

/// The shape of a ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Layout {
    /// The number of lanes.
    pub lanes: u32,
    /// Chunks in each lane.
    pub chunks: u32,
    /// Bytes in each chunk.
    pub chunk_size: u32,
    /// Histograms for the durations of units of work. A ring with none cannot sample, mute or time.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub histograms: u32,
}

impl Layout {
    /// The size of the whole ring: its chunks, and all that lies before and after them.
    pub fn size(self) -> usize {
        self.area().ring_size()
    }
}

/// For dpa-trace's other crates.
#[doc(hidden)]
impl Layout {
    /// Shares `bytes` of chunks among `lanes`.
    pub fn share(lanes: u32, bytes: u64) -> Result<Self> {
        let usage = |message: String| Error::new(ErrorKind::Usage, message);
        let each = bytes / u64::from(lanes.max(1));
        // Large chunks cost the least, but a reader needs several to keep clear of the writer.
        let chunk_size = 1 << (each / 8).clamp(Geometry::MIN_CHUNK_SIZE.into(), 4096).ilog2();
        let chunks = u32::try_from(each / u64::from(chunk_size)).unwrap_or(u32::MAX);
        if chunks < Geometry::MIN_CHUNKS && lanes <= Geometry::MAX_LANES {
            let least = lanes * Geometry::MIN_CHUNKS * Geometry::MIN_CHUNK_SIZE;
            return Err(usage(format!("a ring of {bytes} bytes is too small for {lanes} lanes"))
                .with_help(format!(
                    "each lane needs 512 bytes: give --ring-size {least} or more"
                )));
        }
        // The histograms take a sixteenth of what the chunks do.
        let histograms = (bytes >> 16).clamp(MIN_HISTOGRAMS, Area::MAX_HISTOGRAMS.into()) as u32;
        let layout = Self { lanes, chunks, chunk_size, histograms };
        layout.geometry().check().map_err(|limit| usage(limit.to_owned()))?;
        Ok(layout)
    }

    /// The largest ring of `lanes` whose whole size is at most `bytes`. It has no selection area if
    /// that would take more than a third of the room for chunks.
    pub fn within(lanes: u32, bytes: u64) -> Result<Self> {
        let usage = |message: String| Error::new(ErrorKind::Usage, message);
        let least =
            Geometry { lanes, chunks: Geometry::MIN_CHUNKS, chunk_size: Geometry::MIN_CHUNK_SIZE };
        least.check().map_err(|limit| usage(limit.to_owned()))?;
        if bytes < least.size() as u64 {
            let needed = least.size();
            return Err(usage(format!(
                "{lanes} lanes need {needed} aligned bytes, but the ring has {bytes}"
            )));
        }
        let room = bytes - least.slots(0) as u64;
        let plain = Self::share(lanes, room)?;
        let area = (plain.size() - plain.geometry().size()) as u64;
        let rest = (3 * area <= room).then(|| Self::share(lanes, room - area).ok()).flatten();
        Ok(rest.unwrap_or(Self { histograms: 0, ..plain }))
    }

    pub fn area(self) -> Area {
        Area { geometry: self.geometry(), histograms: self.histograms }
    }

    pub fn geometry(self) -> Geometry {
        Geometry { lanes: self.lanes, chunks: self.chunks, chunk_size: self.chunk_size }
    }
}

#[doc(hidden)]
impl From<Geometry> for Layout {
    fn from(Geometry { lanes, chunks, chunk_size }: Geometry) -> Self {
        Self { lanes, chunks, chunk_size, histograms: 0 }
    }
}

#[doc(hidden)]
impl From<Area> for Layout {
    fn from(Area { geometry, histograms }: Area) -> Self {
        Self { histograms, ..geometry.into() }
    }
}

/// What a loader writes into a ring before the device starts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewRing {
    /// The version of the ring's layout. An image accepts only its own.
    pub version: u32,
    /// The ring's shape.
    pub layout: Layout,
    /// The rate of the device's timer.
    pub timer_hz: u64,
    /// The rate of its cycle counters. Only `native` and `qemu` measure it, and take 0.
    pub cycle_hz: u64,
    /// The hash of the image that will run.
    pub image_hash: Option<Digest>,
    /// The SHA-256 of that image's file.
    pub elf_sha256: Option<Digest>,
    /// The first settings.
    pub settings: Settings,
    /// The first selection.
    pub selection: Selection,
}

impl NewRing {
    /// A ring in TRACE mode that names no image.
    pub fn new(layout: Layout, timer_hz: u64, cycle_hz: u64) -> Self {
        let settings = Settings::default();
        Self {
            version: VERSION,
            layout,
            timer_hz,
            cycle_hz,
            image_hash: None,
            elf_sha256: None,
            settings,
            selection: Selection::default(),
        }
    }

    /// Formats memory of any content, under a new boot id. No thread may be using it.
    pub fn write(&self, device: &mut dyn Device) -> Result<()> {
        let histograms = if self.version == 1 { 0 } else { self.layout.histograms };
        let layout = Layout { histograms, ..self.layout };
        let (area, geometry) = (layout.area(), layout.geometry());
        check_fit(area, device).map_err(|problem| Error::new(ErrorKind::Usage, problem))?;
        check_rates(self.timer_hz, self.cycle_hz, true)
            .map_err(|problem| Error::new(ErrorKind::Usage, problem))?;
        let mut header = Header::new(area, self.timer_hz, self.cycle_hz);
        header.version = self.version;
        header.image_hash = self.image_hash.map_or([0; 32], |hash| hash.0);
        header.elf_sha256 = self.elf_sha256.map_or([0; 32], |hash| hash.0);

        // Cleared first and written last, so that a reader never mixes two boots.
        device.write(BOOT_ID, &[0; 8])?;
        device.write(0, bytemuck::bytes_of(&header))?;
        device.write(STARTUP, &vec![0; geometry.slots(0) - STARTUP])?;
        if histograms > 0 {
            device.write(area.mutes(), &vec![0; area.ring_size() - area.mutes()])?;
        }
        let line = HostLine::new(area, self.timer_hz);
        // Version 1 has only the control word there.
        let length = if self.version == 1 { size_of::<Control>() } else { size_of::<HostLine>() };
        device.write(CONTROL, &bytemuck::bytes_of(&line)[..length])?;
        self.settings.write(device)?;
        self.selection.write(device, self.version, layout)?;
        device.write(BOOT_ID, &random_id()?.to_le_bytes())
    }
}

fn check_fit(area: Area, device: &(impl Device + ?Sized)) -> Result<(), String> {
    area.check()?;
    match (area.ring_size(), device.size()) {
        (ring, memory) if ring > memory => {
            Err(format!("a ring of {ring} bytes does not fit in {memory}"))
        }
        _ => Ok(()),
    }
}

/// The site table as the device found it in its own memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(hidden)]
pub struct SiteTable {
    /// Where it was loaded.
    pub address: u64,
    /// Its length in bytes.
    pub length: u64,
    /// A checksum of those bytes.
    pub checksum: u64,
}

/// One boot of a device, as its ring describes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Boot {
    /// The version of the ring's format.
    pub ring_version: u32,
    /// Tells this boot from any other.
    pub id: u64,
    /// The ring's shape.
    pub layout: Layout,
    /// The rate of the timer.
    pub timer_hz: u64,
    /// The rate of the cycle counters; 0 if no thread lived to measure it.
    pub cycle_hz: u64,
    /// The timer at time zero of the trace.
    #[doc(hidden)]
    pub timer_origin: u64,
    /// The hash of the image, if its loader wrote one.
    pub image_hash: Option<Digest>,
    /// The SHA-256 of the image's file, if its loader wrote one.
    pub elf_sha256: Option<Digest>,
    /// `None` until a thread has attached to the ring.
    #[doc(hidden)]
    pub site_table: Option<SiteTable>,
}

impl Boot {
    /// Whether the ring still belongs to this boot.
    pub(crate) fn is_current(&self, device: &mut (impl Device + ?Sized)) -> Result<bool> {
        Ok(read_boot_id(device)? == self.id)
    }

    pub(crate) fn topic(&self) -> Option<Topic> {
        (!(1..=VERSION).contains(&self.ring_version)).then_some(Topic::Version)
    }

    /// Says why this description cannot be used.
    pub(crate) fn check(&self) -> Result<(), String> {
        if self.topic().is_some() {
            return Err(format!(
                "its ring has format version {}, and this dpa-trace reads version {VERSION} and older",
                self.ring_version
            ));
        }
        self.layout.area().check()?;
        check_rates(self.timer_hz, self.cycle_hz, self.site_table.is_none())
    }
}

/// For dpa-trace's other crates.
#[doc(hidden)]
impl Boot {
    /// A reading of its timer, in nanoseconds since its start.
    pub fn since_start_ns(&self, timer: u64) -> i128 {
        let ticks = i128::from(timer.wrapping_sub(self.timer_origin).cast_signed());
        ticks * 1_000_000_000 / i128::from(self.timer_hz)
    }

    /// The nanoseconds that so many cycles take.
    pub fn cycles_in_ns(&self, cycles: u64) -> u64 {
        let nanoseconds = u128::from(cycles) * 1_000_000_000 / u128::from(self.cycle_hz.max(1));
        nanoseconds.try_into().unwrap_or(u64::MAX)
    }

    /// Reads a ring's header. There is none while the ring is unformatted or being formatted.
    pub fn read(device: &mut (impl Device + ?Sized)) -> Result<Option<Self>> {
        let id = read_boot_id(device)?;
        let ready: u64 = read_one(device, STARTUP + offset_of!(Startup, ready))?;
        let header: Header = read_one(device, 0)?;
        let startup: Startup = read_one(device, STARTUP)?;
        if header.magic != MAGIC || id == 0 || read_boot_id(device)? != id {
            return Ok(None);
        }
        let startup = (ready != 0).then_some(startup);
        let measured = startup.map(|startup| startup.cycle_hz).filter(|&hz| hz != 0);
        let boot = Self {
            ring_version: header.version,
            id,
            layout: header.area().into(),
            timer_hz: header.timer_hz,
            cycle_hz: measured.unwrap_or(header.cycle_hz),
            timer_origin: startup.map_or(0, |startup| startup.timer),
            image_hash: Digest::unless_zero(header.image_hash),
            elf_sha256: Digest::unless_zero(header.elf_sha256),
            site_table: startup.map(|startup| SiteTable {
                address: startup.table_address,
                length: startup.table_length,
                checksum: startup.table_checksum,
            }),
        };
        boot.check().and_then(|()| check_fit(boot.layout.area(), device)).map_err(|problem| {
            Error::new(ErrorKind::Device, format!("cannot read the device's ring: {problem}"))
                .about(boot.topic())
        })?;
        Ok(Some(boot))
    }
}

/// A cycle rate of 0 stands for one that the device `may_measure`.
fn check_rates(timer_hz: u64, cycle_hz: u64, may_measure: bool) -> Result<(), String> {
    if RATES.contains(&timer_hz) && (RATES.contains(&cycle_hz) || (cycle_hz == 0 && may_measure)) {
        return Ok(());
    }
    Err(format!(
        "a timer at {timer_hz} Hz and cycles at {cycle_hz} Hz: each rate must be 1 kHz to 1 THz"
    ))
}

fn read_boot_id(device: &mut (impl Device + ?Sized)) -> Result<u64> {
    read_one(device, BOOT_ID)
}

#[cfg(test)]
mod tests {
    use super::Layout;

    #[test]
    fn a_block_holds_its_ring_and_has_histograms_unless_it_is_tiny() {
        for lanes in [1, 5, 256] {
            for bytes in (18..30).map(|bit| (1 << bit) + 1000) {
                let layout = Layout::within(lanes, bytes).unwrap();
                assert!(layout.size() as u64 <= bytes, "{layout:?}");
                assert_eq!(layout.histograms > 0, lanes < 256 || bytes > 1 << 19, "{layout:?}");
            }
        }
    }

    #[test]
    fn a_ring_is_shared_in_the_largest_chunks_that_leave_a_lane_several() {
        let check = |lanes, bytes, chunks, chunk_size| {
            let geometry = Layout::share(lanes, bytes).unwrap().geometry();
            assert_eq!(geometry, super::Geometry { lanes, chunks, chunk_size });
        };
        check(16, 64 << 20, 1024, 4096);
        check(16, 64 << 10, 8, 512);
        check(3, 10_000, 13, 256);
        check(1, 512, 2, 256);
        assert!(Layout::share(16, 8191).unwrap_err().help().unwrap().contains("8192"));
        for (lanes, bytes) in [(0, 4096), (4097, 1 << 30), (u32::MAX, 1), (1, u64::MAX)] {
            assert!(Layout::share(lanes, bytes).is_err(), "{lanes} lanes, {bytes} bytes");
        }
    }
}
