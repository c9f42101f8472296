//! An image as a DPA would have it: its own port, a static ring and no board. It records the whole
//! vocabulary and does nothing else, so that tests can read its machine code.

#![cfg_attr(target_os = "none", no_std, no_main)]

use dpa_runtime::{Exit, Port, event, kernel_enter, kernel_exit, span};

struct Dpa;

// SAFETY: the methods neither panic nor record.
unsafe impl Port for Dpa {
    #[cfg(not(target_arch = "riscv64"))]
    fn timer() -> u64 {
        0
    }
}

dpa_runtime::port!(Dpa);

dpa_runtime::static_ring! {
    fn ring;
    lanes: 3, chunks: 5, chunk_size: 320,
    timer_hz: 1_000_000, cycle_hz: 1_800_000_000,
}

#[derive(serde::Serialize, postcard_schema::Schema)]
struct Range(u64, Option<i16>);

#[cfg_attr(target_os = "none", unsafe(export_name = "_start"))]
extern "C" fn kernel(rank: u32, text: &&str, float: f64) {
    let lane = ring().claim(rank);
    kernel_enter!(&lane, "bare", rank, rank);
    let span =
        span!(&lane, "fields", text: &str = text, bytes: &[u8] = text.as_bytes(), float: f64);
    event!(&lane, "serde", range: Range = Range(rank.into(), Some(rank as i16)));
    drop(span);
    fabric::record_vocabulary(&lane, rank);
    kernel_exit!(&lane, Exit::Return);
}

/// The linker drops this unless some code can panic.
#[cfg(target_os = "none")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {
        core::hint::spin_loop();
    }
}

#[cfg(not(target_os = "none"))]
fn main() {
    kernel(0, &"text", 0.5);
}
