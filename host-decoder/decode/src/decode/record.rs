//! One entry of a lane's timeline, as the stages of decoding fill it in.

use dpa_wire::control::Control;
use dpa_wire::vocabulary::Kind;

#[derive(Clone, Copy, Debug)]
pub struct Record {
    /// The cycle counter, until the clock puts nanoseconds in its place.
    pub time: u64,
    pub uncertain: bool,
    pub seq: u64,
    pub thread: u32,
    /// The spans around it; for a span's own begin and end, not counting that span.
    pub depth: u32,
    /// For a span's begin and end, the span's number on its lane; 0 for an end that names none.
    pub span: u32,
    pub body: Body,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Body {
    Event(EventBody),
    Gap { lost: u64, cause: Cause, until: u64 },
    Change(Control),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct EventBody {
    pub site: u32,
    /// These two are the site's, which later stages then need not look up.
    pub kind: Option<Kind>,
    pub is_fault: bool,
    /// The site that entered the kernel, between that event and the exit; else `NO_KERNEL`.
    pub kernel: u16,
    /// Where the fields start and end in the lane's current block.
    pub fields: (u32, u32),
    pub pairing: Option<Pairing>,
}

/// The begin of a span that the kernel's exit of this number closed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Closed {
    pub seq: u64,
    pub site: u32,
}

/// How an event that ends something relates to its begin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pairing {
    /// The begin was this many nanoseconds earlier.
    Nested(u64),
    /// The same, but a span that began later is still open.
    Overlapping(u64),
    /// The begin was lost or masked, or lies before a gap.
    Unmatched,
}

impl Pairing {
    /// The nanoseconds since the begin, if that is known.
    pub fn duration_ns(self) -> Option<u64> {
        match self {
            Self::Nested(duration) | Self::Overlapping(duration) => Some(duration),
            Self::Unmatched => None,
        }
    }
}

/// Why events are missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The lane wrapped before the host had read them.
    Overwritten,
    /// The lane was full under the `stop` policy, or frozen.
    Stopped,
    /// An event of this site was larger than a chunk.
    Oversized(u32),
    /// Their part of the ring or of the capture is damaged.
    Damaged,
    /// The capture ended before it had them.
    Unread,
    /// Their segment was removed to keep the capture within its limit, or is missing.
    Evicted,
}

impl Cause {
    /// One word.
    pub fn name(self) -> &'static str {
        match self {
            Self::Overwritten => "overwritten",
            Self::Stopped => "stopped",
            Self::Oversized(_) => "oversized",
            Self::Damaged => "damaged",
            Self::Unread => "unread",
            Self::Evicted => "evicted",
        }
    }
}
