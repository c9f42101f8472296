//! Each queue's traffic, and its times from post to completion.

use foldhash::HashSet;
use serde::Serialize;

use super::per_second;
use crate::analysis::Distribution;
use crate::analysis::builtin::BuiltinEvent;
use crate::analysis::event_ref::EventRef;
use crate::analysis::object_table::ObjectTable;
use crate::analysis::omissions::Omissions;
use crate::analysis::pairs::{Link, Pair, Pairs};
use dpa_decode::decode::Trace;
use dpa_wire::vocabulary::Class;

/// The sends of a queue, or its receives. A completion's time is when the kernel read it.
#[derive(Debug, Serialize)]
pub struct QueueSide {
    pub source: u32,
    pub handle: u64,
    pub name: Option<String>,
    pub key: Option<u64>,
    /// `send` or `receive`.
    pub side: &'static str,
    /// Set where the queue counts the sends of each connection apart.
    pub connection: Option<u64>,
    pub posts: u64,
    pub bytes: u64,
    /// From its first post to its last post or completion.
    pub bytes_per_second: Option<u64>,
    /// Posts with a completion of their own.
    pub exact: Distribution,
    /// Posts that a later one's completion covers, so that these times are upper bounds.
    pub batch_bounded: Distribution,
    pub unmatched: u64,
    /// Why none of its posts can be matched.
    pub unmeasurable: Option<&'static str>,
}

#[derive(Default)]
struct Traffic {
    posts: u64,
    bytes: u64,
    first_ns: u64,
    last_ns: u64,
    exact: Distribution,
    batch_bounded: Distribution,
}

#[derive(Default)]
pub(super) struct Queues {
    pairs: Pairs,
    /// By side.
    traffic: Vec<Traffic>,
    /// The sources that read any completion.
    readers: HashSet<u32>,
    pub posts: u64,
    pub bytes: u64,
}

impl Queues {
    /// For a completion, gives its post.
    #[inline]
    pub(super) fn event(
        &mut self,
        object_table: &ObjectTable,
        event_ref: EventRef,
        builtin: BuiltinEvent,
    ) -> Option<EventRef> {
        let mut own = None;
        let record = |pair: Pair| {
            let traffic = &mut self.traffic[pair.side];
            let time_ns = pair.event_ref.time_ns.saturating_sub(pair.post.event_ref.time_ns);
            traffic.last_ns = event_ref.time_ns;
            if pair.is_exact {
                traffic.exact.record(time_ns);
                own = Some(pair.post.event_ref);
            } else if !pair.post.reports {
                traffic.batch_bounded.record(time_ns);
            }
        };
        match builtin {
            BuiltinEvent::Completion(completion) => {
                self.pairs.complete(object_table, event_ref, completion, record);
                self.readers.insert(event_ref.source);
                return own;
            }
            BuiltinEvent::Post(post) => {
                let side = self.pairs.post(object_table, event_ref, post, record);
                self.posts += 1;
                self.bytes = self.bytes.saturating_add(if post.receives { 0 } else { post.bytes });
                self.traffic.resize_with(self.pairs.sides.len(), || Traffic {
                    first_ns: event_ref.time_ns,
                    ..Traffic::default()
                });
                let traffic = &mut self.traffic[side?];
                (traffic.posts, traffic.last_ns) = (traffic.posts + 1, event_ref.time_ns);
                traffic.bytes = traffic.bytes.saturating_add(post.bytes);
            }
            _ => {}
        }
        None
    }

    pub(super) fn finish(
        self,
        object_table: &ObjectTable,
        trace: &Trace,
        omissions: &[Omissions],
    ) -> Vec<QueueSide> {
        let is_masked = Vec::from_iter(
            (0..trace.sources().len())
                .map(|source| !trace.classes(Some(source)).1.contains(Class::COMPLETION)),
        );
        let sides = self.pairs.sides.iter().zip(self.traffic).map(|(side, traffic)| {
            let (source, handle) = side.queue;
            let Traffic { posts, bytes, first_ns, last_ns, exact, batch_bounded } = traffic;
            let is_partial = omissions[source as usize].lacks_builtins();
            QueueSide {
                source,
                handle,
                name: object_table.declared_name(side.queue).map(str::to_owned),
                key: object_table.key(side.queue),
                side: if side.receives { "receive" } else { "send" },
                connection: side.connection,
                posts,
                bytes,
                bytes_per_second: per_second(bytes, last_ns - first_ns).filter(|_| !is_partial),
                unmatched: posts - exact.count - batch_bounded.count,
                exact,
                batch_bounded,
                unmeasurable: match side.link {
                    Link::Matched => None,
                    _ if is_masked[source as usize] => Some("the class completion is masked"),
                    Link::Unread | Link::Undeclared if is_partial => {
                        Some("its declaration or its completions may have been left out on purpose")
                    }
                    _ if !self.readers.contains(&source) => Some("the kernel reads no completions"),
                    Link::Unread => Some("the kernel reads no completions with this key"),
                    Link::Undeclared => Some("no declaration of the queue is in the trace"),
                    Link::Shared => Some("another queue has the same key"),
                },
            }
        });
        let mut sides: Vec<_> = sides.collect();
        sides.sort_by_key(|side| {
            (side.source, side.key, side.side == "receive", side.handle, side.connection)
        });
        sides
    }
}
