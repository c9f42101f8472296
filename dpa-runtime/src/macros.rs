//! The recording macros. Each passes `$crate` on, so that it works under any name for this crate.

/// Opens an example in which `lane` is held, of a ring in that example's own memory.
macro_rules! example {
    () => {
        "
```standalone_crate
# use dpa_runtime::*;
# struct Host;
# unsafe impl Port for Host { fn timer() -> u64 { 0 } }
# port!(Host);
# static_ring! { fn ring; lanes: 1, chunks: 2, chunk_size: 1024, timer_hz: 1000, cycle_hz: 1000 }
# let lane = ring().claim(0);
# assert!(lane.is_armed());"
    };
}

/// Records an event with named, typed fields.
#[doc = example!()]
/// #[derive(serde::Serialize, postcard_schema::Schema)]
/// struct Route { port: u16 }
///
/// let (i, len, addr, state, path, route) = (7, 128, 0x1000, 1, "/a", Route { port: 80 });
/// event!(&lane, "post", qp: u32 = i & 63, len: u32);
/// event!(&lane, category: 2, "map", #[fixed] addr: u64, #[names(idle, busy)] state: u8);
/// event!(&lane, "open", #[max(128)] path: &str, route: Route);
/// ```
///
/// A field is `name: Type = value`, or `name: Type` for the variable of that name. Values are
/// evaluated only if the event's class is not masked. Every recording macro takes such fields after
/// its own arguments.
///
/// | Type | Written as |
/// |---|---|
/// | `u8` to `u64`, `i8` to `i64`, `usize`, `isize`, `bool`, `f32`, `f64` | inline |
/// | `&str`, `&[u8]` | at most 64 bytes, and the number cut |
/// | any other that has `serde::Serialize` and `postcard_schema::Schema` | at most 64 bytes of postcard |
///
/// | Hint | Effect |
/// |---|---|
/// | `#[hex]` | shows an integer in hex |
/// | `#[fixed]` | writes a `u32`, `u64` or `usize` at full width, and shows it in hex |
/// | `#[names(a, b, c = 7)]` | shows an integer by name |
/// | `#[max(128)]` | moves the bound of 64 bytes, up to 2048 |
///
/// `category: 0` to `7` before the name puts an event, span, counter or flow in a class that the host
/// can mask apart. The default is 0.
#[macro_export]
macro_rules! event {
    ($($arguments:tt)*) => { $crate::__private::record!($crate event $($arguments)*) };
}

/// Begins a span, which ends when the returned [`Span`](crate::Span) is dropped.
#[doc = example!()]
/// for peer in 0..4 {
///     let _span = span!(&lane, "stage", peer: u32);
///     event!(&lane, "inside");
/// }
/// ```
#[macro_export]
macro_rules! span {
    ($($arguments:tt)*) => { $crate::__private::record!($crate span $($arguments)*) };
}

/// Begins a span that is a unit of work, which ends when the returned [`Unit`](crate::Unit) is dropped.
#[doc = example!()]
/// for len in [64, 1500, 64] {
///     let _unit = unit!(&lane, "packet", len: u32);
///     event!(&lane, "lookup");
/// }
/// ```
///
/// The host can sample units, and keep only the slow ones. An activation is a unit already, so this
/// is for a handler that loops. Within another such span, it is an ordinary span.
#[macro_export]
macro_rules! unit {
    ($($arguments:tt)*) => { $crate::__private::record!($crate unit $($arguments)*) };
}

/// Records a counter's new value, an `i64`.
#[doc = example!()]
/// counter!(&lane, "depth", -3);
/// ```
#[macro_export]
macro_rules! counter {
    ($($arguments:tt)*) => { $crate::__private::record!($crate counter $($arguments)*) };
}

/// Starts a flow, which any lane may end under the same name and `u64` id.
#[doc = example!()]
/// flow_begin!(&lane, "request", 17);
/// flow_end!(&lane, "request", 17);
/// ```
#[macro_export]
macro_rules! flow_begin {
    ($($arguments:tt)*) => { $crate::__private::record!($crate flow_begin $($arguments)*) };
}

/// Ends a flow: `flow_end!(&lane, "request", id)`.
///
/// [`flow_begin!`](crate::flow_begin!) has an example.
#[macro_export]
macro_rules! flow_end {
    ($($arguments:tt)*) => { $crate::__private::record!($crate flow_end $($arguments)*) };
}

/// Records a fault and publishes. The kernel goes on.
#[doc = example!()]
/// error!(&lane, "bad_length", len: u32 = 9);
/// ```
#[macro_export]
macro_rules! error {
    ($($arguments:tt)*) => { $crate::__private::record!($crate error $($arguments)*) };
}

/// Records the start of an activation. `launch = id` is optional, and tells launches apart that run at
/// once, since their ranks collide.
#[doc = example!()]
/// let (rank, threads, other_thread) = (0, 16, 0x2000);
/// kernel_enter!(&lane, "all_to_all", rank, threads, launch = 7);
/// notify!(&lane, other_thread);
/// kernel_yield!(&lane);
/// kernel_exit!(&lane, Exit::Finish);
/// assert!(!lane.is_armed());
/// ```
#[macro_export]
macro_rules! kernel_enter {
    ($($arguments:tt)*) => { $crate::__private::record!($crate kernel_enter $($arguments)*) };
}

/// Ends the activation: `kernel_exit!(&lane, Exit::Finish)`.
///
/// It closes open spans, publishes, releases the lane and disarms the handle. Call it before
/// `thread_finish` or `thread_reschedule`, which never return and so run no `Drop`.
///
/// [`kernel_enter!`](crate::kernel_enter!) has an example.
#[macro_export]
macro_rules! kernel_exit {
    ($($arguments:tt)*) => { $crate::__private::record!($crate kernel_exit $($arguments)*) };
}

/// Records that the thread is about to yield, and publishes: `kernel_yield!(&lane)`.
///
/// [`kernel_enter!`](crate::kernel_enter!) has an example.
#[macro_export]
macro_rules! kernel_yield {
    ($($arguments:tt)*) => { $crate::__private::record!($crate kernel_yield $($arguments)*) };
}

/// Records that another thread is woken: `notify!(&lane, target)`.
///
/// [`kernel_enter!`](crate::kernel_enter!) has an example.
#[macro_export]
macro_rules! notify {
    ($($arguments:tt)*) => { $crate::__private::record!($crate notify $($arguments)*) };
}

/// Names a handle, and gives it a key that is the same in every process:
/// `declare!(&lane, "ready", handle, Object::SyncEvent, key)`.
///
/// Give a queue and its completion queue the same key.
///
/// [`wait_begin!`](crate::wait_begin!) has an example.
#[macro_export]
macro_rules! declare {
    ($($arguments:tt)*) => { $crate::__private::record!($crate declare $($arguments)*) };
}

/// Records the start of a wait for `object & mask > threshold`, and publishes.
#[doc = example!()]
/// let (object, peers, key, threshold, mask) = (0x1000, 0x1040, 1, 0, u64::MAX);
/// declare!(&lane, "ready", object, Object::SyncEvent, key);
/// remote_signal!(&lane, peers, 1, Update::Add);
/// wait_begin!(&lane, object, threshold, mask);
/// wait_end!(&lane, object);
/// signal!(&lane, object, 0, Update::Set);
/// ```
#[macro_export]
macro_rules! wait_begin {
    ($($arguments:tt)*) => { $crate::__private::record!($crate wait_begin $($arguments)*) };
}

/// Records the end of a wait: `wait_end!(&lane, object)`.
///
/// [`wait_begin!`](crate::wait_begin!) has an example.
#[macro_export]
macro_rules! wait_end {
    ($($arguments:tt)*) => { $crate::__private::record!($crate wait_end $($arguments)*) };
}

/// Records a change to a local sync event: `signal!(&lane, object, value, Update::Add)`.
///
/// [`wait_begin!`](crate::wait_begin!) has an example.
#[macro_export]
macro_rules! signal {
    ($($arguments:tt)*) => { $crate::__private::record!($crate signal $($arguments)*) };
}

/// Records a change to a remote sync event: `remote_signal!(&lane, object, value, Update::Add)`.
///
/// [`wait_begin!`](crate::wait_begin!) has an example.
#[macro_export]
macro_rules! remote_signal {
    ($($arguments:tt)*) => { $crate::__private::record!($crate remote_signal $($arguments)*) };
}

/// Begins a span around a channel's send call.
#[doc = example!()]
/// let (channel, bytes) = (0x1000, 64);
/// let call = channel_send!(&lane, channel, bytes);
/// drop(call);
/// let _call = channel_receive!(&lane, channel);
/// ```
#[macro_export]
macro_rules! channel_send {
    ($($arguments:tt)*) => { $crate::__private::record!($crate channel_send $($arguments)*) };
}

/// Begins a span around a channel's receive call: `let _call = channel_receive!(&lane, channel);`.
///
/// [`channel_send!`](crate::channel_send!) has an example.
#[macro_export]
macro_rules! channel_receive {
    ($($arguments:tt)*) => { $crate::__private::record!($crate channel_receive $($arguments)*) };
}

/// Records a post.
///
/// `ordinal` counts the queue's posts from 0. Advance it outside the macro, whose arguments are not
/// evaluated while the class is masked.
#[doc = example!()]
/// let (queue, connection, bytes, flags, ordinal) = (0x1000, 1, 4096, 0, 0);
/// rdma_post!(&lane, queue, connection, Opcode::Write, bytes, flags, ordinal);
///
/// let (completions, misses, kind, index, syndrome) = (0x2000, 12, 0, 0, None);
/// poll_begin!(&lane, completions);
/// poll_end!(&lane, completions, misses);
/// match syndrome {
///     None => completion!(&lane, completions, kind, index),
///     Some(syndrome) => completion_error!(&lane, completions, kind, index, syndrome),
/// }
/// acknowledge!(&lane, completions, 1);
/// rearm!(&lane, completions);
/// ```
#[macro_export]
macro_rules! rdma_post {
    ($($arguments:tt)*) => { $crate::__private::record!($crate rdma_post $($arguments)*) };
}

/// Records the start of a spin on a completion queue, and publishes: `poll_begin!(&lane, queue)`.
///
/// [`rdma_post!`](crate::rdma_post!) has an example.
#[macro_export]
macro_rules! poll_begin {
    ($($arguments:tt)*) => { $crate::__private::record!($crate poll_begin $($arguments)*) };
}

/// Records the end of a spin, with the number of empty polls: `poll_end!(&lane, queue, misses)`.
///
/// [`rdma_post!`](crate::rdma_post!) has an example.
#[macro_export]
macro_rules! poll_end {
    ($($arguments:tt)*) => { $crate::__private::record!($crate poll_end $($arguments)*) };
}

/// Records a completion, with its `u8` type and its index: `completion!(&lane, queue, kind, index)`.
///
/// [`rdma_post!`](crate::rdma_post!) has an example.
#[macro_export]
macro_rules! completion {
    ($($arguments:tt)*) => { $crate::__private::record!($crate completion $($arguments)*) };
}

/// Records a completion with an error, as a fault:
/// `completion_error!(&lane, queue, kind, index, syndrome)`.
///
/// [`rdma_post!`](crate::rdma_post!) has an example.
#[macro_export]
macro_rules! completion_error {
    ($($arguments:tt)*) => { $crate::__private::record!($crate completion_error $($arguments)*) };
}

/// Records that completions were acknowledged: `acknowledge!(&lane, queue, count)`.
///
/// [`rdma_post!`](crate::rdma_post!) has an example.
#[macro_export]
macro_rules! acknowledge {
    ($($arguments:tt)*) => { $crate::__private::record!($crate acknowledge $($arguments)*) };
}

/// Records that a completion queue was armed to wake its thread again: `rearm!(&lane, queue)`.
///
/// [`rdma_post!`](crate::rdma_post!) has an example.
#[macro_export]
macro_rules! rearm {
    ($($arguments:tt)*) => { $crate::__private::record!($crate rearm $($arguments)*) };
}
