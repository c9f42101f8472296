//! The fabric's calls, each with its events.

/// Declares a [`Queue`](crate::Queue)'s three handles under one key.
#[macro_export]
macro_rules! declare_queue {
    ($lane:expr, $queue:expr, $key:expr) => {{
        use dpa_runtime::{Object, declare};
        let (queue, key): (&$crate::Queue, u64) = ($queue, $key);
        declare!($lane, "sends", queue.send_side().0, Object::Queue, key);
        declare!($lane, "receives", queue.receive_side().0, Object::Queue, key);
        declare!(
            $lane,
            "completions",
            $crate::handle(&queue.completions),
            Object::CompletionQueue,
            key
        );
    }};
}

/// Waits until a [`SyncEvent`](crate::SyncEvent) is above a threshold.
#[macro_export]
macro_rules! wait_gt {
    ($lane:expr, $thread:expr, $event:expr, $threshold:expr) => {{
        let (event, threshold): (&$crate::SyncEvent, u64) = ($event, $threshold);
        dpa_runtime::wait_begin!($lane, $crate::handle(event), threshold, u32::MAX.into());
        $crate::spin($thread, || (event.get() & u64::from(u32::MAX) > threshold).then_some(()));
        dpa_runtime::wait_end!($lane, $crate::handle(event));
    }};
}

/// Sets a [`SyncEvent`](crate::SyncEvent), or adds to it.
#[macro_export]
macro_rules! update {
    ($lane:expr, $event:expr, $update:expr, $value:expr) => {{
        let (event, value): (&$crate::SyncEvent, u64) = ($event, $value);
        dpa_runtime::signal!($lane, $crate::handle(event), value, $update);
        if $update == dpa_runtime::Update::Add { event.add(value) } else { event.set(value) }
    }};
}

/// Posts to a [`Queue`](crate::Queue): `post!(lane, queue, peer, flags, write(target, value))`, and
/// likewise `signal(event, value)` and `send(peer, message)`; or `post!(lane, queue, receive)`.
#[macro_export]
macro_rules! post {
    ($lane:expr, $queue:expr, receive) => {{
        $crate::post!(@record $lane, $queue.receive_side(), 0, Receive, 0);
        $queue.receive();
    }};
    ($lane:expr, $queue:expr, $peer:expr, $flags:expr, write($target:expr, $value:expr)) => {{
        $crate::post!(@record $lane, $queue.send_side(), $peer, Write, $flags);
        $queue.write($target, $value, $flags);
    }};
    ($lane:expr, $queue:expr, $peer:expr, $flags:expr, send($target:expr, $message:expr)) => {{
        $crate::post!(@record $lane, $queue.send_side(), $peer, Send, $flags);
        $queue.send($target, $message, $flags);
    }};
    ($lane:expr, $queue:expr, $peer:expr, $flags:expr, signal($event:expr, $value:expr)) => {{
        $crate::post!(@record $lane, $queue.send_side(), $peer, Signal, $flags);
        dpa_runtime::remote_signal!($lane, $crate::handle($event), $value, dpa_runtime::Update::Add);
        $queue.signal($event, $value, $flags);
    }};
    (@record $lane:expr, $side:expr, $peer:expr, $opcode:ident, $flags:expr) => {{
        let (queue, ordinal) = $side;
        dpa_runtime::rdma_post!($lane, queue, $peer as u32, dpa_runtime::Opcode::$opcode, 8, $flags, ordinal);
    }};
}

/// Spins for a queue's next [`Completion`](crate::Completion), and acknowledges it. One with an
/// error ends the kernel.
#[macro_export]
macro_rules! next_completion {
    ($lane:expr, $thread:expr, $queue:expr) => {{
        let completions: &$crate::CompletionQueue = &$queue.completions;
        let handle = $crate::handle(completions);
        let found = completions.take().unwrap_or_else(|| {
            dpa_runtime::poll_begin!($lane, handle);
            let (found, misses) = $crate::spin($thread, || completions.take());
            dpa_runtime::poll_end!($lane, handle, misses + 1);
            found
        });
        if found.kind == $crate::Completion::SEND_ERROR {
            dpa_runtime::completion_error!($lane, handle, found.kind, found.index, 0x16);
            panic!("send {} found no receive posted", found.index);
        }
        dpa_runtime::completion!($lane, handle, found.kind, found.index);
        dpa_runtime::acknowledge!($lane, handle, 1);
        completions.acknowledge(1);
        found
    }};
}
