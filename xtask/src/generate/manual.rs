//! The manual's tables. Each stands between `<!-- generated: NAME -->` and `<!-- end -->`.

use std::fs;

use anyhow::{Context, Result};
use dpa_wire::control::HostLine;
use dpa_wire::structure::Structure;
use dpa_wire::vocabulary::{Class, Kind, Name, OwnField, Recorder};
use dpa_wire::{ring, selection, site};

use super::c_text::plain;
use super::doca_calls::Call;
use crate::shell;

/// Each page's path in the repository, and its text with current tables.
pub fn pages(calls: &[Call]) -> Result<Vec<(String, String)>> {
    let formats = vec![
        ("header", structure(ring::Header::LAYOUT)),
        ("startup", structure(ring::Startup::LAYOUT)),
        ("host", structure(HostLine::LAYOUT)),
        ("stand-in", structure(selection::StandIn::LAYOUT)),
        ("histogram", structure(selection::Histogram::LAYOUT)),
        ("atomics", structure(ring::Atomics::LAYOUT)),
        ("status", structure(ring::Status::LAYOUT)),
        ("chunk", structure(ring::ChunkHeader::LAYOUT)),
        ("site", structure(site::Header::LAYOUT)),
        ("classes", classes()),
        ("events", kinds(false)),
        ("bookkeeping", kinds(true)),
    ];
    let pages = [
        ("docs/formats.md", formats),
        ("docs/instrumenting.md", vec![("macros", macros())]),
        ("docs/doca.md", vec![("calls", wrappers(calls))]),
    ];
    pages.into_iter().map(|(page, tables)| Ok((page.to_owned(), filled(page, &tables)?))).collect()
}

fn filled(page: &str, tables: &[(&str, String)]) -> Result<String> {
    let mut text = fs::read_to_string(shell::root().join(page))
        .with_context(|| format!("cannot read {page}"))?;
    for (name, table) in tables {
        let mark = format!("<!-- generated: {name} -->\n");
        let missing = || format!("{page} has no place for the table {name}");
        let start = text.find(&mark).with_context(missing)? + mark.len();
        let length = text[start..].find("<!-- end -->").with_context(missing)?;
        text.replace_range(start..start + length, table);
    }
    Ok(text)
}

fn table<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: String = rows.map(|row| format!("| {} |\n", row.join(" | "))).collect();
    format!("| {} |\n|{}\n{rows}", heading.join(" | "), "---|".repeat(N))
}

fn structure(layout: Structure) -> String {
    let members = layout.members.iter().filter(|member| !member.name.starts_with("reserved"));
    let rows = members.map(|member| {
        let type_name = member.type_name.replace("Position", "u64");
        [
            member.offset.to_string(),
            format!("`{}: {type_name}`", member.name),
            plain(member.description),
        ]
    });
    table(["Offset", "Field", "Meaning"], rows)
}

fn classes() -> String {
    let bit = |class: Class| format!("{} `{}`", class.bit().trailing_zeros(), class.name());
    format!(
        "The bits of the class mask are {}.\n",
        Vec::from_iter(Class::all().map(bit)).join(", ")
    )
}

fn class(kind: Kind) -> String {
    format!("`{}`", kind.definition().class.name().trim_end_matches('0'))
}

fn field(field: &OwnField) -> String {
    let variants = field.enumeration.map(|enumeration| {
        let variants = enumeration.variants.iter().map(|(number, name)| format!("{number} {name}"));
        format!(" ({})", Vec::from_iter(variants).join(", "))
    });
    format!("`{}: {}`{}", field.name, field.type_name, variants.unwrap_or_default())
}

fn kinds(bookkeeping: bool) -> String {
    let chosen = Kind::ALL
        .iter()
        .filter(|kind| matches!(kind.definition().recorder, Recorder::Bookkeeping) == bookkeeping);
    let rows = chosen.map(|&kind| {
        let definition = kind.definition();
        let fields = Vec::from_iter(definition.fields.iter().map(field)).join(", ");
        [format!("`{}`", kind.name()), class(kind), fields, plain(definition.description)]
    });
    table(["Kind", "Class", "Fields", "Meaning"], rows)
}

fn macros() -> String {
    let rows = Kind::ALL.iter().filter_map(|&kind| {
        let definition = kind.definition();
        let name = matches!(definition.name, Name::Given).then(|| "\"name\"".to_owned());
        let fields = definition.fields.iter().map(|field| match field.enumeration {
            Some(enumeration) => format!("{}::…", enumeration.name),
            None if field.is_optional => format!("[{} = …]", field.name),
            None => field.name.to_owned(),
        });
        let arguments = ["&lane".to_owned()].into_iter().chain(name).chain(fields);
        let guard = if kind.opens_span() { "let _span = " } else { "" };
        let call =
            format!("`{guard}{}!({})`", kind.macro_name()?, Vec::from_iter(arguments).join(", "));
        Some([class(kind), call, plain(definition.description)])
    });
    table(["Class", "Macro", "Records"], rows)
}

/// One row for the calls of a family that record the same kinds. A star marks the explicit ones.
fn wrappers(calls: &[Call]) -> String {
    let mut rows: Vec<(&str, [String; 2])> = Vec::new();
    for call in calls {
        let name = format!("`{}`{}", call.name, if call.is_explicit { "\\*" } else { "" });
        let kinds =
            Vec::from_iter(call.kinds().map(|kind| format!("`{}`", kind.name()))).join(", ");
        let family = call.name.split('_').next().unwrap_or_default();
        match rows.iter_mut().find(|(known, [_, recorded])| *known == family && *recorded == kinds)
        {
            Some((_, [names, _])) => names.extend([", ", &name]),
            None => rows.push((family, [name, kinds])),
        }
    }
    table(["`doca_dpa_dev_…`", "Records"], rows.into_iter().map(|(_, row)| row))
}
