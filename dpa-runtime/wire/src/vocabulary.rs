//! The classes and kinds of events. Descriptors name both in text, so either can grow without a
//! new format.

/// A set of sites that the host can mask together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class(u8);

impl Class {
    /// Errors, panics and traps.
    pub const FAULT: Self = Self(0);
    /// A thread's life: enter, exit, yield, notify, declared objects.
    pub const KERNEL: Self = Self(1);
    /// Waits and signals.
    pub const SYNC: Self = Self(2);
    /// Channel calls.
    pub const COMM: Self = Self(3);
    /// Posts.
    pub const RDMA: Self = Self(4);
    /// Polls and completions.
    pub const COMPLETION: Self = Self(5);
    /// Log messages.
    pub const LOG: Self = Self(6);
    /// The user's own events, in category 0.
    pub const USER: Self = Self(7);
    /// How many categories the user's events have.
    pub const CATEGORIES: u8 = 8;

    const NAMES: [&str; 15] = [
        "fault",
        "kernel",
        "sync",
        "comm",
        "rdma",
        "completion",
        "log",
        "user0",
        "user1",
        "user2",
        "user3",
        "user4",
        "user5",
        "user6",
        "user7",
    ];

    /// The class of one category of the user's events.
    pub const fn user(category: u8) -> Option<Self> {
        if category < Self::CATEGORIES { Some(Self(Self::USER.0 + category)) } else { None }
    }

    /// Every class that has a name.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::NAMES.len() as u8).map(Self)
    }

    /// The class of this name.
    pub fn parse(name: &str) -> Option<Self> {
        Self::all().find(|class| class.name() == name)
    }

    /// The name in a descriptor.
    pub const fn name(self) -> &'static str {
        Self::NAMES[self.0 as usize]
    }

    /// The category, for a class of the user's events.
    pub const fn category(self) -> Option<u8> {
        self.0.checked_sub(Self::USER.0)
    }

    /// The class's bit in a mask.
    pub const fn bit(self) -> u32 {
        1 << self.0
    }
}

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident = $name:literal,)*) => {
        /// What a site's frames mean. `docs/formats.md` lists each kind's fields.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $(#[doc = concat!("`", $name, "`.")] $(#[$doc])* $kind,)*
        }

        impl Kind {
            /// The name in a descriptor.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                }
            }

            /// The kind of this name.
            pub fn parse(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$kind),)*
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    /// Bookkeeping: pairs the cycle counter with the timer.
    Anchor = "anchor",
    /// Bookkeeping: the thread, kernel, depth or control word changed.
    Context = "context",
    /// Bookkeeping: stands in for an event too large for a chunk.
    Dropped = "dropped",
    Error = "error",
    Panic = "panic",
    Trap = "trap",
    CompletionError = "completion_error",
    KernelEnter = "kernel_enter",
    KernelExit = "kernel_exit",
    KernelYield = "kernel_yield",
    Notify = "notify",
    Declare = "declare",
    WaitBegin = "wait_begin",
    WaitEnd = "wait_end",
    Signal = "signal",
    RemoteSignal = "remote_signal",
    /// Begins a span that lasts as long as the call.
    ChannelSend = "channel_send",
    /// Begins a span that lasts as long as the call.
    ChannelReceive = "channel_receive",
    RdmaPost = "rdma_post",
    PollBegin = "poll_begin",
    PollEnd = "poll_end",
    Completion = "completion",
    Acknowledge = "acknowledge",
    Rearm = "rearm",
    Event = "event",
    SpanBegin = "span_begin",
    /// Ends the span whose site has the same name, file, line and column.
    SpanEnd = "span_end",
    Counter = "counter",
    FlowBegin = "flow_begin",
    FlowEnd = "flow_end",
    /// A defmt frame.
    Log = "log",
}

impl Kind {
    /// How many fields a site of this kind has before the user's.
    pub const fn own_fields(self) -> usize {
        use Kind::*;
        match self {
            Error | KernelYield | Event | SpanBegin | SpanEnd => 0,
            Dropped | KernelExit | Notify | WaitEnd | ChannelReceive | PollBegin | Rearm
            | Counter | FlowBegin | FlowEnd => 1,
            Anchor | ChannelSend | PollEnd | Acknowledge | Log => 2,
            KernelEnter | Declare | WaitBegin | Signal | RemoteSignal | Completion => 3,
            Panic | Trap | CompletionError => 4,
            Context => 5,
            RdmaPost => 6,
        }
    }

    /// Whether a frame of this kind adds one to the lane's span depth.
    pub const fn opens_span(self) -> bool {
        matches!(self, Self::SpanBegin | Self::ChannelSend | Self::ChannelReceive)
    }
}
