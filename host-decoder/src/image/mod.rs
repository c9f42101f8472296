//! Reads an image: its identity, its sites and its symbols.

mod elf;
mod field;
mod finder;
mod schema;
mod sites;
mod store;
mod symbols;
mod verify;

pub use self::elf::{Architecture, Image};
pub use self::field::Field;
pub(crate) use self::field::{Encoding, Hint};
pub use self::finder::Finder;
pub(crate) use self::schema::{Primitive, Schema};
pub use self::sites::Site;
pub use self::store::Store;
pub use self::symbols::Frame;
pub use self::verify::VerifiedImage;
