//! What an agent and its readers say to each other over the agent's socket.
//!
//! The reader asks and the agent answers, one message at a time. An application may have been built
//! with an earlier agent, so requests are only ever added, and a message may only grow at its end.
//! Either raises the revision, by which a later reader knows what it may ask and will get.

mod client;
mod final_snapshot;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(super) use self::client::Client;
pub use self::final_snapshot::FinalSnapshot;
use super::{ClockPair, Notes};

/// The version of this protocol. A reader refuses another, and takes any revision.
const VERSION: u16 = 1;
const REVISION: u16 = 1;
/// The most ranges that one request may read, since each is a copy that the application waits for.
pub const MAX_RANGES: usize = 256;
/// The most bytes that one request may read.
pub const MAX_READ: usize = 8 << 20;
/// The most bytes of a request.
pub const MAX_REQUEST: usize = 64 << 10;
/// The most marks, and the most objects, in one answer.
pub const MAX_NOTES: usize = 4096;

/// What an agent sends first, with the descriptor of its [`FinalSnapshot`].
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Hello {
    magic: [u8; 4],
    version: u16,
    revision: u16,
    ring_size: u64,
}

impl Hello {
    const MAGIC: [u8; 4] = *b"DPAA";

    /// The greeting of an agent whose ring has this size.
    pub fn bytes(ring_size: usize) -> [u8; 16] {
        let (version, revision) = (VERSION, REVISION);
        bytemuck::cast(Self { magic: Self::MAGIC, version, revision, ring_size: ring_size as u64 })
    }
}

/// What a reader asks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// The bytes at each offset, of each length, by one copy each and in this order.
    Read(Vec<(u64, u64)>),
    /// Writes the control word.
    Control(u64),
    /// The marks from this `seq` on, and the objects from this index on.
    Notes(u64, u64),
    /// The reader has made its settings, so an application that waits for one may go on.
    Ready,
    /// From revision 1: writes these bytes at this offset, which lie in the ring's host-only lines.
    Select(u64, Vec<u8>),
}

/// What an agent answers. The bytes that were read follow it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    /// Why the request was not carried out.
    pub problem: Option<String>,
    /// The application's latest pair of clocks.
    pub clock_pair: Option<ClockPair>,
    /// How many marks and objects it has made.
    pub noted: (u64, u64),
    /// What [`Request::Notes`] asked for.
    pub notes: Notes,
}

/// The length of a message's prefix: a `u32` for its postcard, and one for the bytes after that.
pub const PREFIX: usize = 8;

/// A message with its prefix.
pub fn encode(message: &impl Serialize, bytes: &[u8]) -> Vec<u8> {
    // Neither message has a part that postcard cannot write.
    let body = postcard::to_stdvec(message).unwrap_or_default();
    let prefix = [body.len() as u32, bytes.len() as u32];
    [bytemuck::bytes_of(&prefix), &body, bytes].concat()
}

/// The two lengths in a prefix.
pub fn lengths(prefix: [u8; PREFIX]) -> [usize; 2] {
    bytemuck::cast::<_, [u32; 2]>(prefix).map(|length| length as usize)
}

/// A message's postcard.
pub fn decode<T: DeserializeOwned>(body: &[u8]) -> Option<T> {
    postcard::from_bytes(body).ok()
}

/// Whether the process at a socket's other end is this user's.
pub fn is_same_user(socket: impl std::os::fd::AsFd) -> bool {
    rustix::net::sockopt::socket_peercred(socket)
        .is_ok_and(|peer| peer.uid == rustix::process::geteuid())
}

#[cfg(test)]
mod tests {
    use super::{Answer, Hello, Request, decode, encode};
    use crate::device::{ClockPair, HostMark, HostObject, Phase};

    /// Applications keep the agent that they were built with.
    #[test]
    fn the_bytes_of_each_message_stay() {
        assert_eq!(&Hello::bytes(258), b"DPAA\x01\0\x01\0\x02\x01\0\0\0\0\0\0");
        let requests = [
            (Request::Read(vec![(8, 128)]), &[0, 1, 8, 128, 1][..]),
            (Request::Control(7), &[1, 7]),
            (Request::Notes(1, 2), &[2, 1, 2]),
            (Request::Ready, &[3]),
            (Request::Select(5, vec![6]), &[4, 5, 1, 6]),
        ];
        for (request, bytes) in requests {
            assert_eq!(
                encode(&request, &[]),
                [&[bytes.len() as u8, 0, 0, 0, 0, 0, 0, 0], bytes].concat()
            );
        }

        let clock_pair = Some(ClockPair { timer: 1, unix_ns: 2, error_ns: 3 });
        let mut answer =
            Answer { problem: Some("p".into()), clock_pair, noted: (4, 5), ..Answer::default() };
        answer.notes.marks.push(HostMark {
            seq: 6,
            unix_ns: 7,
            thread: 8,
            phase: Phase::End,
            name: "m".into(),
            value: 9,
        });
        answer.notes.objects.push(HostObject::new(10, "o", "n".into(), 11));
        let bytes =
            b"\x01\x01p\x01\x01\x02\x03\x04\x05\x01\x06\x07\x08\x02\x01m\x09\x01\x0a\x01o\x01n\x0b";
        assert_eq!(&encode(&answer, &[])[8..], bytes);
        assert_eq!(decode(&[&bytes[..], b"a later field"].concat()), Some(answer));
    }
}
