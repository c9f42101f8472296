//! Decides what a lane's thread is doing, and whether it hangs.

use std::time::{Duration, Instant};

use dpa_trace::analysis::{STUCK_AFTER, Topic};
use dpa_trace::device::Classes;
use dpa_trace::drain::Reading;
use dpa_trace::image::Image;
use dpa_wire::vocabulary::{Class, Exit};

use super::snapshot::{Thread, ThreadState};
use super::window::{LaneWindow, Objects};

/// The counters of which at least one changes whenever a lane's thread makes progress.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Counters {
    held: bool,
    emitted: u64,
    working_state: [u64; 3],
    left_out: u64,
}

impl Counters {
    fn of(reading: &Reading, lane: usize) -> Self {
        let (counts, own) = (reading.counts.lanes[lane], reading.lanes[lane]);
        // An activation that is not sampled claims no lane. While the lane is held, such activations
        // belong to other threads, and must not hide that the holder hangs.
        let are_of_others = counts.held && !reading.selection.samples_spans;
        let not_sampled = if are_of_others { 0 } else { own.left_out.not_sampled };
        Self {
            held: counts.held,
            emitted: counts.emitted,
            working_state: own.working_state,
            left_out: own.left_out.quick.saturating_add(not_sampled),
        }
    }
}

/// What is remembered of a lane between readings.
#[derive(Default)]
pub struct LaneHistory {
    /// The counters, and when they were first seen to have these values.
    unchanged: Option<(Counters, Instant)>,
    was_hung: bool,
}

/// What all lanes of one reading share.
pub struct Context<'a> {
    pub reading: &'a Reading,
    /// The reading before, if there is one and the device still runs.
    pub before: Option<&'a Reading>,
    pub image: &'a Image,
    pub objects: &'a Objects,
    /// The moment just after the counters were read.
    pub read_at: Instant,
    /// The same moment on the trace's time axis, if the device has a pair of clocks.
    pub now_ns: Option<u64>,
    pub has_ended: bool,
    /// Whether events can be seen before their lane publishes them.
    pub is_coherent: bool,
}

impl LaneHistory {
    /// Describes a lane's thread, without its rates. Gives `None` for a lane that was never used.
    pub fn describe(
        &mut self,
        lane: usize,
        window: &LaneWindow,
        context: &Context,
    ) -> Option<Thread> {
        let Context { reading, image, has_ended, .. } = *context;
        let (counts, own) = (reading.counts.lanes[lane], reading.lanes[lane]);
        let counters = Counters::of(reading, lane);
        let seen_still = self.seen_still(counters, context.read_at);
        if counts.emitted == 0 && !counts.held && own.left_out.units() == 0 {
            return None;
        }

        // The window ends early if the lane has stopped, or has not published its newest events.
        let latest =
            window.last.as_ref().filter(|last| last.seq.saturating_add(1) >= counts.emitted);
        let innermost =
            |topics: &[Topic]| window.open.iter().rfind(|open| topics.contains(&open.topic));
        let blocked = latest.and(innermost(&[Topic::Wait, Topic::Poll]));
        let has_left_out = context
            .before
            .is_some_and(|before| before.lanes[lane].left_out.units() != own.left_out.units());
        let state = match (blocked, latest.and_then(|last| last.exit)) {
            _ if window.last.as_ref().is_some_and(|last| last.is_crash) => ThreadState::Faulted,
            (Some(open), _) if open.topic == Topic::Wait => ThreadState::Waiting,
            (Some(_), _) => ThreadState::Polling,
            _ if counts.held => ThreadState::Running,
            _ if has_left_out => ThreadState::Active,
            (_, Some(Exit::Reschedule)) => ThreadState::Asleep,
            (_, Some(Exit::Retrigger)) => ThreadState::Running,
            (_, Some(_)) => ThreadState::Finished,
            // The thread was in an activation when its chunks were copied, just after its claim word.
            _ if latest.is_some() && innermost(&[Topic::Kernel]).is_some() => ThreadState::Running,
            _ => ThreadState::Idle,
        };

        let classes = reading.settings.classes;
        let hides_events = !reading.selection.muted.is_empty()
            || if counts.held {
                classes != Classes::TRACE
            } else {
                !classes.contains(Class::KERNEL)
            };
        // Units that were left out have no times, so any of them may have come after the last event.
        let may_hide_progress = counters.left_out > 0 || hides_events;
        // A thread that holds its lane after an exit has woken since, however long ago the exit was.
        let has_woken = counts.held && latest.is_some_and(|last| last.exit.is_some());
        let is_last_progress = blocked.is_some() || !(may_hide_progress || has_woken);
        let age = |time_ns| Some(context.now_ns?.saturating_sub(time_ns));
        let exact_still_ns = latest.filter(|_| is_last_progress).and_then(|last| age(last.time_ns));
        let seen_still_ns = seen_still.map(|time| time.as_nanos() as u64);
        let still_ns = exact_still_ns.or(seen_still_ns);

        let is_stuck = if has_ended {
            self.was_hung && seen_still.is_some()
        } else {
            still_ns.is_some_and(|still_ns| Duration::from_nanos(still_ns) >= STUCK_AFTER)
        };
        let hung = is_stuck && counts.held && state != ThreadState::Faulted;
        self.was_hung = hung;

        let exact_ns = blocked.map_or(exact_still_ns, |open| age(open.time_ns));
        let is_busy = matches!(state, ThreadState::Running | ThreadState::Active) && !hung;
        let for_ns = exact_ns.or(seen_still_ns).filter(|_| !is_busy && !has_ended);
        let name = |site: u32| Some(image.site(site)?.name.clone());
        let last = window.last.as_ref();
        Some(Thread {
            lane: lane as u32,
            thread: own.thread.filter(|_| counts.held).or(last.map(|last| last.thread)),
            state,
            hung,
            hung_is_uncertain: hung && blocked.is_none() && (hides_events || !context.is_coherent),
            for_ns,
            for_is_lower_bound: for_ns.is_some() && exact_ns.is_none(),
            object: blocked.and_then(|open| open.object).map(|handle| context.objects.get(handle)),
            kernel: last.and_then(|last| name(last.kernel?)),
            span: innermost(&[Topic::Span, Topic::Channel]).and_then(|open| name(open.site)),
            site: match blocked {
                Some(open) => image.site(open.site).map(Into::into),
                None => last.map(|last| last.place.clone()),
            },
            events: counts.emitted,
            events_per_second: None,
            wakeups_per_second: None,
        })
    }

    /// How long the counters have been seen to keep their values, or `None` if the values are new.
    fn seen_still(&mut self, counters: Counters, now: Instant) -> Option<Duration> {
        match self.unchanged {
            Some((old, since)) if old == counters => Some(now - since),
            _ => {
                self.unchanged = Some((counters, now));
                None
            }
        }
    }
}
