//! Pairs each end on a lane with its begin.

use dpa_wire::vocabulary::Kind;

use super::record::{Body, EventBody, Pairing, Record};
use crate::image::{Image, Site};

/// Begins beyond this many open spans are not remembered, so their ends are unmatched.
const MAX_OPEN: usize = 4096;

#[derive(Clone, Copy, Debug)]
struct Open {
    site: u32,
    place: u32,
    time: u64,
}

/// What is open on a lane.
#[derive(Debug, Default)]
pub(super) struct Nesting {
    kernel: Option<Open>,
    spans: Vec<Open>,
    /// Open spans beyond [`MAX_OPEN`].
    forgotten: u64,
    poll: Option<Open>,
    wait: Option<Open>,
}

impl Nesting {
    /// Takes the lane's next record, whose time is placed.
    #[inline]
    pub(super) fn take(&mut self, record: &mut Record, image: &Image) {
        match &mut record.body {
            Body::Event(event) => {
                // The device's own count, which knows of exits that were masked.
                let depth = record.depth as usize;
                if let Some(site) = image.site(event.site) {
                    self.take_event(event, site, record.time, depth);
                }
            }
            // A span whose begin is dropped records no end, and its end is never too large.
            Body::Gap { cause: super::Cause::Oversized(_), .. } => {}
            // Anything open may have ended in the gap, and another of its kind begun.
            Body::Gap { .. } => *self = Self::default(),
            // Their ends may now be masked. A span's end never is.
            Body::Change(settings) => {
                let class = |open: &Open| image.site(open.site)?.known_class;
                let masked = |open: &mut Open| {
                    class(open).is_some_and(|class| !settings.classes.contains(class))
                };
                for slot in [&mut self.kernel, &mut self.poll, &mut self.wait] {
                    slot.take_if(masked);
                }
            }
        }
    }

    fn take_event(&mut self, event: &mut EventBody, site: &Site, time: u64, depth: usize) {
        let open = Open { site: site.id, place: site.place, time };
        let since = |begin: Option<Open>| {
            Some(begin.map_or(Pairing::Unmatched, |begin| Pairing::Nested(time - begin.time)))
        };
        match site.known_kind {
            Some(Kind::KernelEnter) => {
                (self.kernel, self.poll, self.wait) = (Some(open), None, None)
            }
            Some(Kind::KernelExit) => {
                event.pairing = since(self.kernel);
                event.closes = std::mem::take(self).spans.iter().map(|span| span.site).collect();
            }
            Some(Kind::WaitBegin) => self.wait = Some(open),
            Some(Kind::WaitEnd) => event.pairing = since(self.wait.take()),
            Some(Kind::PollBegin) => self.poll = Some(open),
            Some(Kind::PollEnd) => event.pairing = since(self.poll.take()),
            Some(Kind::SpanEnd) => event.pairing = Some(self.end_span(site, time)),
            Some(kind) if kind.opens_span() => {
                self.spans.truncate(depth);
                if self.spans.len() < MAX_OPEN {
                    self.forgotten = 0;
                    self.spans.push(open);
                } else {
                    self.forgotten += 1;
                }
            }
            _ => self.spans.truncate(depth),
        }
    }

    fn end_span(&mut self, end: &Site, time: u64) -> Pairing {
        if self.forgotten > 0 {
            self.forgotten -= 1;
            return Pairing::Unmatched;
        }
        let Some(at) = self.spans.iter().rposition(|span| span.place == end.place) else {
            return Pairing::Unmatched;
        };
        let duration = time - self.spans.remove(at).time;
        if at == self.spans.len() {
            Pairing::Nested(duration)
        } else {
            Pairing::Overlapping(duration)
        }
    }

    /// The sites of all that has begun and not ended, outermost first.
    pub(super) fn open_sites(&self) -> Vec<u32> {
        self.kernel
            .iter()
            .chain(&self.spans)
            .chain(&self.poll)
            .chain(&self.wait)
            .map(|open| open.site)
            .collect()
    }
}
