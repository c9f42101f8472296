//! Answers readers from the ring, and at the end leaves it to them.

use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use dpa_capture::capture::EndReason;
use dpa_capture::device::link::{
    self, Answer, FinalSnapshot, MAX_NOTES, MAX_RANGES, MAX_READ, Request,
};
use dpa_capture::device::{Device, Ending, Listing, Registration, Snapshot};
use dpa_capture::{Error, ErrorKind, Result};
use rustix::event::{PollFd, PollFlags};

use crate::annotations::HostAnnotations;
use crate::connection::Connection;
use crate::lock;
use crate::memory::Ring;
use crate::save::Destination;

const MAX_READERS: usize = 16;
/// How often the application is asked whether its device has failed.
const HEALTH_CHECK: Duration = Duration::from_millis(100);

pub(crate) struct Server {
    /// Gone once the ring has been saved.
    ring: Option<Ring>,
    ring_size: usize,
    annotations: Arc<Mutex<HostAnnotations>>,
    pub destination: Destination,
    listener: Arc<UnixListener>,
    registration: Registration,
    connections: Vec<Connection>,
    final_snapshot: FinalSnapshot,
    checked: Instant,
    status: Arc<Mutex<ServerStatus>>,
    /// How saving went, once it was tried.
    saved: Result<()>,
}

/// What the application may ask at any time, even while a callback waits for a lock of its own.
#[derive(Debug, Default)]
pub(crate) struct ServerStatus {
    /// Whether a reader has made its settings.
    pub has_reader: bool,
    /// The first error that the application has not been told of.
    pub failure: Option<Error>,
}

/// The sockets to wait on, which can be done without the server.
pub(crate) struct Interests(Vec<(Arc<dyn AsFd + Send + Sync>, PollFlags)>);

impl Interests {
    pub(crate) fn wait(&self, at_most: Duration) {
        let sockets =
            self.0.iter().map(|(socket, flags)| PollFd::from_borrowed_fd(socket.as_fd(), *flags));
        // An interruption only ends the wait early.
        let _ =
            rustix::event::poll(&mut sockets.collect::<Vec<_>>(), at_most.try_into().ok().as_ref());
    }
}

impl Server {
    pub(crate) fn new(
        ring: Ring,
        listing: Listing,
        annotations: Arc<Mutex<HostAnnotations>>,
        status: Arc<Mutex<ServerStatus>>,
        save_path: PathBuf,
    ) -> Result<Self> {
        let final_snapshot = FinalSnapshot::new().map_err(cannot_leave)?;
        let (registration, listener) = Registration::listen(listing)?;
        Ok(Self {
            ring_size: ring.size(),
            ring: Some(ring),
            annotations,
            destination: Destination::new(save_path),
            listener: Arc::new(listener),
            registration,
            connections: Vec::new(),
            final_snapshot,
            checked: Instant::now(),
            status,
            saved: Ok(()),
        })
    }

    /// Whether a `capture --on-boot` is yet to attach.
    pub(crate) fn is_awaited(&self) -> bool {
        self.registration.is_awaited()
    }

    fn report(&self, error: Error) {
        lock(&self.status).failure.get_or_insert(error);
    }

    pub(crate) fn interests(&self) -> Interests {
        let readers = self
            .connections
            .iter()
            .map(Connection::interest)
            .map(|(socket, flags)| (socket as _, flags));
        Interests(readers.chain([(Arc::clone(&self.listener) as _, PollFlags::IN)]).collect())
    }

    /// Does what is waiting: at most one request of each reader.
    pub(crate) fn serve(&mut self) {
        if self.checked.elapsed() >= HEALTH_CHECK {
            self.checked = Instant::now();
            if self.ring.as_mut().is_some_and(|ring| ring.memory.has_failed())
                && let Err(error) = self.finish(Ending::Failed)
            {
                self.report(error);
            }
        }
        self.accept();
        let mut connections = std::mem::take(&mut self.connections);
        connections
            .retain_mut(|connection| connection.advance(|request| self.answer(request)).is_ok());
        self.connections = connections;
    }

    fn accept(&mut self) {
        for _ in 0..MAX_READERS {
            let Ok((socket, _)) = self.listener.accept() else { return };
            if link::is_same_user(&socket) && self.connections.len() < MAX_READERS {
                let greeted = Connection::greet(socket, self.ring_size, &self.final_snapshot);
                // After the end, the greeting is all that a reader needs.
                self.connections.extend(greeted.ok().filter(|_| self.ring.is_some()));
            }
        }
    }

