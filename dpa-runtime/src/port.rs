//! The platform's part: clocks, write-back and invalidate.
//!
//! Without LTO, only the crate that names the port can inline it. If this crate compiled the slow
//! path for `Linked` itself, the image would use that copy, and pay for a call at each fence. So a
//! function of this crate that records on RV64 is generic or `#[inline]`.

use core::cell::Cell;
use core::ops::Range;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicU64, Ordering};

use dpa_wire::ring::Writer;

/// What the runtime needs from a platform. Name the one in use with [`port!`](crate::port!).
///
/// On RV64 the defaults are `rdtime` and the fences that NVIDIA's DPA code uses, so an empty impl
/// is a port for a ring in DPA heap. It has been run only under QEMU.
///
/// # Safety
///
/// No method may panic or record. [`current_lane`](Self::current_lane) and [`stack`](Self::stack)
/// must keep to what they describe.
pub unsafe trait Port {
    /// Reads the device-wide timer.
    #[cfg(target_arch = "riscv64")]
    #[inline]
    fn timer() -> u64 {
        let ticks;
        // SAFETY: reads a counter and nothing else.
        unsafe { core::arch::asm!("rdtime {}", out(reg) ticks, options(nomem, nostack)) };
        ticks
    }

    /// Reads the device-wide timer.
    #[cfg(not(target_arch = "riscv64"))]
    fn timer() -> u64;

    /// Makes this thread's earlier stores visible before any of its later ones.
    #[inline]
    fn write_back() {
        // Rust's atomic fences leave out the I/O bits.
        #[cfg(target_arch = "riscv64")]
        // SAFETY: a fence changes no state.
        unsafe {
            core::arch::asm!("fence ow, ow", options(nostack));
        }
        #[cfg(not(target_arch = "riscv64"))]
        core::sync::atomic::fence(Ordering::AcqRel);
    }

    /// Makes this thread's later loads see what others have written back.
    #[inline]
    fn invalidate() {
        #[cfg(target_arch = "riscv64")]
        // SAFETY: a fence changes no state.
        unsafe {
            core::arch::asm!("fence ir, ir", options(nostack));
        }
        #[cfg(not(target_arch = "riscv64"))]
        core::sync::atomic::fence(Ordering::Acquire);
    }

    /// A place that only the calling thread uses, and that lives as long as that thread. Without
    /// one, a panic or trap is recorded in a lane claimed for the purpose.
    #[inline]
    fn current_lane() -> Option<NonNull<CurrentLane>> {
        None
    }

    /// The readable addresses of the calling thread's stack. A backtrace follows frame pointers
    /// only within them.
    #[inline]
    fn stack() -> Range<usize> {
        0..0
    }
}

/// Where a thread keeps the lane that it holds, for code that is not handed one.
#[derive(Debug)]
#[repr(transparent)]
pub struct CurrentLane(pub(crate) Cell<*mut Writer>);

impl CurrentLane {
    /// Holds no lane. All zeros are the same.
    pub const fn new() -> Self {
        Self(Cell::new(ptr::null_mut()))
    }
}

impl Default for CurrentLane {
    fn default() -> Self {
        Self::new()
    }
}

/// Makes a [`Port`] the image's own. Call it once in an image that does not use
/// [`entry!`](crate::entry!).
///
/// ```standalone_crate
/// struct Dpa;
///
/// // SAFETY: the methods neither panic nor record.
/// unsafe impl dpa_runtime::Port for Dpa {
///     # fn timer() -> u64 { 0 }
/// }
///
/// dpa_runtime::port!(Dpa);
/// ```
#[macro_export]
macro_rules! port {
    ($port:ty) => {
        const _: () = {
            #[unsafe(no_mangle)]
            extern "C" fn dpa_trace_port_timer() -> u64 {
                <$port as $crate::Port>::timer()
            }
            #[unsafe(no_mangle)]
            extern "C" fn dpa_trace_port_write_back() {
                <$port as $crate::Port>::write_back()
            }
            #[unsafe(no_mangle)]
            extern "C" fn dpa_trace_port_invalidate() {
                <$port as $crate::Port>::invalidate()
            }
            #[unsafe(no_mangle)]
            extern "C" fn dpa_trace_port_current_lane()
            -> ::core::option::Option<::core::ptr::NonNull<$crate::CurrentLane>> {
                <$port as $crate::Port>::current_lane()
            }
            #[unsafe(no_mangle)]
            extern "C" fn dpa_trace_port_stack(bounds: &mut [usize; 2]) {
                let stack = <$port as $crate::Port>::stack();
                *bounds = [stack.start, stack.end];
            }
        };
    };
}

