//! The recording macros: what each takes, and what it does to the lane.

use dpa_wire::vocabulary::{Class, Kind};

/// Where an event's name comes from.
pub enum Name {
    /// The call gives it, after the lane.
    Given,
    /// Always this.
    Fixed(&'static str),
}

/// What the lane must do around an event, whether or not its class is masked.
#[derive(Clone, Copy)]
pub enum Effect {
    None,
    /// Before: note the kernel and ask for an anchor.
    Enter,
    /// After: publish, release and disarm.
    Exit,
    /// After: publish, and ask for an anchor, since the thread may move.
    Pause,
    /// Before: ask for an anchor.
    Resume,
    /// After: publish.
    Flush,
    /// After: count, freeze if asked to, and publish.
    Fault,
}

pub struct Form {
    pub kind: Kind,
    pub class: Class,
    pub name: Name,
    /// The built-in fields, written as a user writes fields. One that has a value here is not
    /// positional: the call may give it as `name = value`.
    pub fields: &'static str,
    pub effect: Effect,
    /// The arguments of a right call, for error messages.
    pub example: &'static str,
}

/// The form of the macro of this name.
#[rustfmt::skip]
pub fn form(name: &str) -> Option<Form> {
    use {Class as C, Effect as E, Name::{Fixed, Given}};

    let kind = if name == "span" { Kind::SpanBegin } else { Kind::parse(name)? };
    let (class, name, effect, fields, example) = match kind {
        Kind::Event => (C::USER, Given, E::None, "", r#""post", qp: u32 = 7, len: u32"#),
        Kind::SpanBegin => (C::USER, Given, E::None, "", r#""stage", peer: u32"#),
        Kind::Counter => (C::USER, Given, E::None, "value: i64", r#""depth", value"#),
        Kind::FlowBegin | Kind::FlowEnd => (C::USER, Given, E::None, "id: u64", r#""request", id"#),
        Kind::Error => (C::FAULT, Given, E::Fault, "", r#""bad_length", len: u32"#),
        Kind::CompletionError => (C::FAULT, Fixed("completion_error"), E::Fault,
            "#[fixed] queue: u64, #[hex] r#type: u8, index: u32, #[hex] syndrome: u32",
            "queue, kind, index, syndrome"),
        Kind::KernelEnter => (C::KERNEL, Given, E::Enter,
            "rank: u32, threads: u32, launch: u64 = 0", r#""all_to_all", rank, threads"#),
        Kind::KernelExit => (C::KERNEL, Fixed("exit"), E::Exit, "#[builtin] how: Exit", "Exit::Finish"),
        Kind::KernelYield => (C::KERNEL, Fixed("yield"), E::Pause, "", ""),
        Kind::Notify => (C::KERNEL, Fixed("notify"), E::None, "#[fixed] target: u64", "target"),
        Kind::Declare => (C::KERNEL, Given, E::None,
            "#[fixed] handle: u64, #[builtin] object: Object, key: u64",
            r#""ready", handle, Object::SyncEvent, key"#),
        Kind::WaitBegin => (C::SYNC, Fixed("wait"), E::Pause,
            "#[fixed] object: u64, threshold: u64, #[fixed] mask: u64", "object, threshold, mask"),
        Kind::WaitEnd => (C::SYNC, Fixed("wait"), E::Resume, "#[fixed] object: u64", "object"),
        Kind::Signal => (C::SYNC, Fixed("signal"), E::None,
            "#[fixed] object: u64, value: u64, #[builtin] update: Update", "object, value, Update::Add"),
        Kind::RemoteSignal => (C::SYNC, Fixed("remote_signal"), E::None,
            "#[fixed] object: u64, value: u64, #[builtin] update: Update", "object, value, Update::Add"),
        Kind::ChannelSend => (C::COMM, Fixed("channel_send"), E::None,
            "#[fixed] channel: u64, bytes: u64", "channel, bytes"),
        Kind::ChannelReceive => (C::COMM, Fixed("channel_receive"), E::None,
            "#[fixed] channel: u64", "channel"),
        Kind::RdmaPost => (C::RDMA, Fixed("rdma_post"), E::None,
            "#[fixed] queue: u64, connection: u32, #[builtin] opcode: Opcode, bytes: u64, \
             #[hex] flags: u32, ordinal: u64",
            "queue, connection, Opcode::Write, bytes, flags, ordinal"),
        Kind::PollBegin => (C::COMPLETION, Fixed("poll"), E::Flush, "#[fixed] queue: u64", "queue"),
        Kind::PollEnd => (C::COMPLETION, Fixed("poll"), E::None,
            "#[fixed] queue: u64, misses: u64", "queue, misses"),
        Kind::Completion => (C::COMPLETION, Fixed("completion"), E::None,
            "#[fixed] queue: u64, #[hex] r#type: u8, index: u32", "queue, kind, index"),
        Kind::Acknowledge => (C::COMPLETION, Fixed("acknowledge"), E::None,
            "#[fixed] queue: u64, count: u64", "queue, count"),
        Kind::Rearm => (C::COMPLETION, Fixed("rearm"), E::None, "#[fixed] queue: u64", "queue"),
        // The runtime records these itself.
        Kind::Anchor | Kind::Context | Kind::Dropped | Kind::Panic | Kind::Trap | Kind::SpanEnd
        | Kind::Log => return None,
    };
    Some(Form { kind, class, name, fields, effect, example })
}
