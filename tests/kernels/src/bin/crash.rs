//! Its last thread panics three calls deep, on a message that says it is longer than it is.

#![cfg_attr(target_os = "none", no_std, no_main)]

use core::hint::black_box;

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, Lane, event, kernel_enter, kernel_exit, span};

dpa_runtime::entry!(kernel);

fn kernel(thread: &Thread) {
    let lane = thread.ring().claim(thread.rank());
    kernel_enter!(&lane, "crash", thread.rank(), thread.count());
    let length = if thread.rank() + 1 == thread.count() { 9 } else { 3 };
    let sum = handle(&lane, black_box(&[length, 10, 20, 30]));
    assert_eq!(sum, 60);
    kernel_exit!(&lane, Exit::Finish);
}

#[inline(never)]
fn handle(lane: &Lane, message: &[u8]) -> u32 {
    let _span = span!(lane, "handle", message: &[u8]);
    let sum = checksum(message);
    event!(lane, "checked", sum: u32);
    sum
}

// Inlined, so that its frame can come only from DWARF.
#[inline(always)]
fn checksum(message: &[u8]) -> u32 {
    payload(message).iter().map(|&byte| u32::from(byte)).sum()
}

#[inline(never)]
fn payload(message: &[u8]) -> &[u8] {
    let (length, rest) = (usize::from(message[0]), &message[1..]);
    assert!(length <= rest.len(), "a payload of {length} bytes in a message of {}", message.len());
    &rest[..length]
}