unsafe extern "C" {
    safe fn dpa_trace_port_timer() -> u64;
    safe fn dpa_trace_port_write_back();
    safe fn dpa_trace_port_invalidate();
    safe fn dpa_trace_port_current_lane() -> Option<NonNull<CurrentLane>>;
    safe fn dpa_trace_port_stack(bounds: &mut [usize; 2]);
}

/// Every step by which the writer touches the world, so that tests can run the real writer on a
/// model of the DPA's memory and clocks. Images use `Linked`.
///
/// # Safety
///
/// As for [`Port`].
pub unsafe trait Machine {
    /// Reads this execution unit's cycle counter.
    fn cycles() -> u64;
    /// See [`Port::timer`].
    fn timer() -> u64;
    /// See [`Port::write_back`].
    fn write_back();
    /// See [`Port::invalidate`].
    fn invalidate();
    /// See [`Port::current_lane`].
    fn current_lane() -> Option<NonNull<CurrentLane>>;

    /// `amoswap`.
    ///
    /// # Safety
    ///
    /// `word` lies in an atomics-only line of a ring.
    #[inline]
    unsafe fn swap(word: *mut u64, value: u64) -> u64 {
        // SAFETY: the word is aligned, lives as long as the ring, and changes only atomically.
        unsafe { AtomicU64::from_ptr(word) }.swap(value, Ordering::AcqRel)
    }

    /// `amoadd`.
    ///
    /// # Safety
    ///
    /// As for [`Self::swap`].
    #[inline]
    unsafe fn add(word: *mut u64, amount: u64) -> u64 {
        // SAFETY: as in `swap`.
        unsafe { AtomicU64::from_ptr(word) }.fetch_add(amount, Ordering::Relaxed)
    }
}

/// The machine whose port the linker supplies.
#[derive(Debug)]
pub struct Linked;

// SAFETY: each method forwards to the image's `Port`, which makes the same promises.
unsafe impl Machine for Linked {
    #[inline(always)]
    fn cycles() -> u64 {
        cycles()
    }

    #[inline]
    fn timer() -> u64 {
        dpa_trace_port_timer()
    }

    #[inline]
    fn write_back() {
        dpa_trace_port_write_back();
    }

    #[inline]
    fn invalidate() {
        dpa_trace_port_invalidate();
    }

    #[inline]
    fn current_lane() -> Option<NonNull<CurrentLane>> {
        dpa_trace_port_current_lane()
    }
}

pub(crate) fn stack() -> Range<usize> {
    let mut bounds = [0; 2];
    dpa_trace_port_stack(&mut bounds);
    bounds[0]..bounds[1]
}

#[inline(always)]
pub(crate) fn cycles() -> u64 {
    let cycles;
    // SAFETY: each branch reads a counter and nothing else.
    unsafe {
        #[cfg(target_arch = "riscv64")]
        core::arch::asm!("rdcycle {}", out(reg) cycles, options(nomem, nostack));
        #[cfg(target_arch = "aarch64")]
        core::arch::asm!("mrs {}, cntvct_el0", out(reg) cycles, options(nomem, nostack));
        #[cfg(target_arch = "x86_64")]
        {
            cycles = core::arch::x86_64::_rdtsc();
        }
    }
    cycles
}
