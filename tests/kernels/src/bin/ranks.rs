//! One of two processes of a job, by `--arg`. Rank 0 signals three of rank 1's sync events. Rank 1
//! waits on two, and its waits end when it is asked to stop, since no fabric joins two devices.

#![cfg_attr(target_os = "none", no_std, no_main)]

use dpa_runtime::board::Thread;
use dpa_runtime::{
    Exit, Object, Update, declare, kernel_enter, kernel_exit, remote_signal, wait_begin, wait_end,
};

dpa_runtime::entry!(kernel);

fn kernel(thread: &Thread) {
    let (lane, rank) = (thread.ring().claim(thread.rank()), thread.arg().unwrap_or(0));
    kernel_enter!(&lane, "ranks", thread.rank(), thread.count());
    for key in 0..3 {
        // Each rank has handles of its own.
        let handle = 0x1000 * (rank + 1) + key;
        declare!(&lane, "ready", handle, Object::SyncEvent, key);
        if rank == 0 {
            remote_signal!(&lane, handle, 1, Update::Add);
        } else if key < 2 {
            wait_begin!(&lane, handle, 0, u64::MAX);
            fabric::spin(thread, || thread.stop_requested().then_some(()));
            wait_end!(&lane, handle);
        }
    }
    kernel_exit!(&lane, Exit::Finish);
}
