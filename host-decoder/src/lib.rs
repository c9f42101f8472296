//! The host half of dpa-trace: pulls a ring into a capture, checks the image, and decodes.
//!
//! ```text
//! device ──▶ drain ──▶ capture ──▶ decode ──▶ format ──▶ analysis ──▶ export ──▶ view
//!                        image ──▶          └▶ rewrite
//! ```
//!
//! Each stage knows only those before it, and none prints. Items that this documentation hides serve
//! the command, and may change.
//!
//! ```
//! use dpa_trace::capture::Capture;
//! use dpa_trace::decode::{Item, Trace, Value};
//! use dpa_trace::image::Finder;
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/stored/v1")).unwrap();
//!
//! let capture = Capture::open("showcase.dpt".as_ref())?;
//! let mut trace = Trace::open(vec![capture], Finder::new(&["showcase.elf".into()]))?;
//! let mut posted = 0;
//! while let Some(item) = trace.next_item()? {
//!     if let Item::Event(event) = item
//!         && event.site().kind == "rdma_post"
//!         && let Some(Value::Unsigned(bytes)) = event.field("bytes")
//!     {
//!         posted += bytes;
//!     }
//! }
//! assert_eq!(posted, 10);
//! # Ok::<(), dpa_trace::Error>(())
//! ```

// Some of the decoder's parts serve only the modules that the command needs.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod analysis;
pub mod capture;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod config;
pub mod decode;
pub mod device;
mod digest;
#[doc(hidden)]
pub mod drain;
mod error;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod export;
pub mod format;
pub mod image;
mod private;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod rewrite;
mod text;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod view;

pub use digest::Digest;
pub use error::{Error, ErrorKind, Result, Topic};
#[doc(hidden)]
pub use text::printable;
