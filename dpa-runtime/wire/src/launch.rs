//! How `dpa-trace run` starts an image on the `native` and `qemu` devices. A DPA has none of this.
//!
//! Host and board share one piece of memory. Under QEMU it is the guest's RAM, which starts with
//! the image; a native process maps it from [`MEMORY_VARIABLE`].

use core::sync::atomic::AtomicU64;

/// The first eight bytes of a [`Launch`].
pub const MAGIC: u64 = u64::from_le_bytes(*b"DPA-RUN1");
/// The environment variable that gives a native process the path of the shared memory.
pub const MEMORY_VARIABLE: &str = "DPA_TRACE_MEMORY";
/// Where QEMU's RAM starts, and its harts too.
pub const RAM: u64 = 0x8000_0000;
/// Offset of the [`Launch`] in the shared memory, and so the most room for an image.
pub const OFFSET: usize = 32 << 20;
/// Offset of the harts' stacks.
pub const STACKS: usize = OFFSET + 4096;
/// Each hart's stack has two to this power bytes.
pub const STACK_SHIFT: u32 = 16;
/// The most harts.
pub const MAX_HARTS: u32 = 256;
/// Offset of the ring.
pub const RING: usize = STACKS + ((MAX_HARTS as usize) << STACK_SHIFT);
/// The rate of QEMU's `rdtime`.
pub const QEMU_TIMER_HZ: u64 = 10_000_000;
/// The rate of a native process's timer.
pub const NATIVE_TIMER_HZ: u64 = 1_000_000_000;

/// The launch's arguments, and the few signals that pass between host and board.
#[repr(C)]
#[derive(Debug)]
pub struct Launch {
    /// Host: [`MAGIC`].
    pub magic: AtomicU64,
    /// Host: how many threads to start.
    pub threads: AtomicU64,
    /// Host: the kernel's argument.
    pub arg: AtomicU64,
    /// Host: 1 if the user gave `arg`.
    pub has_arg: AtomicU64,
    /// Host: 1 lets the threads start.
    pub go: AtomicU64,
    /// Host: 1 asks the kernel to end.
    pub stop: AtomicU64,
    /// Board: its timer, stored over and over until `go`, for the host to pair with its own clock.
    pub timer: AtomicU64,
    /// Board: 1 once a thread has panicked or trapped.
    pub failed: AtomicU64,
    /// Host, for other readers: the paired timer.
    pub paired_timer: AtomicU64,
    /// Host, for other readers: its monotonic clock at `paired_timer`, in nanoseconds.
    pub paired_monotonic: AtomicU64,
    /// Host, for other readers: how far off the pair may be, in nanoseconds. 0 means "no pair".
    pub paired_error: AtomicU64,
    /// Host, for other readers: 0 while the device lives, then how it ended.
    pub ended: AtomicU64,
    /// Another reader, for the host: 1 once it is ready for the start.
    pub has_reader: AtomicU64,
}
