//! Logs the reference event through defmt-rtt, on the emulated board.

#![no_std]
#![no_main]

use core::arch::asm;
use core::hint::black_box;

use defmt_rtt as _;
use dpa_runtime::board::Thread;

dpa_runtime::entry!(kernel);

defmt::timestamp!("{=u64}", {
    let cycles: u64;
    // SAFETY: it only reads a counter.
    unsafe { asm!("rdcycle {}", out(reg) cycles) };
    cycles
});

/// Masks interrupts, which is what a single hart needs.
struct OneHart;
critical_section::set_impl!(OneHart);

// SAFETY: one hart runs, and it takes no interrupt in between.
unsafe impl critical_section::Impl for OneHart {
    unsafe fn acquire() -> usize {
        let status;
        // SAFETY: the board runs in machine mode.
        unsafe { asm!("csrrci {}, mstatus, 8", out(reg) status) };
        status
    }

    unsafe fn release(status: usize) {
        // SAFETY: as above.
        unsafe { asm!("csrs mstatus, {}", in(reg) status & 8) };
    }
}

extern "C" fn empty(_: u32, _: u32) {}

extern "C" fn logged(qp: u32, len: u32) {
    defmt::info!("post qp={=u32} len={=u32}", qp, len);
}

fn kernel(_: &Thread) {
    for subject in [empty, logged] {
        (0..1000).for_each(|i| black_box(subject)(i & 63, 64 << (i & 7)));
    }
}
