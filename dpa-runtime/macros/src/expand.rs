//! Generates a call's descriptors and the code that records.

use dpa_wire::control::Control;
use dpa_wire::site::SECTION;
use dpa_wire::vocabulary::Kind;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use crate::call::Call;
use crate::field::Field;

pub fn expand(call: &Call) -> TokenStream {
    let Call { runtime, lane: given, .. } = call;
    let lane = Ident::new("lane", Span::mixed_site());
    // A list of pairs, so that one generic impl serves any number of fields.
    let values = call.fields.iter().rev().fold(quote!(()), |rest, field| {
        let value = field.encode(runtime);
        quote!((#value, #rest))
    });
    let in_crit = call.class.bit() & Control::CRIT != 0;
    let body = if cfg!(feature = "off") || (cfg!(feature = "crit-only") && !in_crit) {
        compiled_out(call, &lane, &values)
    } else if call.form.kind.opens_span() {
        span(call, &lane, &values)
    } else {
        event(call, &lane, &values)
    };
    quote!({
        let #lane: &#runtime::Lane<_> = #given;
        #body
    })
}

/// Keeps the arguments type-checked and their variables used, with no site and no code.
fn compiled_out(call: &Call, lane: &Ident, values: &TokenStream) -> TokenStream {
    let runtime = &call.runtime;
    let result = if call.form.kind.opens_span() {
        quote!(#runtime::Span::__none(#lane))
    } else {
        quote!(let _ = #lane;)
    };
    quote! {
        if false {
            let _ = #values;
        }
        #result
    }
}

fn event(call: &Call, lane: &Ident, values: &TokenStream) -> TokenStream {
    let site = descriptor(call, "DPA_SITE", call.form.kind, &call.fields);
    let bit = call.class.bit();
    let effect = call.form.definition.effect as u8;
    quote! {
        #site
        if #lane.__enabled(#bit) {
            #lane.__event::<#effect>(DPA_SITE.address(), #values);
        } else {
            #lane.__masked::<#effect>(DPA_SITE.address());
        }
    }
}

fn span(call: &Call, lane: &Ident, values: &TokenStream) -> TokenStream {
    let runtime = &call.runtime;
    let begin = descriptor(call, "DPA_SITE", call.form.kind, &call.fields);
    let end = descriptor(call, "DPA_SITE_END", Kind::SpanEnd, &[]);
    let bit = call.class.bit();
    quote! {
        #begin
        #end
        if #lane.__enabled(#bit) {
            #runtime::Span::__begin(#lane, DPA_SITE.address(), DPA_SITE_END.address(), #values)
        } else {
            #runtime::Span::__none(#lane)
        }
    }
}

/// The static's symbol also tells the host which function holds the site.
fn descriptor(call: &Call, symbol: &str, kind: Kind, fields: &[Field]) -> TokenStream {
    let Call { runtime, name, .. } = call;
    let symbol = Ident::new(symbol, Span::call_site());
    let (kind, class) = (kind.name(), call.class.name());
    let private = quote!(#runtime::__private);
    let fields = fields.iter().map(|field| field.describe(runtime));
    let parts = quote!(&[
        #private::Part::Text(#kind),
        #private::Part::Text(#class),
        #private::Part::Text(#name),
        #private::Part::Text(::core::file!()),
        #private::Part::Text(::core::module_path!()),
        #(#fields),*
    ]);
    quote! {
        #[unsafe(link_section = #SECTION)]
        static #symbol: #private::Site<{ #private::length(#parts) }> =
            #private::Site::new(0, ::core::line!(), ::core::column!(), #parts);
    }
}
