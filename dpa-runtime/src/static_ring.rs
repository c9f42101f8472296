//! A ring that is part of the image.

use core::cell::UnsafeCell;

use dpa_wire::control::HostLine;
use dpa_wire::ring::{ATOMICS, Header, Startup};
use dpa_wire::selection::Area;

use crate::ENABLED;
use crate::port::Machine;
use crate::ring::Ring;

/// Defines a function that returns a ring in the image's own data, for a kernel that no host hands
/// one. A reader finds it by the symbol `dpa_trace_ring`, so an image has at most one.
///
/// The ring starts in TRACE mode and wraps. No loader writes the image hash into it, so the host
/// can check only the site table.
///
/// To let the host sample, mute sites or keep only slow units, add `histograms: 4` at the end. The
/// ring then takes 4 KiB more for each histogram, and about 450 bytes more for each lane.
///
/// ```standalone_crate
/// # struct Dpa;
/// # unsafe impl dpa_runtime::Port for Dpa { fn timer() -> u64 { 0 } }
/// # dpa_runtime::port!(Dpa);
/// dpa_runtime::static_ring! {
///     fn ring;
///     lanes: 16, chunks: 8, chunk_size: 1024,
///     timer_hz: 1_000_000, cycle_hz: 1_800_000_000,
/// }
///
/// let lane = ring().claim(0);
/// assert!(lane.is_armed());
/// ```
#[macro_export]
macro_rules! static_ring {
    (
        $visibility:vis fn $name:ident;
        lanes: $lanes:expr, chunks: $chunks:expr, chunk_size: $chunk_size:expr,
        timer_hz: $timer_hz:expr, cycle_hz: $cycle_hz:expr $(, histograms: $histograms:expr)? $(,)?
    ) => {
        $visibility fn $name() -> $crate::Ring {
            const AREA: $crate::__private::Area = $crate::__private::Area {
                geometry: $crate::__private::Geometry { lanes: $lanes, chunks: $chunks, chunk_size: $chunk_size },
                histograms: 0 $(+ $histograms)?,
            };
            #[unsafe(export_name = "dpa_trace_ring")]
            static RING: $crate::__private::StaticRing<{ $crate::__private::static_ring_rest(AREA) }> =
                $crate::__private::StaticRing::new(AREA, $timer_hz, $cycle_hz);
            RING.attach()
        }
    };
    ($($wrong:tt)*) => {
        ::core::compile_error!(
            "write `static_ring! { fn ring; lanes: 16, chunks: 8, chunk_size: 1024, \
             timer_hz: 1_000_000, cycle_hz: 1_800_000_000 }`"
        );
    };
}

/// A formatted ring with `REST` bytes after the host's line.
///
/// It is formatted at compile time, at the price of its size in the image's file, because a thread
/// that lost the race to format it would have to wait for the winner.
#[derive(Debug)]
#[repr(C, align(64))]
pub struct StaticRing<const REST: usize>(UnsafeCell<Memory<REST>>);

#[repr(C)]
struct Memory<const REST: usize> {
    header: Header,
    startup: Startup,
    host: HostLine,
    rest: [u8; REST],
}

// SAFETY: the memory is reached only through `Ring`, whose protocol gives each line one writer.
unsafe impl<const REST: usize> Sync for StaticRing<REST> {}

/// The `REST` of a ring of this shape.
pub const fn static_ring_rest(area: Area) -> usize {
    if let Err(limit) = area.check() {
        panic!("{}", limit);
    }
    if ENABLED { area.ring_size() - ATOMICS } else { 0 }
}

impl<const REST: usize> StaticRing<REST> {
    /// Formats the ring.
    pub const fn new(area: Area, timer_hz: u64, cycle_hz: u64) -> Self {
        assert!(REST == static_ring_rest(area));
        Self(UnsafeCell::new(Memory {
            header: Header::new(area, timer_hz, cycle_hz),
            startup: bytemuck::zeroed(),
            host: HostLine::new(area, timer_hz),
            rest: [0; REST],
        }))
    }

    /// Attaches to it.
    #[inline]
    pub fn attach<M: Machine>(&'static self) -> Ring<M> {
        // SAFETY: `new` formatted the memory, which is static and private.
        unsafe { Ring::__attach(self.0.get().cast(), 0) }
    }
}
