//! What a row of the table of kinds says, and the macro that reads the table.

use super::{Class, OwnField};

/// All that is known of one kind of event.
#[derive(Clone, Copy, Debug)]
pub struct Definition {
    /// The text of the row's documentation comment.
    pub description: &'static str,
    /// The class. [`Class::USER`] stands for the category that the caller picks.
    pub class: Class,
    /// Where the event's name comes from.
    pub name: Name,
    /// What the lane does around the event.
    pub effect: Effect,
    /// Who records it.
    pub recorder: Recorder,
    /// The fields that come before the user's.
    pub fields: &'static [OwnField],
}

/// Where an event's name comes from.
#[derive(Clone, Copy, Debug)]
pub enum Name {
    /// The macro's caller gives it.
    Given,
    /// It is always this.
    Fixed(&'static str),
}

/// What the lane must do around an event, whether or not the event's class is masked.
///
/// The slow path carries out those up to [`Self::Resume`] itself, and is told them in three bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Effect {
    /// Nothing.
    None,
    /// The event begins a span, so the lane's depth grows unless the event is masked.
    OpenSpan,
    /// The event ends a span.
    CloseSpan,
    /// After the event, the lane publishes and asks for an anchor, since the thread may move.
    Pause,
    /// After the event, the lane publishes and is released.
    Exit,
    /// Before the event, the lane notes the kernel and writes an anchor.
    Enter,
    /// Before the event, the lane writes an anchor.
    Resume,
    /// After the event, the lane publishes.
    Flush,
    /// After the event, the lane counts a fault, freezes the ring if asked to, and publishes.
    Fault,
}

impl Effect {
    /// Every effect, at the index of its number.
    pub const ALL: [Self; 9] = [
        Self::None,
        Self::OpenSpan,
        Self::CloseSpan,
        Self::Pause,
        Self::Exit,
        Self::Enter,
        Self::Resume,
        Self::Flush,
        Self::Fault,
    ];
}

/// Who records a kind of event.
#[derive(Clone, Copy, Debug)]
pub enum Recorder {
    /// The user, with a macro. This is an example of its arguments after the lane.
    Macro(&'static str),
    /// The C wrappers of an SDK's calls.
    Wrapper,
    /// The runtime itself.
    Runtime,
    /// The runtime itself, in frames that are no events.
    Bookkeeping,
}

/// Defines `Kind`, and for each kind its [`Definition`] and a structure of its own fields.
macro_rules! kinds {
    ($(
        $(#[doc = $doc:literal])*
        $kind:ident = $text:literal { $($field:ident $(as $field_text:literal)?: $type:ty),* $(,)? }
            $class:ident, $name:expr, $effect:ident, $recorder:expr;
    )*) => {
        /// What a site's frames mean.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($(#[doc = $doc])* $kind,)*
        }

        impl Kind {
            /// Every kind, in the order of the table.
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// The name in a descriptor.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $text,)*
                }
            }

            /// The kind's row of the table.
            pub const fn definition(self) -> &'static Definition {
                match self {
                    $(Self::$kind => const {
                        &Definition {
                            description: concat!($($doc),*),
                            class: Class::$class,
                            name: $name,
                            effect: Effect::$effect,
                            recorder: $recorder,
                            fields: &[$(
                                OwnField::of::<$type>([$($field_text,)? stringify!($field)][0])
                            ),*],
                        }
                    },)*
                }
            }

            /// Whether a frame of this kind adds one to the lane's span depth.
            #[inline]
            pub const fn opens_span(self) -> bool {
                match self {
                    $(Self::$kind => matches!(Effect::$effect, Effect::OpenSpan),)*
                }
            }
        }

        $(
            #[doc = concat!("The own fields of [`Kind::", stringify!($kind), "`].")]
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub struct $kind {
                $(
                    #[doc = concat!("The field `", stringify!($field), "`.")]
                    pub $field: <$type as FieldType>::Value,
                )*
            }

            impl OwnFields for $kind {
                const KIND: Kind = Kind::$kind;

                #[inline]
                #[allow(unused_mut, unused_variables, reason = "some kinds have no fields")]
                fn from_numbers(mut numbers: impl Iterator<Item = u64>) -> Option<Self> {
                    Some(Self { $($field: <$type>::from_number(numbers.next()?),)* })
                }
            }
        )*
    };
}

pub(super) use kinds;
