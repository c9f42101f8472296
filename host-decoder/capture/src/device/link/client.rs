//! A ring that is read through its application's agent.

use std::io::{self, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use dpa_wire::ring::CONTROL;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};

use super::{Answer, FinalSnapshot, Hello, MAX_RANGES, PREFIX, Request, VERSION};
use crate::device::{
    ClockPair, Device, Ending, KeepWaiting, Listing, Notes, ReadCost, Snapshot, read_as_many,
};
use crate::{Error, ErrorKind, Result, Topic};

/// How often a reader that waits asks itself whether to go on.
const LOOK_UP: Duration = Duration::from_millis(50);
/// An answer's notes take less.
const MAX_ANSWER: usize = 16 << 20;

pub struct Client {
    name: String,
    socket: UnixStream,
    keep_waiting: KeepWaiting,
    size: usize,
    final_snapshot: FinalSnapshot,
    /// Serves in the agent's place once that has gone.
    snapshot: Option<Snapshot>,
    last_answer: Answer,
    /// The marks and objects that have been taken.
    taken: (u64, u64),
}

impl Client {
    pub fn new(listing: &Listing, socket: UnixStream, keep_waiting: KeepWaiting) -> Result<Self> {
        let name = listing.name.as_str();
        let (hello, final_snapshot) =
            greet(&socket, &keep_waiting).map_err(|cause| match cause.kind() {
                io::ErrorKind::TimedOut => failure(name, cause),
                _ => failure(name, cause)
                    .with_help("the application may have died, or already have 16 readers"),
            })?;
        if hello.version != VERSION {
            let problem = format!(
                "the agent of {name} uses protocol version {}, and this dpa-trace uses version {VERSION}",
                hello.version
            );
            return Err(Error::new(ErrorKind::Device, problem)
                .about(Topic::Version)
                .with_help("use a later dpa-trace"));
        }
        let (name, size) = (name.to_owned(), hello.ring_size as usize);
        Ok(Self {
            name,
            socket,
            keep_waiting,
            size,
            final_snapshot,
            snapshot: None,
            last_answer: Answer::default(),
            taken: (0, 0),
        })
    }

    /// Has the agent carry out a request, and appends the `length` bytes that it reads to `out`.
    /// Gives the snapshot instead if the agent has gone.
    fn ask(
        &mut self,
        request: &Request,
        length: usize,
        out: &mut Vec<u8>,
    ) -> Result<Option<&mut Snapshot>> {
        if self.snapshot.is_none() {
            let start = out.len();
            match self.exchange(request, length, out) {
                Ok(answer) => self.last_answer = answer,
                Err(cause) => {
                    out.truncate(start);
                    // The rest of the answer must not pass for the next one.
                    let _ = self.socket.shutdown(std::net::Shutdown::Both);
                    let snapshot = self.final_snapshot.read(self.size);
                    self.snapshot = Some(snapshot.ok_or_else(|| failure(&self.name, cause))?);
                }
            }
        }
        match self.last_answer.problem.take() {
            Some(problem) => Err(Error::new(
                ErrorKind::Device,
                format!("the agent of {} says: {problem}", self.name),
            )),
            None => Ok(self.snapshot.as_mut()),
        }
    }

    fn exchange(
        &mut self,
        request: &Request,
        length: usize,
        out: &mut Vec<u8>,
    ) -> io::Result<Answer> {
        let message = super::encode(request, &[]);
        let mut sent = 0;
        while sent < message.len() {
            sent += patiently(&self.keep_waiting, || (&self.socket).write(&message[sent..]))?;
        }
        let mut prefix = [0; PREFIX];
        self.receive(&mut prefix)?;
        let [body, bytes] = super::lengths(prefix);
        if body > MAX_ANSWER {
            return Err(protocol_error());
        }
        let mut body = vec![0; body];
        self.receive(&mut body)?;
        let answer: Answer = super::decode(&body).ok_or_else(protocol_error)?;
        if bytes != if answer.problem.is_some() { 0 } else { length } {
            return Err(protocol_error());
        }
        let start = out.len();
        out.resize(start + bytes, 0);
        self.receive(&mut out[start..]).map(|()| answer)
    }

    fn receive(&self, mut bytes: &mut [u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let count = patiently(&self.keep_waiting, || (&self.socket).read(bytes))?;
            bytes = &mut bytes[count..];
        }
        Ok(())
    }
}

