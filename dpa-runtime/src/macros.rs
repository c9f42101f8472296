//! The recording macros. Each passes `$crate` on, so that it works under any name for this crate.

/// Records an event with named, typed fields.
///
/// ```
/// # use dpa_runtime::{Lane, event};
/// # #[derive(serde::Serialize, postcard_schema::Schema)]
/// # struct Route { port: u16 }
/// # fn f(lane: &Lane, i: u32, len: u32, addr: u64, state: u8, path: &str, route: Route) {
/// event!(&lane, "post", qp: u32 = i & 63, len: u32);
/// event!(&lane, category: 2, "map", #[fixed] addr: u64, #[names(idle, busy)] state: u8);
/// event!(&lane, "open", #[max(128)] path: &str, route: Route);
/// # }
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

/// Begins a span, which ends when the returned [`Span`](crate::Span) is dropped:
/// `let _span = span!(&lane, "stage", peer: u32);`.
#[macro_export]
macro_rules! span {
    ($($arguments:tt)*) => { $crate::__private::record!($crate span $($arguments)*) };
}

/// Records a counter's new value, an `i64`: `counter!(&lane, "depth", value)`.
#[macro_export]
macro_rules! counter {
    ($($arguments:tt)*) => { $crate::__private::record!($crate counter $($arguments)*) };
}

/// Starts a flow, which any lane may end under the same name and `u64` id:
/// `flow_begin!(&lane, "request", id)`.
#[macro_export]
macro_rules! flow_begin {
    ($($arguments:tt)*) => { $crate::__private::record!($crate flow_begin $($arguments)*) };
}

/// Ends a flow: `flow_end!(&lane, "request", id)`.
#[macro_export]
macro_rules! flow_end {
    ($($arguments:tt)*) => { $crate::__private::record!($crate flow_end $($arguments)*) };
}

/// Records a fault and publishes: `error!(&lane, "bad_length", len: u32)`. The kernel goes on.
#[macro_export]
macro_rules! error {
    ($($arguments:tt)*) => { $crate::__private::record!($crate error $($arguments)*) };
}

/// Records the start of an activation: `kernel_enter!(&lane, "all_to_all", rank, threads)`.
///
/// Add `launch = id` to tell concurrent launches apart, since their ranks collide.
#[macro_export]
macro_rules! kernel_enter {
    ($($arguments:tt)*) => { $crate::__private::record!($crate kernel_enter $($arguments)*) };
}

/// Ends the activation: `kernel_exit!(&lane, Exit::Finish)`.
///
/// It closes open spans, publishes, releases the lane and disarms the handle. Call it before
/// `thread_finish` or `thread_reschedule`, which never return and so run no `Drop`.
#[macro_export]
macro_rules! kernel_exit {
    ($($arguments:tt)*) => { $crate::__private::record!($crate kernel_exit $($arguments)*) };
}

/// Records that the thread is about to yield, and publishes: `kernel_yield!(&lane)`.
#[macro_export]
macro_rules! kernel_yield {
    ($($arguments:tt)*) => { $crate::__private::record!($crate kernel_yield $($arguments)*) };
}

/// Records that another thread is woken: `notify!(&lane, target)`.
#[macro_export]
macro_rules! notify {
    ($($arguments:tt)*) => { $crate::__private::record!($crate notify $($arguments)*) };
}

/// Names a handle, and gives it a key that is the same in every process:
/// `declare!(&lane, "ready", handle, Object::SyncEvent, key)`.
///
/// Give a queue and its completion queue the same key.
#[macro_export]
macro_rules! declare {
    ($($arguments:tt)*) => { $crate::__private::record!($crate declare $($arguments)*) };
}

/// Records the start of a wait for `object & mask > threshold`, and publishes:
/// `wait_begin!(&lane, object, threshold, mask)`.
#[macro_export]
macro_rules! wait_begin {
    ($($arguments:tt)*) => { $crate::__private::record!($crate wait_begin $($arguments)*) };
}

/// Records the end of a wait: `wait_end!(&lane, object)`.
#[macro_export]
macro_rules! wait_end {
    ($($arguments:tt)*) => { $crate::__private::record!($crate wait_end $($arguments)*) };
}

/// Records a change to a local sync event: `signal!(&lane, object, value, Update::Add)`.
#[macro_export]
macro_rules! signal {
    ($($arguments:tt)*) => { $crate::__private::record!($crate signal $($arguments)*) };
}

/// Records a change to a remote sync event: `remote_signal!(&lane, object, value, Update::Add)`.
#[macro_export]
macro_rules! remote_signal {
    ($($arguments:tt)*) => { $crate::__private::record!($crate remote_signal $($arguments)*) };
}

/// Begins a span around a channel's send call: `let _call = channel_send!(&lane, channel, bytes);`.
#[macro_export]
macro_rules! channel_send {
    ($($arguments:tt)*) => { $crate::__private::record!($crate channel_send $($arguments)*) };
}

/// Begins a span around a channel's receive call: `let _call = channel_receive!(&lane, channel);`.
#[macro_export]
macro_rules! channel_receive {
    ($($arguments:tt)*) => { $crate::__private::record!($crate channel_receive $($arguments)*) };
}

/// Records a post: `rdma_post!(&lane, queue, connection, Opcode::Write, bytes, flags, ordinal)`.
///
/// `ordinal` counts the queue's posts from 0. Advance it outside the macro, whose arguments are not
/// evaluated while the class is masked.
#[macro_export]
macro_rules! rdma_post {
    ($($arguments:tt)*) => { $crate::__private::record!($crate rdma_post $($arguments)*) };
}

/// Records the start of a spin on a completion queue, and publishes: `poll_begin!(&lane, queue)`.
#[macro_export]
macro_rules! poll_begin {
    ($($arguments:tt)*) => { $crate::__private::record!($crate poll_begin $($arguments)*) };
}

/// Records the end of a spin, with the number of empty polls: `poll_end!(&lane, queue, misses)`.
#[macro_export]
macro_rules! poll_end {
    ($($arguments:tt)*) => { $crate::__private::record!($crate poll_end $($arguments)*) };
}

/// Records a completion, with its `u8` type and its index: `completion!(&lane, queue, kind, index)`.
#[macro_export]
macro_rules! completion {
    ($($arguments:tt)*) => { $crate::__private::record!($crate completion $($arguments)*) };
}

/// Records a completion with an error, as a fault:
/// `completion_error!(&lane, queue, kind, index, syndrome)`.
#[macro_export]
macro_rules! completion_error {
    ($($arguments:tt)*) => { $crate::__private::record!($crate completion_error $($arguments)*) };
}

/// Records that completions were acknowledged: `acknowledge!(&lane, queue, count)`.
#[macro_export]
macro_rules! acknowledge {
    ($($arguments:tt)*) => { $crate::__private::record!($crate acknowledge $($arguments)*) };
}

/// Records that a completion queue was armed to wake its thread again: `rearm!(&lane, queue)`.
#[macro_export]
macro_rules! rearm {
    ($($arguments:tt)*) => { $crate::__private::record!($crate rearm $($arguments)*) };
}
