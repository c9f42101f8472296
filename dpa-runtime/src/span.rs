//! The guard that ends a span.

use crate::encode::Encode;
use crate::lane::Lane;
use crate::port::{Linked, Machine};
use crate::site::SiteAddress;

/// An open span, from [`span!`](crate::span!). Dropping it records the end.
#[must_use = "the span ends when this is dropped: write `let _span = …;`"]
pub struct Span<'a, M: Machine = Linked> {
    /// Set only if the begin was recorded. The end then follows even if the mask has changed.
    open: Option<(&'a Lane<M>, SiteAddress)>,
}

#[doc(hidden)]
impl<'a, M: Machine> Span<'a, M> {
    #[inline(always)]
    pub fn __begin(
        lane: &'a Lane<M>,
        begin: SiteAddress,
        end: SiteAddress,
        fields: impl Encode,
    ) -> Self {
        Self { open: lane.record::<1>(begin, fields).then_some((lane, end)) }
    }

    #[inline(always)]
    pub fn __none(_: &'a Lane<M>) -> Self {
        Self { open: None }
    }
}

impl<M: Machine> Drop for Span<'_, M> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some((lane, end)) = self.open {
            lane.record::<-1>(end, ());
        }
    }
}

impl<M: Machine> core::fmt::Debug for Span<'_, M> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Span").field("recorded", &self.open.is_some()).finish()
    }
}
