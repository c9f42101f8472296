//! Writes a million reference events to stdout, as defmt-rtt would send them. It runs under
//! `qemu-riscv64`, at an address from which defmt's own linker script can be reached.

#![no_std]
#![no_main]

use core::arch::asm;
use core::sync::atomic::{AtomicU64, Ordering};

/// Linux's numbers.
const WRITE: usize = 64;
const EXIT: usize = 93;

fn call(number: usize, arguments: [usize; 3]) {
    let [first, second, third] = arguments;
    // SAFETY: neither of the two calls writes to memory.
    unsafe {
        asm!("ecall", in("a7") number, inout("a0") first => _, in("a1") second, in("a2") third)
    };
}

struct Frame {
    encoder: defmt::Encoder,
    bytes: [u8; 64],
    length: usize,
}

static mut FRAME: Frame = Frame { encoder: defmt::Encoder::new(), bytes: [0; 64], length: 0 };
static CYCLES: AtomicU64 = AtomicU64::new(1 << 32);

defmt::timestamp!("{=u64}", CYCLES.fetch_add(40, Ordering::Relaxed));

fn encode(step: impl FnOnce(&mut defmt::Encoder, &mut dyn FnMut(&[u8]))) -> &'static mut Frame {
    let frame = &raw mut FRAME;
    // SAFETY: there is one thread, and no caller keeps the reference.
    let frame = unsafe { &mut *frame };
    step(&mut frame.encoder, &mut |more| {
        frame.bytes[frame.length..][..more.len()].copy_from_slice(more);
        frame.length += more.len();
    });
    frame
}

#[defmt::global_logger]
struct Logger;

// SAFETY: there is one thread, and nothing logs while it is logging.
unsafe impl defmt::Logger for Logger {
    fn acquire() {
        encode(|encoder, out| encoder.start_frame(out));
    }

    unsafe fn write(bytes: &[u8]) {
        encode(|encoder, out| encoder.write(bytes, out));
    }

    unsafe fn release() {
        let frame = encode(|encoder, out| encoder.end_frame(out));
        call(
            WRITE,
            [1, frame.bytes.as_ptr().expose_provenance(), core::mem::take(&mut frame.length)],
        );
    }

    unsafe fn flush() {}
}

#[unsafe(no_mangle)]
extern "C" fn _start() {
    for i in 0..1_000_000_u32 {
        defmt::info!("post qp={=u32} len={=u32}", i & 63, 64 << (i & 7));
    }
    call(EXIT, [0; 3]);
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {
        call(EXIT, [1; 3]);
    }
}
