//! `forms.h` and `events.h`: a macro for each kind of event, and the enums that the macros take.

use dpa_wire::control::Control;
use dpa_wire::vocabulary::kinds::PRINTF_FIELDS;
use dpa_wire::vocabulary::{Class, Effect, Enumeration, Kind, Name, OwnField, Recorder};

use super::c_text;

const SOURCE: &str = "the table of kinds in the crate dpa-wire";

/// The forms, which the public macros and the wrappers are built on.
pub fn internal_header() -> String {
    let mut body =
        "/* A class is its name, its bit, and 1 if its sites are compiled in. */\n".to_owned();
    for class in Class::all().filter(|class| class.category().is_none()) {
        let compiled = if class.bit() & Control::CRIT == 0 { "TRACE" } else { "CRIT" };
        let (name, bit) = (class.name(), class.bit().trailing_zeros());
        body += &format!("#define {} {name:?}, {bit}, DPA__{compiled}\n", class_macro(class));
    }
    body += &format!("#define DPA__KERNEL_BIT {}\n", Class::KERNEL.bit().trailing_zeros());
    body += &format!("#define DPA__FIRST_USER_BIT {}\n", Class::USER.bit().trailing_zeros());
    body += "\n/* What the lane does around an event. `Effect` in dpa-wire describes each. */\nenum {\n";
    body.extend(
        Effect::ALL.map(|effect| format!("    {} = {},\n", effect_constant(effect), effect as u8)),
    );
    body += "};\n";
    let all_fields =
        Kind::ALL.iter().flat_map(|kind| kind.definition().fields).chain(&PRINTF_FIELDS);
    for (enumeration, hint) in enumerations(all_fields) {
        body += &format!("\n{}", constants(enumeration, "DPA__"));
        body += &c_text::define(&hint_macro(enumeration), &c_text::string(hint));
    }

    body += "\n/* The descriptors' text for the fields of the sites that the runtime records itself. */\n";
    for &kind in Kind::ALL {
        let definition = kind.definition();
        let is_own = matches!(definition.recorder, Recorder::Runtime);
        // C has no defmt, and the end of a span has no fields.
        if is_own && ![Kind::Log, Kind::SpanEnd].contains(&kind) {
            body += &description(kind.name(), definition.fields);
        }
    }
    body += &description("printf", &PRINTF_FIELDS);

    body += "\n";
    body += &c_text::comment(
        "A form first takes the event's cycle count and the site's flags; or, in the class `user`, \
         the category. It ends with the user's fields and DPA__END.",
        "",
    );
    let has_form =
        |kind: &&Kind| matches!(kind.definition().recorder, Recorder::Macro(_) | Recorder::Wrapper);
    body.extend(Kind::ALL.iter().filter(has_form).map(|&kind| form(kind)));
    c_text::header("forms.h", "The fields and effects of the built-in events.", SOURCE, &body)
}

/// The macros for users. Those of the class `user`, and `DPA_ERROR`, are in `dpa_trace.h`, since
/// their lane is optional.
pub fn public_header() -> String {
    let is_public = |kind: &&Kind| {
        kind.macro_name().is_some()
            && kind.definition().class != Class::USER
            && **kind != Kind::Error
    };
    let kinds = || Kind::ALL.iter().filter(is_public);
    let fields = kinds().flat_map(|kind| kind.definition().fields).chain(&PRINTF_FIELDS);
    let mut body: String =
        enumerations(fields).into_iter().map(|(found, _)| constants(found, "DPA_")).collect();
    for &kind in kinds() {
        let (name, fields) = (kind.name().to_uppercase(), kind.definition().fields);
        let call = format!("DPA__FORM_{name}(dpa__cycles(), 0, __VA_ARGS__, DPA__END)");
        let required = Vec::from_iter(fields.iter().copied().filter(|field| !field.is_optional));
        body += &format!("\n{}", usage(kind, &required, kind.definition().description));
        let Some(optional) = fields.iter().find(|field| field.is_optional) else {
            body += &c_text::define(&format!("DPA_{name}(...)"), &[call]);
            continue;
        };
        let given = parameters(kind, &required).join(", ");
        body += &c_text::define(
            &format!("DPA_{name}(...)"),
            &[format!("DPA__SHORT_{name}(__VA_ARGS__, DPA__END)")],
        );
        body += &c_text::define(
            &format!("DPA__SHORT_{name}({given}, ...)"),
            &[format!("DPA__FORM_{name}(dpa__cycles(), 0, {given}, 0, __VA_ARGS__)")],
        );
        body += &usage(kind, fields, &format!("The same with `{}`.", optional.name));
        body +=
            &c_text::define(&format!("DPA_{name}_{}(...)", optional.name.to_uppercase()), &[call]);
    }
    c_text::header(
        "events.h",
        "The macros of the built-in events. Part of dpa_trace.h.",
        SOURCE,
        &body,
    )
}

