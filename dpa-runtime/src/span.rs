//! The guard that ends a span.

use crate::encode::Encode;
use crate::event::{CLOSE_SPAN, OPEN_SPAN};
use crate::lane::Lane;
use crate::port::{Linked, Machine};
use crate::site::SiteAddress;

/// An open span, from [`span!`](crate::span!). Dropping it records the end.
#[must_use = "the span ends when this is dropped: write `let _span = …;`"]
pub struct Span<'a, M: Machine = Linked> {
    /// The lane, the end's site and the span's token, unless the begin was masked. The end is
    /// recorded even if the mask has changed since.
    open: Option<(&'a Lane<M>, SiteAddress, u64)>,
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
        Self { open: Some((lane, end, lane.state().record::<OPEN_SPAN>(begin, fields))) }
    }

    #[inline(always)]
    pub fn __none(_: &'a Lane<M>) -> Self {
        Self { open: None }
    }
}

impl<M: Machine> Drop for Span<'_, M> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some((lane, end, token)) = self.open {
            let state = lane.state();
            state.record::<CLOSE_SPAN>(end, state.name_span(token));
        }
    }
}

impl<M: Machine> core::fmt::Debug for Span<'_, M> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Span").field("recorded", &self.open.is_some()).finish()
    }
}
