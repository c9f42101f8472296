//! `#[instrument]`: puts a span at the top of a function.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{Error, FnArg, Ident, ItemFn, LitInt, Pat, Result, Type};

use crate::field::{is_plain, ungroup};

#[derive(Default)]
struct Options {
    category: Option<LitInt>,
    skipped: Vec<Ident>,
}

impl Options {
    fn parse(tokens: TokenStream) -> Result<Self> {
        let mut options = Self::default();
        let parser = syn::meta::parser(|option| {
            if option.path.is_ident("category") {
                options.category = Some(option.value()?.parse()?);
                Ok(())
            } else if option.path.is_ident("skip") {
                option.parse_nested_meta(|name| {
                    options.skipped.push(name.path.require_ident()?.clone());
                    Ok(())
                })
            } else {
                Err(option.error("write `#[instrument(category = 1, skip(a, b))]`"))
            }
        });
        parser.parse2(tokens)?;
        Ok(options)
    }
}

pub fn expand(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let Options { category, skipped } = Options::parse(options)?;
    let mut function: ItemFn = syn::parse2(item).map_err(|error| {
        Error::new(error.span(), "`#[instrument]` goes on a function that has a body")
    })?;
    let signature = &function.sig;
    if signature.constness.is_some() || signature.asyncness.is_some() {
        let problem = "a `const` or `async` function cannot be instrumented";
        return Err(Error::new_spanned(signature, problem));
    }
    let parameters: Vec<_> = signature.inputs.iter().filter_map(named).collect();
    if let Some(unknown) = skipped.iter().find(|name| parameters.iter().all(|(has, _)| has != name))
    {
        return Err(Error::new(unknown.span(), "the function has no parameter of this name"));
    }
    let recorded = parameters.iter().filter(|(name, ty)| is_plain(ty) && !skipped.contains(name));
    let fields = recorded.map(|(name, ty)| quote!(#name: #ty = #name));
    let (name, category) = (signature.ident.unraw().to_string(), category.into_iter());
    let arguments = quote!(#(category: #category,)* #name, #(#fields),*);

    let [current, span, guard] =
        ["current", "_span", "_guard"].map(|name| Ident::new(name, Span::mixed_site()));
    let begin = match parameters.iter().find(|(_, ty)| is_lane(ty)) {
        Some((lane, _)) => quote!(let #span = ::dpa_runtime::span!(#lane, #arguments);),
        None => quote! {
            let #current = ::dpa_runtime::__private::Current::find();
            let #span = ::dpa_runtime::span!(#current.lane(), #arguments);
            let #guard = #current.guard();
        },
    };
    // The body stays a block of its own, whose temporaries are dropped within the span.
    let body = &function.block;
    *function.block = syn::parse2(quote!({ #begin #body }))?;
    function.attrs.push(syn::parse_quote!(#[allow(unused_braces)]));
    Ok(function.into_token_stream())
}

fn named(parameter: &FnArg) -> Option<(&Ident, &Type)> {
    let FnArg::Typed(typed) = parameter else { return None };
    let Pat::Ident(pattern) = &*typed.pat else { return None };
    Some((&pattern.ident, &*typed.ty)).filter(|_| pattern.by_ref.is_none())
}

fn is_lane(ty: &Type) -> bool {
    let Type::Reference(reference) = ungroup(ty) else { return false };
    let Type::Path(path) = ungroup(&reference.elem) else { return false };
    reference.mutability.is_none()
        && path.path.segments.last().is_some_and(|last| last.ident == "Lane")
}
