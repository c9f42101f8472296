//! Times each kind of record with a span. Under `--count-instructions` a nanosecond is an instruction.
//!
//! Each subject is a function that is called `--arg` times through a pointer, so that nothing is
//! hoisted out of the loop. `cargo xtask bench` subtracts a function that only returns. The kernel
//! needs two lanes: one for the spans, and one for the subjects that claim their own.

#![cfg_attr(target_os = "none", no_std, no_main)]

use core::hint::black_box;

use dpa_runtime::board::Thread;
use dpa_runtime::{
    Exit, Lane, Opcode, Ring, acknowledge, completion, event, kernel_enter, kernel_exit, rdma_post,
    rearm, span, wait_begin, wait_end,
};

dpa_runtime::entry!(kernel);

/// A handle as large as DOCA's are.
const QUEUE: u64 = 0x7f12_a4c0_8840;
/// The ring's address on the `qemu` device, the only one that counts instructions.
const RING: u64 = 0x8300_1000;

type Subject = extern "C" fn(&Lane, u64, u32, u32);

extern "C" fn empty(_: &Lane, _: u64, _: u32, _: u32) {}

/// The benchmark masks this category.
extern "C" fn masked(lane: &Lane, _: u64, qp: u32, len: u32) {
    event!(lane, category: 7, "post", qp: u32, len: u32);
}

extern "C" fn reference(lane: &Lane, _: u64, qp: u32, len: u32) {
    event!(lane, "post", qp: u32, len: u32);
}

extern "C" fn spanned(lane: &Lane, _: u64, qp: u32, len: u32) {
    let _span = span!(lane, "post", qp: u32, len: u32);
}

extern "C" fn post(lane: &Lane, queue: u64, qp: u32, len: u32) {
    rdma_post!(lane, queue, 0, Opcode::Write, len.into(), 1, qp.into());
}

extern "C" fn wait(lane: &Lane, object: u64, qp: u32, _: u32) {
    wait_begin!(lane, object, qp.into(), u64::MAX);
    wait_end!(lane, object);
}

/// Attaches anew, as a handler does that is given the ring's address.
#[inline(always)]
fn claim(ring: u64) -> Lane {
    // SAFETY: `kernel` passes 0 or the address of the board's ring.
    unsafe { Ring::attach(core::ptr::with_exposed_provenance_mut(ring as usize)) }.claim(0)
}

extern "C" fn activation(_: &Lane, ring: u64, _: u32, _: u32) {
    let lane = claim(ring);
    kernel_enter!(&lane, "activation", 0, 1);
    kernel_exit!(&lane, Exit::Reschedule);
}

extern "C" fn ringless(_: &Lane, ring: u64, _: u32, _: u32) {
    let lane = claim(ring);
    kernel_enter!(&lane, "ringless", 0, 1);
    kernel_exit!(&lane, Exit::Reschedule);
}

extern "C" fn handler(_: &Lane, ring: u64, qp: u32, len: u32) {
    let (completions, queue, lane) = (ring + 64, ring + 128, claim(ring));
    kernel_enter!(&lane, "handler", 0, 1);
    completion!(&lane, completions, 1, qp);
    rdma_post!(&lane, queue, 0, Opcode::Send, len.into(), 1, qp.into());
    acknowledge!(&lane, completions, 1);
    rearm!(&lane, completions);
    kernel_exit!(&lane, Exit::Reschedule);
}

#[inline(never)]
fn repeat(lane: &Lane, subject: &str, function: Subject, handle: u64, times: u32) {
    let _span = span!(lane, category: 6, "repeat", subject: &str);
    for i in 0..times {
        black_box(function)(lane, handle, i & 63, 64 << (i & 7));
    }
}

fn kernel(thread: &Thread) {
    if thread.rank() != 0 {
        return;
    }
    let ring = if cfg!(target_os = "none") { RING } else { 0 };
    let lane = thread.ring().claim(1);
    kernel_enter!(&lane, "cost", 0, 1);
    for (subject, function, handle) in [
        ("empty", empty as Subject, 0),
        ("masked", masked, 0),
        ("reference", reference, 0),
        ("spanned", spanned, 0),
        ("post", post, QUEUE),
        ("wait", wait, QUEUE),
        ("activation", activation, ring),
        ("handler", handler, ring),
        ("ringless", ringless, 0),
    ] {
        repeat(&lane, subject, function, handle, thread.arg().unwrap_or(1000) as u32);
    }
    kernel_exit!(&lane, Exit::Finish);
}