    fn answer(&mut self, request: Option<Request>) -> Vec<u8> {
        let (mut answer, mut bytes) = (Answer::default(), Vec::new());
        let done = match (request, &mut self.ring) {
            (Some(Request::Read(ranges)), Some(ring)) => read(ring, &ranges, &mut bytes),
            (Some(Request::Control(word)), Some(ring)) => {
                ring.write(dpa_wire::ring::CONTROL, &word.to_le_bytes())
            }
            (Some(Request::Select(offset, bytes)), Some(ring)) => {
                ring.select(offset as usize, &bytes)
            }
            (Some(Request::Notes(mark, object)), _) => {
                answer.notes = lock(&self.annotations).since(mark, object, MAX_NOTES);
                Ok(())
            }
            (Some(Request::Ready), _) => {
                lock(&self.status).has_reader = true;
                Ok(())
            }
            (None, _) => Err(Error::new(ErrorKind::Usage, "this agent does not know the request")),
            (_, None) => Err(Error::new(ErrorKind::Usage, "the device has ended")),
        };
        if let Err(error) = done {
            answer.problem = Some(error.to_string());
            bytes.clear();
            // A senseless request is the reader's own affair.
            if error.kind() == ErrorKind::Device {
                self.report(error);
            }
        }
        let annotations = lock(&self.annotations);
        (answer.clock_pair, answer.noted) = (annotations.clock_pair, annotations.noted());
        drop(annotations);
        link::encode(&answer, &bytes)
    }

    /// Copies the ring a last time, leaves it to the readers and saves it. It does this only once,
    /// and then gives the same result.
    pub(crate) fn finish(&mut self, ending: Ending) -> Result<()> {
        // A reader that has only just connected gets the ring too.
        self.accept();
        if let Some(ring) = self.ring.take() {
            self.saved = self.leave(ring, ending);
        }
        self.saved.clone()
    }

    fn leave(&mut self, mut ring: Ring, ending: Ending) -> Result<()> {
        let readers = std::mem::take(&mut self.connections);
        let ending = if ending != Ending::Failed && ring.memory.has_failed() {
            Ending::Failed
        } else {
            ending
        };
        let (mut snapshot, unread) = Snapshot::take(&mut ring, ending)?;
        self.add_notes(&mut snapshot);
        let left = self.final_snapshot.write(&snapshot).map_err(cannot_leave);
        drop(readers);
        self.save(snapshot, unread, ending.into()).and(left)
    }

    /// Saves the ring and goes on, unless it has been saved for good.
    pub(crate) fn save_for_now(&mut self) -> Result<()> {
        let Some(ring) = &mut self.ring else { return self.saved.clone() };
        let (mut snapshot, unread) = Snapshot::take_while_running(ring)?;
        self.add_notes(&mut snapshot);
        self.save(snapshot, unread, EndReason::Interrupted)
    }

    fn add_notes(&self, snapshot: &mut Snapshot) {
        let annotations = lock(&self.annotations);
        snapshot.clock_pair = annotations.clock_pair;
        snapshot.notes = annotations.since(0, 0, usize::MAX);
    }

    /// `unread` says why the snapshot lacks some chunks.
    fn save(
        &mut self,
        mut snapshot: Snapshot,
        unread: Option<Error>,
        reason: EndReason,
    ) -> Result<()> {
        self.destination.save(&mut snapshot, self.registration.listing().into(), reason)?;
        unread.map_or(Ok(()), |error| Err(error.with_detail("the rest of the ring was saved")))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.accept();
    }
}

fn read(ring: &mut Ring, ranges: &[(u64, u64)], out: &mut Vec<u8>) -> Result<()> {
    let total = ranges.iter().map(|&(_, length)| length).fold(0, u64::saturating_add);
    if total > MAX_READ as u64 || ranges.len() > MAX_RANGES {
        return Err(Error::new(
            ErrorKind::Usage,
            format!("a request may read at most {MAX_READ} bytes, in {MAX_RANGES} ranges"),
        ));
    }
    ranges.iter().try_for_each(|&(offset, length)| {
        let start = out.len();
        out.resize(start + length as usize, 0);
        ring.read(offset as usize, &mut out[start..])
    })
}

fn cannot_leave(cause: std::io::Error) -> Error {
    Error::caused(ErrorKind::Device, "cannot keep a copy of the ring for its readers", cause)
}
