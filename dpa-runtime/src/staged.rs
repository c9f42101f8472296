//! Values that are made on the stack before a frame is begun, since the code that makes them is the
//! user's, and may itself record or panic.

use core::fmt;

use postcard::ser_flavors::Flavor;
use postcard_schema::Schema;
use postcard_schema::schema::NamedType;
use serde::Serialize;

use crate::encode::Bounded;

/// A serde type whose shape the host can be told.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be recorded",
    note = "write an integer, `bool`, `f32`, `f64`, `&str` or `&[u8]`, or put \
            `#[derive(serde::Serialize, postcard_schema::Schema)]` on the type"
)]
pub trait Described {
    /// The type's shape.
    const SCHEMA: &'static NamedType;

    /// Serialises the value. With `Serialize` as a supertrait, its error would hide the one above.
    fn stage<const MAX: usize>(&self, staged: &mut Staged<MAX>) -> postcard::Result<()>;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + Schema + ?Sized> Described for T {
    const SCHEMA: &'static NamedType = <T as Schema>::SCHEMA;

    fn stage<const MAX: usize>(&self, staged: &mut Staged<MAX>) -> postcard::Result<()> {
        postcard::serialize_with_flavor(self, staged)
    }
}

/// The first `MAX` bytes of a value, and a count of the rest.
#[derive(Debug)]
pub struct Staged<const MAX: usize> {
    bytes: heapless::Vec<u8, MAX>,
    cut: usize,
}

impl<const MAX: usize> Staged<MAX> {
    const fn empty() -> Self {
        Self { bytes: heapless::Vec::new(), cut: 0 }
    }

    /// Serialises a value.
    pub fn new<T: Described + ?Sized>(value: &T) -> Self {
        let mut staged = Self::empty();
        if value.stage(&mut staged).is_err() {
            // Whatever was written is not the whole value.
            staged.cut = staged.cut.max(1);
        }
        staged
    }

    /// Formats a message.
    pub(crate) fn format(message: &dyn fmt::Display) -> Self {
        let mut staged = Self::empty();
        if fmt::write(&mut staged, format_args!("{message}")).is_err() {
            staged.cut = staged.cut.max(1);
        }
        staged
    }

    /// The serialised value as a field.
    #[inline]
    pub fn field(&self) -> Bounded<'_> {
        Bounded::bytes(&self.bytes, MAX).cut_by(self.cut)
    }

    /// At most `max` bytes of the formatted message, as a field.
    pub(crate) fn text(&self, max: usize) -> Bounded<'_> {
        // The buffer may have filled in the middle of a character.
        let whole = self.bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let partial = self.bytes.len().wrapping_sub(whole.len());
        Bounded::text(whole, max).cut_by(self.cut).cut_by(partial)
    }

    #[inline]
    fn push(&mut self, byte: u8) {
        if self.bytes.push(byte).is_err() {
            self.cut = self.cut.saturating_add(1);
        }
    }
}

impl<const MAX: usize> Flavor for &mut Staged<MAX> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.push(byte);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

impl<const MAX: usize> fmt::Write for Staged<MAX> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().for_each(|byte| self.push(byte));
        Ok(())
    }
}
