//! The payload of a resume block: the state in which one lane starts in a part of a split.
//!
//! These types are a file format. They are stored as JSON, so no key may be renamed or removed,
//! and a new field needs a default. The decoder copies its own state to and from them.

use serde::{Deserialize, Serialize};

/// Nanoseconds since the source's start, with 32 bits of fraction.
pub type FixedNs = i128;

/// All that a decoder carries over from one piece of a lane to the next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaneStart {
    /// Where the lane stands in its chunks.
    pub reader: ReaderState,
    /// How its cycles map to time.
    pub clock: ClockState,
    /// What it has begun and not ended.
    pub nesting: NestingState,
    /// The time of its last item, in nanoseconds.
    pub last_time: Option<u64>,
}

/// Where a lane stands in its chunks, and the context of its next frame.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReaderState {
    /// The current chunk's sequence number.
    pub sequence: Option<u64>,
    /// The offset in that chunk at which the next piece must start.
    pub next: Option<u32>,
    /// The number of the next event.
    pub seq: u64,
    /// Whether damage may have taken something since the chunk began.
    pub suspect: bool,
    /// Whether a segment is missing since the chunk began.
    pub after_hole: bool,
    /// The cycle counter at the last frame.
    pub cycles: u64,
    /// The timer at the last anchor, or in version 1 in the chunk's header.
    pub timer: u64,
    /// The thread that holds the lane.
    pub thread: u32,
    /// The site that entered the kernel.
    pub kernel: Option<u16>,
    /// For a kernel that is named after its function: the generic site and the function's own.
    #[serde(default)]
    pub function: Option<(u16, u16)>,
    /// The number of open spans.
    pub depth: u32,
    /// The control word.
    pub control: Option<u64>,
    /// The classes that the lane has always recorded, and those that it has ever recorded.
    pub masks: Option<(u32, u32)>,
    /// The sum that the next seal checks.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub sum: u64,
    /// Counts the spans that were seen to begin.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub begun: u32,
    /// What to add to the count of events in a chunk's header, which a stray store has set back.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub count_offset: u64,
    /// Whether the lane has ever had sites muted.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub has_muted: bool,
}

/// How a lane's cycles map to time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClockState {
    /// The last anchor.
    pub point: Option<AnchorState>,
    /// No later item lies before this time, in nanoseconds.
    pub floor: u64,
    /// Whether `floor` comes from an uncertain time.
    #[serde(rename = "floor_is_false")]
    pub floor_is_uncertain: bool,
    /// The error bound so far.
    pub error: FixedNs,
}

/// An anchor, and the time that it was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AnchorState {
    /// The cycle counter.
    pub cycles: u64,
    /// The earliest and the latest time at which the counter can have been read.
    pub truth: (FixedNs, FixedNs),
    /// The time that was chosen.
    pub time: FixedNs,
    /// How far the fitted offset may be from the true one.
    pub slack: FixedNs,
}

/// What a lane has begun and not ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NestingState {
    /// The kernel's entry.
    pub kernel: Option<BeginState>,
    /// The spans, outermost first.
    pub spans: Vec<BeginState>,
    /// The number of further spans that were too deep to remember.
    pub forgotten: u64,
    /// The poll.
    pub poll: Option<BeginState>,
    /// The wait.
    pub wait: Option<BeginState>,
}

/// An event whose end is still to come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BeginState {
    /// Its site.
    pub site: u32,
    /// The id that its site shares with the site of its end.
    pub place: u32,
    /// Its time, in nanoseconds.
    pub time: u64,
    /// For a span, the number by which its end names it.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub number: u32,
}

#[cfg(test)]
mod tests {
    use super::LaneStart;

    #[test]
    fn the_keys_are_those_of_version_1() {
        let stored = concat!(
            r#"{"reader":{"sequence":1,"next":2,"seq":3,"suspect":true,"after_hole":false,"#,
            r#""cycles":4,"timer":5,"thread":6,"kernel":7,"function":null,"depth":8,"control":9,"#,
            r#""masks":[10,11]},"clock":{"point":{"cycles":12,"truth":[-13,14],"time":15,"#,
            r#""slack":16},"floor":17,"floor_is_false":true,"error":18446744073709551616},"#,
            r#""nesting":{"kernel":{"site":19,"place":20,"time":21},"spans":[],"forgotten":22,"#,
            r#""poll":null,"wait":null},"last_time":23}"#
        );
        let without_later_keys = stored.replace(r#""function":null,"#, "");
        let start: LaneStart = serde_json::from_str(&without_later_keys).unwrap();
        assert_eq!(serde_json::to_string(&start).unwrap(), stored);
    }
}