/// Repeats a transfer until it moves a byte. An agent in its application's loop may take any time.
fn patiently(
    keep_waiting: &KeepWaiting,
    mut transfer: impl FnMut() -> io::Result<usize>,
) -> io::Result<usize> {
    use io::ErrorKind::{Interrupted, TimedOut, UnexpectedEof, WouldBlock};
    let start = Instant::now();
    loop {
        match transfer() {
            Ok(0) => return Err(UnexpectedEof.into()),
            Err(cause) if ![WouldBlock, Interrupted].contains(&cause.kind()) => return Err(cause),
            Err(_) if !keep_waiting(start.elapsed()) => return Err(TimedOut.into()),
            Err(_) => {}
            moved => return moved,
        }
    }
}

fn greet(socket: &UnixStream, keep_waiting: &KeepWaiting) -> io::Result<(Hello, FinalSnapshot)> {
    if !super::is_same_user(socket) {
        return Err(io::Error::other("its socket is another user's"));
    }
    socket.set_read_timeout(Some(LOOK_UP))?;
    socket.set_write_timeout(Some(LOOK_UP))?;
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut control, mut bytes) = (RecvAncillaryBuffer::new(&mut space), [0; size_of::<Hello>()]);
    let count = patiently(keep_waiting, || {
        let buffers = &mut [IoSliceMut::new(&mut bytes)];
        Ok(rustix::net::recvmsg(socket, buffers, &mut control, RecvFlags::CMSG_CLOEXEC)?.bytes)
    })?;
    let descriptor = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    let hello: Hello = bytemuck::cast(bytes);
    let descriptor = descriptor.filter(|_| count == bytes.len() && hello.magic == Hello::MAGIC);
    Ok((hello, descriptor.ok_or_else(protocol_error)?.into()))
}

fn protocol_error() -> io::Error {
    io::Error::other("its answer does not follow the agent's protocol")
}

fn failure(name: &str, cause: io::Error) -> Error {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, TimedOut, UnexpectedEof};
    let error = |what: &str| Error::new(ErrorKind::Device, format!("the agent of {name} {what}"));
    let error = match cause.kind() {
        TimedOut => error("does not answer")
            .with_help("an agent without its own thread answers only while the application is in dpa_agent_poll or a DOCA wait; give the agent a thread with DPA_TRACE_OWN_THREAD=1 or the flag DPA_AGENT_OWN_THREAD"),
        UnexpectedEof | ConnectionReset | BrokenPipe => {
            error("hung up without leaving a copy of the ring").with_help("the application may have died")
        }
        _ => error(&format!("cannot be reached: {cause}")),
    };
    error.with_cause(cause)
}

impl Device for Client {
    fn size(&self) -> usize {
        self.size
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        read_as_many(self, offset, bytes)
    }

    fn read_many(&mut self, ranges: &[Range<usize>], out: &mut Vec<u8>) -> Result<()> {
        ranges.chunks(MAX_RANGES).try_for_each(|ranges| {
            let pairs = ranges.iter().map(|range| (range.start as u64, range.len() as u64));
            let length = ranges.iter().map(Range::len).sum();
            let snapshot = self.ask(&Request::Read(pairs.collect()), length, out)?;
            snapshot.map_or(Ok(()), |snapshot| snapshot.read_many(ranges, out))
        })
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        let request = match bytes.try_into() {
            Ok(word) if offset == CONTROL => Request::Control(u64::from_le_bytes(word)),
            _ => Request::Select(offset as u64, bytes.to_vec()),
        };
        // An agent that has just gone has no settings left to change.
        self.ask(&request, 0, &mut Vec::new()).map(drop)
    }

    fn read_cost(&self) -> ReadCost {
        if self.snapshot.is_none() { ReadCost::Copies } else { ReadCost::Free }
    }

    fn ending(&mut self) -> Option<Ending> {
        self.snapshot.as_ref().map(|snapshot| snapshot.ending)
    }

    fn clock_pair(&mut self) -> Option<ClockPair> {
        self.snapshot.as_ref().map_or(self.last_answer.clock_pair, |snapshot| snapshot.clock_pair)
    }

    fn take_notes(&mut self) -> Result<Notes> {
        let (marks, objects) = self.taken;
        if self.snapshot.is_none() && self.last_answer.noted == self.taken {
            return Ok(Notes::default());
        }
        let notes = match self.ask(&Request::Notes(marks, objects), 0, &mut Vec::new())? {
            Some(snapshot) => {
                let mut notes = snapshot.take_notes()?;
                notes.marks.retain(|mark| mark.seq >= marks);
                notes.objects.drain(..notes.objects.len().min(objects as usize));
                notes
            }
            None => std::mem::take(&mut self.last_answer.notes),
        };
        let next_mark = notes.marks.last().map_or(marks, |mark| mark.seq.saturating_add(1));
        self.taken = (next_mark, objects + notes.objects.len() as u64);
        Ok(notes)
    }

    fn announce_reader(&mut self) -> Result<()> {
        self.ask(&Request::Ready, 0, &mut Vec::new()).map(drop)
    }
}
