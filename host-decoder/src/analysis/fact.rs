//! What a built-in event says, as numbers.

use dpa_wire::vocabulary::Kind;

use crate::decode::{Event, Value};

/// A post's flag: it gives no completion of its own.
const OPTIMIZE_REPORTS: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fact {
    Enter {
        threads: u64,
        launch: u64,
    },
    Exit {
        reschedules: bool,
    },
    Declare {
        handle: u64,
        object: Object,
        key: u64,
    },
    WaitBegin(Wait),
    WaitEnd {
        object: u64,
    },
    Signal(Signal),
    Post(Post),
    PollBegin {
        queue: u64,
    },
    PollEnd,
    Completion(Completion),
    Rearm {
        queue: u64,
    },
    /// A channel call, or a notification.
    Message,
    Error,
    Crash,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Object {
    SyncEvent,
    Queue,
    CompletionQueue,
    Other,
}

impl Object {
    pub(super) fn named(name: &str) -> Self {
        match name {
            "sync_event" => Self::SyncEvent,
            "queue" => Self::Queue,
            "completion_queue" => Self::CompletionQueue,
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Wait {
    pub object: u64,
    pub threshold: u64,
    pub mask: u64,
}

impl Wait {
    pub(super) fn is_met_by(self, value: u64) -> bool {
        value & self.mask > self.threshold
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Signal {
    pub object: u64,
    pub value: u64,
    pub adds: bool,
    pub is_remote: bool,
}

impl Signal {
    pub(super) fn applied_to(self, value: u64) -> u64 {
        if self.adds { value.wrapping_add(self.value) } else { self.value }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Post {
    pub queue: u64,
    pub connection: u64,
    pub bytes: u64,
    pub ordinal: u64,
    pub receives: bool,
    /// Whether it is a message that a receive takes.
    pub sends: bool,
    pub reports: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Completion {
    pub queue: u64,
    pub index: u32,
    pub receives: bool,
    pub syndrome: Option<u64>,
}

/// An event's first fields, which for a built-in one are its own.
struct Fields<'a> {
    numbers: [u64; 6],
    /// The one that is shown by name.
    name: &'a str,
    /// Whether a redaction has removed any.
    is_redacted: bool,
}

impl<'a> Fields<'a> {
    fn of(event: &Event<'a>) -> Self {
        let (mut numbers, mut name) = ([0; 6], None);
        let is_redacted = event.site().lacks_own_fields;
        for (number, found) in numbers.iter_mut().zip(event.fields()) {
            match found.value {
                Value::Unsigned(value) => *number = value as u64,
                Value::Name(found) => name = name.or(Some(found)),
                _ => {}
            }
        }
        Self { numbers, name: name.unwrap_or(""), is_redacted }
    }
}

impl Fact {
    #[inline]
    pub(super) fn of(event: &Event) -> Self {
        match event.site().known_kind {
            None
            | Some(Kind::Event | Kind::SpanBegin | Kind::SpanEnd | Kind::Counter | Kind::Log) => {
                Self::Other
            }
            Some(Kind::Panic | Kind::Trap) => Self::Crash,
            Some(kind) => Self::with_fields(kind, &Fields::of(event)),
        }
    }

    /// `docs/formats.md` has the order of each kind's fields.
    fn with_fields(kind: Kind, fields: &Fields) -> Self {
        let Fields { numbers: [first, second, third, fourth, fifth, sixth], name, .. } = *fields;
        match kind {
            Kind::KernelEnter => Self::Enter { threads: second, launch: third },
            Kind::KernelExit => Self::Exit { reschedules: name == "reschedule" },
            Kind::Error => Self::Error,
            _ if fields.is_redacted => Self::Other,
            Kind::Declare => {
                Self::Declare { handle: first, object: Object::named(name), key: third }
            }
            Kind::WaitBegin => {
                Self::WaitBegin(Wait { object: first, threshold: second, mask: third })
            }
            Kind::WaitEnd => Self::WaitEnd { object: first },
            Kind::Signal | Kind::RemoteSignal => Self::Signal(Signal {
                object: first,
                value: second,
                adds: name == "add",
                is_remote: kind == Kind::RemoteSignal,
            }),
            Kind::RdmaPost => Self::Post(Post {
                queue: first,
                connection: second,
                bytes: fourth,
                ordinal: sixth,
                receives: name == "receive",
                sends: name == "send",
                reports: fifth & OPTIMIZE_REPORTS == 0,
            }),
            Kind::PollBegin => Self::PollBegin { queue: first },
            Kind::PollEnd => Self::PollEnd,
            Kind::Completion | Kind::CompletionError => Self::Completion(Completion {
                queue: first,
                index: third as u32,
                receives: matches!(second, 1..=3 | 0xe),
                syndrome: (kind == Kind::CompletionError).then_some(fourth),
            }),
            Kind::Rearm => Self::Rearm { queue: first },
            Kind::ChannelSend | Kind::ChannelReceive | Kind::Notify => Self::Message,
            _ => Self::Other,
        }
    }

    #[inline]
    pub(super) fn is_other(&self) -> bool {
        matches!(self, Self::Other)
    }

    pub(super) fn communicates(self) -> bool {
        matches!(self, Self::Post(_) | Self::Signal(_) | Self::Message)
    }
}
