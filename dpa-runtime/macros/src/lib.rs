//! Turns a call of `event!`, `span!` and the rest into a site descriptor and the code that records.
//! Use it through `dpa-runtime`.

mod call;
mod expand;
mod field;
mod forms;

/// Takes `$crate`, the name of the macro that the user called, and that macro's arguments.
#[doc(hidden)]
#[proc_macro]
pub fn record(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand::expand(&syn::parse_macro_input!(input as call::Call)).into()
}
