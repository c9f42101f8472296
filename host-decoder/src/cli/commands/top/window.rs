//! Decodes the few chunks that were copied from each lane: the window.

use dpa_trace::Result;
use dpa_trace::analysis::{Ending, Role, Stack, Topic};
use dpa_trace::decode::{Event, Item, Trace};
use dpa_trace::device::HostObject;
use dpa_wire::vocabulary::{Exit, Kind, kinds};
use foldhash::HashMap;

use super::snapshot::{Object, Place};

/// A kernel may declare new handles without end.
const MAX_OBJECTS: usize = 1 << 16;

/// The names and keys of declared handles. They outlive the window that held the declaration.
#[derive(Default)]
pub struct Objects {
    on_device: HashMap<u64, (String, u64)>,
    /// An agent tells each of these only once, and limits their number.
    on_host: HashMap<u64, (String, u64)>,
}

impl Objects {
    fn declare(&mut self, handle: u64, name: &str, key: u64) {
        if self.on_device.len() < MAX_OBJECTS || self.on_device.contains_key(&handle) {
            self.on_device.insert(handle, (name.to_owned(), key));
        }
    }

    pub fn declare_on_host(&mut self, object: HostObject) {
        self.on_host.insert(object.handle, (object.name, object.key));
    }

    pub fn forget_those_of_the_device(&mut self) {
        self.on_device.clear();
    }

    pub fn get(&self, handle: u64) -> Object {
        let (name, key) =
            self.on_host.get(&handle).or(self.on_device.get(&handle)).cloned().unzip();
        Object { handle, name, key }
    }
}

/// A kernel, span, wait or poll that has begun.
#[derive(Clone, Copy)]
pub struct Begin {
    pub topic: Topic,
    pub site: u32,
    pub time_ns: u64,
    /// The handle that a wait or poll is for.
    pub object: Option<u64>,
}

/// What the statistics need of one event.
pub struct Counted {
    pub site: u32,
    pub is_entry: bool,
    /// For an end: the site of its begin, and the nanoseconds between the two.
    pub ends: Option<(u32, u64)>,
}

pub struct LastEvent {
    pub seq: u64,
    pub time_ns: u64,
    pub thread: u32,
    pub place: Place,
    pub kernel: Option<u32>,
    pub exit: Option<Exit>,
    pub is_crash: bool,
}

/// One lane's part of the window.
#[derive(Default)]
pub struct LaneWindow {
    pub events: Vec<Counted>,
    pub last: Option<LastEvent>,
    /// What is open after the last event, outermost first.
    pub open: Vec<Begin>,
}

impl LaneWindow {
    /// Decodes one lane, and adds its declarations to `objects`.
    pub fn decode(trace: &Trace, lane: usize, objects: &mut Objects) -> Result<Self> {
        let (mut window, mut stack) = (Self::default(), Stack::<Begin>::default());
        let (mut cursor, mut kernel) = (trace.cursor(lane), None);
        while cursor.advance()? {
            let mut last = None;
            for item in cursor.items() {
                let mut ends = None;
                let role = stack.take(&item, |closing| {
                    if closing.ending == Ending::Seen {
                        let Begin { site, time_ns, .. } = closing.slice;
                        ends = Some((site, closing.time_ns.saturating_sub(time_ns)));
                    }
                });
                let Item::Event(event) = item else { continue };
                let site = event.site();
                if let Role::Begin(topic) = role {
                    let (time_ns, object) = (event.time_ns(), awaited(&event, topic));
                    stack.push(&event, topic, Begin { topic, site: site.id, time_ns, object });
                }
                if site.known_kind == Some(Kind::Declare)
                    && let Some(kinds::Declare { handle, key, .. }) = event.own_fields()
                {
                    objects.declare(handle, &site.name, key);
                }
                let is_entry = site.known_kind == Some(Kind::KernelEnter);
                // An entry's own site has the name, also where the kernel is named after its function.
                kernel = if is_entry { Some(site.id) } else { kernel };
                window.events.push(Counted { site: site.id, is_entry, ends });
                last = Some(event);
            }
            window.last = last.map(|event| LastEvent::of(&event, kernel)).or(window.last);
        }
        window.open = stack.slices().copied().collect();
        Ok(window)
    }

    /// The newest events, up to this many.
    pub fn newest(&self, count: u64) -> &[Counted] {
        &self.events[self.events.len().saturating_sub(count.try_into().unwrap_or(usize::MAX))..]
    }
}

fn awaited(event: &Event, topic: Topic) -> Option<u64> {
    match topic {
        Topic::Wait => event.own_fields().map(|wait: kinds::WaitBegin| wait.object),
        Topic::Poll => event.own_fields().map(|poll: kinds::PollBegin| poll.queue),
        _ => None,
    }
}

impl LastEvent {
    fn of(event: &Event, entered: Option<u32>) -> Self {
        let location = event.location();
        Self {
            seq: event.place().seq,
            time_ns: event.time_ns(),
            thread: event.thread(),
            place: Place {
                file: location.file.unwrap_or_default().into_owned(),
                line: location.line.unwrap_or(0),
                ..event.site().into()
            },
            kernel: entered.or(event.kernel().map(|site| site.id)),
            exit: event.own_fields().and_then(|exit: kinds::KernelExit| exit.how),
            is_crash: event.is_crash(),
        }
    }
}
