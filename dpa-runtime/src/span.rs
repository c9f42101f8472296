//! The guards that end a span and a unit of work.

use core::mem::ManuallyDrop;

use crate::encode::Encode;
use crate::event::{CLOSE_SPAN, OPEN_SPAN, copied};
use crate::lane::Lane;
use crate::port::{Linked, Machine};
use crate::selection::LEFT_OUT;
use crate::site::SiteAddress;
use crate::unit::Verdict;

/// An open span, from [`span!`](crate::span!). Dropping it records the end.
#[must_use = "the span ends when this is dropped: write `let _span = …;`"]
pub struct Span<'a, M: Machine = Linked> {
    lane: &'a Lane<M>,
    /// The end's site and the span's token, unless the begin was masked or muted. The end is
    /// recorded even if the mask has changed since.
    open: Option<(SiteAddress, u64)>,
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
        let state = lane.state();
        let (lane, token) = match state.record_quickly::<OPEN_SPAN>(begin, fields) {
            Ok(token) => {
                // SAFETY: recording stores only to the ring. Saying so spares the next event a load.
                unsafe { core::hint::assert_unchecked(lane.holds(state)) };
                (lane, token)
            }
            Err(head) => match record_slowly::<OPEN_SPAN, M>(lane, copied(fields), head) {
                (lane, LEFT_OUT) => return Self::__none(lane),
                recorded => recorded,
            },
        };
        Self { lane, open: Some((end, token)) }
    }

    #[inline(always)]
    pub fn __none(lane: &'a Lane<M>) -> Self {
        Self { lane, open: None }
    }
}

impl<M: Machine> Drop for Span<'_, M> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some((end, token)) = self.open {
            end_span(self.lane, end, token);
        }
    }
}

/// A compact end is so long that the compiler would not inline the guard's drop around it.
#[cfg_attr(feature = "fast", inline(always))]
#[cfg_attr(not(feature = "fast"), inline(never))]
fn end_span<M: Machine>(lane: &Lane<M>, end: SiteAddress, token: u64) {
    let begin = lane.state().name_span(token);
    if let Err(head) = lane.state().record_quickly::<CLOSE_SPAN>(end, begin) {
        record_slowly::<CLOSE_SPAN, M>(lane, begin, head);
    }
}

/// Takes the handle and gives it back, so that the fast path neither moves nor saves it.
#[cold]
#[inline(never)]
fn record_slowly<const EFFECT: u8, M: Machine>(
    lane: &Lane<M>,
    fields: impl Encode,
    head: u64,
) -> (&Lane<M>, u64) {
    (lane, lane.state().record_slowly::<EFFECT>(fields, head))
}

impl<M: Machine> core::fmt::Debug for Span<'_, M> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Span").field("recorded", &self.open.is_some()).finish()
    }
}

/// An open unit of work, from [`unit!`](crate::unit!). Dropping it ends the unit.
#[must_use = "the unit ends when this is dropped: write `let _unit = …;`"]
pub struct Unit<'a, M: Machine = Linked> {
    span: ManuallyDrop<Span<'a, M>>,
    /// Whether the lane samples or times it. If not, it is a span like any other.
    is_selected: bool,
}

#[doc(hidden)]
impl<'a, M: Machine> Unit<'a, M> {
    /// Call it before the span begins, and pass the result to [`Self::__new`].
    #[inline(always)]
    pub fn __select(lane: &Lane<M>, site: SiteAddress) -> bool {
        lane.state().selects() && lane.state().begin_span_unit(site.get())
    }

    #[inline(always)]
    pub fn __new(is_selected: bool, span: Span<'a, M>) -> Self {
        Self { span: ManuallyDrop::new(span), is_selected }
    }
}

impl<M: Machine> Drop for Unit<'_, M> {
    #[inline(always)]
    fn drop(&mut self) {
        let Span { lane, open } = *self.span;
        let verdict = if self.is_selected {
            lane.state().end_span_unit(open.is_some())
        } else {
            Verdict::Ordinary
        };
        if verdict != Verdict::TakenBack {
            drop(Span { lane, open });
        }
        if verdict == Verdict::Publish {
            lane.flush();
        }
    }
}

impl<M: Machine> core::fmt::Debug for Unit<'_, M> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_tuple("Unit").field(&*self.span).finish()
    }
}
