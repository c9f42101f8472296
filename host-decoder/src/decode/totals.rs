/// What a lane has given so far. Once the trace is read to its end, `emitted = events + lost`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaneTotals {
    /// The source's index in the trace.
    pub source: usize,
    /// The lane.
    pub lane: u32,
    /// Events that the device emitted.
    pub emitted: u64,
    /// Whether the lane ended cleanly. If not, `emitted` is only a lower bound.
    pub exact: bool,
    /// Events decoded.
    pub events: u64,
    /// Events in gaps.
    pub lost: u64,
    /// Of those: the ones before the capture's oldest segment.
    pub evicted: u64,
    /// The ones that were overwritten before the first that was read.
    pub lost_before_start: u64,
    /// The ones that were overwritten after that.
    pub outrun: u64,
    /// The ones that a lane dropped after it had stopped.
    pub dropped: u64,
    /// Faults that the device counted, whether or not their events survive.
    pub faults: u64,
    /// Faults among the events decoded.
    pub fault_events: u64,
    /// Events whose times are uncertain.
    pub uncertain: u64,
    /// The most that any other event's time can be off, on its device's timer.
    pub time_error_ns: u64,
    /// The time of the first event.
    pub first_time_ns: Option<u64>,
    /// The shortest time between two events that is not 0.
    pub least_step_ns: Option<u64>,
    /// The time of the last item.
    pub last_time_ns: Option<u64>,
    /// The bytes of ring that the decoded events took: whole chunks, and the used part of the last.
    pub ring_bytes: u64,
    /// The sites of the kernel, spans, poll and wait that are still open, outermost first.
    pub open: Vec<u32>,
}