fn class_macro(class: Class) -> String {
    format!("DPA__CLASS_{}", class.name().to_uppercase())
}

fn effect_constant(effect: Effect) -> String {
    format!("DPA__EFFECT_{effect:?}").to_uppercase()
}

fn hint_macro(enumeration: Enumeration) -> String {
    format!("DPA__{}_NAMES", enumeration.name.to_uppercase())
}

/// The enums that these fields hold, each once and with its hint.
fn enumerations<'a>(
    fields: impl Iterator<Item = &'a OwnField>,
) -> Vec<(Enumeration, &'static str)> {
    let mut found =
        Vec::from_iter(fields.filter_map(|field| Some((field.enumeration?, field.hint))));
    found.sort_by_key(|(enumeration, _)| enumeration.name);
    found.dedup_by_key(|(enumeration, _)| enumeration.name);
    found
}

fn constants(enumeration: Enumeration, prefix: &str) -> String {
    let constant = |(number, name): &(u8, &str)| {
        format!("    {prefix}{}_{name} = {number},\n", enumeration.name).to_uppercase()
    };
    format!("enum {{\n{}}};\n", String::from_iter(enumeration.variants.iter().map(constant)))
}

fn hint(field: &OwnField) -> Vec<String> {
    field.enumeration.map_or_else(|| c_text::string(field.hint), |found| vec![hint_macro(found)])
}

/// Puts text before the first of the parts, and after the last.
fn enclose(before: &str, mut parts: Vec<String>, after: &str) -> Vec<String> {
    let last = parts.len() - 1;
    parts[0].insert_str(0, before);
    parts[last].push_str(after);
    parts
}

fn description(name: &str, fields: &[OwnField]) -> String {
    let describe = |field: &OwnField| {
        enclose(
            &format!("DPA__DESCRIBE({:?}, {:?}, ", field.name, field.type_name),
            hint(field),
            ")",
        )
    };
    let parts = Vec::from_iter(fields.iter().flat_map(describe));
    c_text::define(&format!("DPA__{}_FIELDS", name.to_uppercase()), &parts)
}

/// The lane, the name if the caller gives it, and a parameter for each field.
fn parameters(kind: Kind, fields: &[OwnField]) -> Vec<&'static str> {
    let name = matches!(kind.definition().name, Name::Given).then_some("name");
    ["lane"].into_iter().chain(name).chain(fields.iter().map(|field| field.name)).collect()
}

fn usage(kind: Kind, fields: &[OwnField], description: &str) -> String {
    let mut arguments = Vec::from_iter(parameters(kind, &[]).into_iter().map(str::to_owned));
    arguments.extend(fields.iter().map(|field| match field.enumeration {
        Some(enumeration) => format!("DPA_{}_…", enumeration.name.to_uppercase()),
        None => field.name.to_owned(),
    }));
    let effect = match kind.definition().effect {
        Effect::OpenSpan => " It gives a dpa_span, for dpa_span_end.",
        Effect::Exit | Effect::Pause | Effect::Flush | Effect::Fault => " The lane publishes.",
        Effect::None | Effect::CloseSpan | Effect::Enter | Effect::Resume => "",
    };
    c_text::comment(&format!("({}): {}{effect}", arguments.join(", "), description.trim()), "")
}

fn form(kind: Kind) -> String {
    let definition = kind.definition();
    let (options, arguments) = match definition.class {
        Class::USER => ("category", "dpa__cycles(), 0, DPA__CLASS_USER(category)".to_owned()),
        class => ("clock, site_flags", format!("clock, site_flags, {}", class_macro(class))),
    };
    let (recorder, effects) = match definition.effect {
        Effect::OpenSpan => ("SPAN", String::new()),
        effect => ("EVENT", effect_constant(effect) + ", "),
    };
    let name = match definition.name {
        Name::Given => "name".to_owned(),
        Name::Fixed(name) => format!("{name:?}"),
    };
    let mut parts = vec![
        format!("DPA__{recorder}({arguments}, {:?},", kind.name()),
        format!("{effects}lane, {name},"),
    ];
    for field in definition.fields {
        let start = format!("DPA__{}({:?}, ", field.type_name.to_uppercase(), field.name);
        parts.extend(enclose(&start, hint(field), &format!(", {}),", field.name)));
    }
    parts.push("__VA_ARGS__)".to_owned());
    let parameters = parameters(kind, definition.fields).join(", ");
    let head = format!("DPA__FORM_{}({options}, {parameters}, ...)", kind.name().to_uppercase());
    c_text::define(&head, &parts)
}
