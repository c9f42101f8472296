//! The capture file: typed blocks with checksums.
//!
//! A block of chunks may continue a chunk that an earlier one began.

mod block;
mod piece;
mod reader;
mod records;
mod scan;
mod writer;

pub(crate) use self::block::BlockRef;
pub(crate) use self::piece::Piece;
pub use self::reader::{Capture, Recording};
pub use self::records::{Counts, EndReason, LaneCounts, Origin, Source};
pub(crate) use self::writer::Record;
pub use self::writer::Writer;
