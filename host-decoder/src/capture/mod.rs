//! The capture file: typed blocks with checksums.
//!
//! A block of chunks may continue a chunk that an earlier one began, but not across segments.
//!
//! ```
//! use dpa_trace::capture::{Capture, EndReason};
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/stored/v1")).unwrap();
//!
//! let capture = Capture::open("showcase.dpt".as_ref())?;
//! let recording = capture.recordings().next().ok_or("it has no source")?;
//! assert_eq!(recording.counts.emitted(), 72);
//! assert_eq!(recording.end_reason, Some(EndReason::Failed));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod block;
mod budget;
mod derived;
mod parts;
mod piece;
mod reader;
mod records;
mod scan;
mod segments;
mod writer;

pub(crate) use self::block::BlockRef;
pub use self::block::VERSION;
#[doc(hidden)]
pub use self::budget::Limit;
pub use self::derived::{Part, Redaction};
pub(crate) use self::piece::{Hole, Piece};
pub use self::reader::{Capture, Recording};
pub use self::records::{Counts, EndReason, LaneCounts, Origin, Source};
#[doc(hidden)]
pub use self::segments::{Segmented, Segments};
pub(crate) use self::writer::Record;
#[doc(hidden)]
pub use self::writer::Writer;
