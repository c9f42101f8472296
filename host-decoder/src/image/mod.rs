//! Reads an image: its identity, its sites and its symbols.

mod derived;
mod elf;
mod embedded;
mod field;
mod finder;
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
