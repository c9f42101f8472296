//! A kernel against the Rust runtime of the first release. It is never to be edited.

#![cfg_attr(target_os = "none", no_std, no_main)]

use dpa_runtime::board::Thread;
use dpa_runtime::*;

entry!(kernel);

#[instrument]
fn stage(lane: &Lane, peer: u32) {
    event!(lane, category: 2, "post", #[hex] qp: u32 = 17, #[fixed] at: u64 = 8, #[max(2)] tag: &str = "abc", peer: u32);
}

fn kernel(thread: &Thread) {
    let lane = thread.ring().claim(thread.rank());
    kernel_enter!(&lane, "promise", thread.rank(), thread.count(), launch = thread.arg().unwrap_or(7));
    stage(&lane, 1);
    declare!(&lane, "ready", 1, Object::SyncEvent, 2);
    remote_signal!(&lane, 1, 2, Update::Add);
    signal!(&lane, 1, 2, Update::Set);
    wait_begin!(&lane, 1, 0, 255);
    wait_end!(&lane, 1);
    rdma_post!(&lane, 1, 2, Opcode::Write, 3, 4, 5);
    poll_begin!(&lane, 1);
    poll_end!(&lane, 1, 2);
    completion!(&lane, 1, 0, 5);
    completion_error!(&lane, 1, 13, 6, 2);
    acknowledge!(&lane, 1, 2);
    rearm!(&lane, 1);
    drop(channel_send!(&lane, 1, 2));
    drop(channel_receive!(&lane, 1));
    notify!(&lane, 1);
    kernel_yield!(&lane);
    drop(span!(&lane, "span"));
    counter!(&lane, "depth", -3);
    flow_begin!(&lane, "request", 1);
    flow_end!(&lane, "request", 1);
    error!(&lane, "bad", is_armed: bool = lane.is_armed());
    lane.flush();
    kernel_exit!(&lane, Exit::Finish);
}
