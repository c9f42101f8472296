//! Turns a fault's return addresses into the frames that a user wants to see.

use crate::image::{Frame, Image};

fn is_in(frame: &Frame, modules: &[&str]) -> bool {
    let path = frame.function.as_deref().map(|function| function.trim_start_matches('<'));
    path.is_some_and(|path| modules.iter().any(|module| path.starts_with(module)))
}

/// Leaves out the handler that recorded the fault, and the board that started the kernel.
pub(super) fn symbolize(distances: &[i64], image: &Image) -> Vec<Frame> {
    let mut frames: Vec<_> =
        distances.iter().flat_map(|&distance| image.frames(distance)).collect();
    let panicking = |frame: &Frame| is_in(frame, &["core::panicking::"]);
    if let Some(first) = frames.iter().position(panicking) {
        let handler = first + frames[first..].iter().take_while(|frame| panicking(frame)).count();
        frames.drain(..handler);
    }
    let starts_kernel = |frame: &Frame| {
        is_in(frame, &["dpa_runtime::board::native::start", "dpa_runtime::board::qemu::main"])
    };
    if let Some(start) = frames.iter().position(starts_kernel).filter(|&start| start > 0) {
        frames.truncate(start);
    }
    frames
}

/// The innermost frame outside Rust's own libraries, where an `unwrap` or a bad pointer came from.
pub(super) fn culprit(mut frames: Vec<Frame>) -> Frame {
    let users =
        |frame: &Frame| frame.function.is_some() && !is_in(frame, &["core::", "alloc::", "std::"]);
    frames.iter().position(users).map(|at| frames.swap_remove(at)).unwrap_or_default()
}
