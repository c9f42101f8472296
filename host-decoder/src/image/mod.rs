//! Reads an image: its identity, its sites and its symbols.
//!
//! ```
//! use dpa_trace::image::{Architecture, Image};
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/stored/v1")).unwrap();
//!
//! let image = Image::open("showcase.elf".as_ref())?;
//! assert_eq!(image.architecture(), Architecture::Riscv64);
//! let post = image.sites().find(|site| site.kind == "rdma_post").ok_or("it never posts")?;
//! assert_eq!(post.fields[0].name, "queue");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod derived;
mod elf;
mod embedded;
mod field;
mod file;
mod finder;
mod hash;
mod schema;
mod sites;
mod store;
mod strings;
mod symbols;
mod variables;
mod verify;

pub(crate) use self::derived::Subject;
pub use self::elf::{Architecture, Image};
pub use self::field::Field;
pub(crate) use self::field::{Encoding, Hint};
pub use self::finder::Finder;
pub(crate) use self::schema::{Primitive, Schema};
pub use self::sites::Site;
pub use self::store::Store;
pub(crate) use self::strings::{Interned, Strings, Template};
pub use self::symbols::Frame;
pub use self::verify::VerifiedImage;

type Elf<'a> = object::read::elf::ElfFile64<'a, object::LittleEndian>;
