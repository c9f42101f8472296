//! A bounded list of return addresses.

use crate::encode::{Encode, put_byte, put_varint64, zigzag};
use crate::encoding::Output;
use crate::{port, site};

/// The most frames kept. A native panic spends about ten inside the standard library.
const MAX_FRAMES: usize = 32;

/// Return addresses, innermost first, as distances from the site table: short as varints, and the
/// same wherever the image was loaded.
#[derive(Default)]
pub(crate) struct Backtrace(heapless::Vec<u64, MAX_FRAMES>);

impl Backtrace {
    #[inline(always)]
    pub(crate) fn from_here() -> Self {
        #[cfg(not(target_arch = "riscv64"))]
        let frame = 0;
        #[cfg(target_arch = "riscv64")]
        let frame: usize;
        #[cfg(target_arch = "riscv64")]
        // SAFETY: copies a register.
        unsafe {
            core::arch::asm!("mv {}, s0", out(reg) frame, options(nomem, nostack));
        }
        Self::default().walk(frame)
    }

    pub(crate) fn from_trap(pc: usize, frame: usize) -> Self {
        let mut backtrace = Self::default();
        backtrace.push_exact(pc);
        backtrace.walk(frame)
    }

    /// Adds a return address, and says whether there was room.
    pub(crate) fn push(&mut self, address: usize) -> bool {
        self.0.push(zigzag(address.wrapping_sub(site::table_address()) as i64)).is_ok()
    }

    /// Adds the address of an instruction. The host looks up the byte before each address.
    pub(crate) fn push_exact(&mut self, pc: usize) -> bool {
        self.push(pc.wrapping_add(1))
    }

    /// Follows RISC-V frame pointers, each of which has the return address and the caller's frame
    /// pointer just below it. Code built without them leaves any value in `s0`, so none is trusted.
    fn walk(mut self, mut frame: usize) -> Self {
        let stack = port::stack();
        let mut lowest = stack.start.saturating_add(16);
        while frame & 7 == 0 && (lowest..=stack.end).contains(&frame) {
            let record = core::ptr::with_exposed_provenance::<[usize; 2]>(frame.wrapping_sub(16));
            // SAFETY: aligned, and within what the port says can be read.
            let [caller, address] = unsafe { record.read_volatile() };
            if address == 0 || !self.push(address) {
                break;
            }
            lowest = frame.saturating_add(16);
            frame = caller;
        }
        self
    }

    /// The innermost frames that fit `room` bytes.
    pub(crate) fn within(&self, room: usize) -> Frames<'_> {
        let mut frames = Frames(&self.0);
        while let Frames([inner @ .., _]) = frames
            && frames.reserve(0) > room
        {
            frames = Frames(inner);
        }
        frames
    }
}

/// A postcard sequence of `i64`.
#[derive(Clone, Copy)]
pub(crate) struct Frames<'a>(&'a [u64]);

// SAFETY: the length is that of a one-byte count and of each frame's varint.
unsafe impl Encode for Frames<'_> {
    fn reserve(self, length: usize) -> usize {
        let varint = |value: u64| (1..10).take_while(|bytes| value >> (7 * bytes) != 0).count() + 1;
        self.0
            .iter()
            .fold(length.wrapping_add(1), |length, &frame| length.wrapping_add(varint(frame)))
    }

    unsafe fn write(self, out: Output) -> Output {
        // SAFETY: the caller gives that room, and a varint takes no more than its value needs.
        unsafe {
            let first = put_byte(out.next(), self.0.len() as u8);
            out.moved_to(self.0.iter().fold(first, |next, &frame| put_varint64(next, frame)))
        }
    }
}
