//! JSON Lines: one object for each event, gap and mark.

use std::fmt::{self, Write};

use super::{Format, push_number, shown_fields};
use crate::decode::{Event, Item, Location, Mark, Pairing, Place, Value};
use crate::text::is_unsafe;

/// The JSON Lines format of `docs/commands.md`.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct JsonLines;

impl Format for JsonLines {
    fn write(&mut self, item: &Item, out: &mut String) -> fmt::Result {
        if matches!(item, Item::Change(_)) {
            return Ok(());
        }
        let place = item.place();
        let mut object = Object::open(out);
        push_number(object.key("source"), place.source);
        or_null(object.key("lane"), Some(place.lane).filter(|&lane| lane != Place::HOST), number)?;
        push_number(object.key("seq"), place.seq);
        push_number(object.key("time_ns"), place.time_ns);
        match item {
            Item::Event(event) => write_event(&mut object, event)?,
            Item::Gap(gap) => {
                string(object.key("kind"), "gap")?;
                push_number(object.key("lost"), gap.lost);
                string(object.key("cause"), gap.cause.name())?;
                or_null(
                    object.key("until_ns"),
                    Some(gap.until_ns).filter(|&until| until != u64::MAX),
                    number,
                )?;
                if let Some(site) = gap.site {
                    let (mut inner, at) = (Object::open(object.key("site")), Location::from(site));
                    string(inner.key("name"), &site.name)?;
                    inner.location(at.file.as_deref(), at.line, at.function.as_deref())?;
                    inner.out.push('}');
                }
            }
            Item::Mark(mark) => write_mark(&mut object, mark)?,
            Item::Change(_) => {}
        }
        out.write_str("}\n")
    }
}

struct Object<'a> {
    out: &'a mut String,
    empty: bool,
}

impl<'a> Object<'a> {
    fn open(out: &'a mut String) -> Self {
        out.push('{');
        Self { out, empty: true }
    }

    /// Starts a member whose name needs no escape.
    #[inline]
    fn key(&mut self, name: &'static str) -> &mut String {
        self.out.push_str(if std::mem::take(&mut self.empty) { "\"" } else { ",\"" });
        self.out.push_str(name);
        self.out.push_str("\":");
        self.out
    }

    fn timing(&mut self, pairing: Option<Pairing>, uncertain: bool) {
        if let Some(duration) = pairing.and_then(Pairing::duration_ns) {
            push_number(self.key("duration_ns"), duration);
        }
        let flags = [
            ("overlaps", matches!(pairing, Some(Pairing::Overlapping(_)))),
            ("unmatched", pairing == Some(Pairing::Unmatched)),
            ("uncertain", uncertain),
        ];
        for (flag, _) in flags.into_iter().filter(|&(_, set)| set) {
            self.key(flag).push_str("true");
        }
    }

    fn location(
        &mut self,
        file: Option<&str>,
        line: Option<u32>,
        function: Option<&str>,
    ) -> fmt::Result {
        or_null(self.key("file"), file, string)?;
        or_null(self.key("line"), line, number)?;
        or_null(self.key("function"), function, string)
    }
}

fn write_event(object: &mut Object, event: &Event) -> fmt::Result {
    let site = event.site();
    push_number(object.key("thread"), event.thread());
    string(object.key("kind"), &site.kind)?;
    string(object.key("class"), &site.class)?;
    if let Some(category) = site.category.filter(|&category| category != 0) {
        push_number(object.key("category"), category);
    }
    string(object.key("name"), &site.name)?;
    let mut any_cut = false;
    list(object.key("fields"), "{}", shown_fields(event), |out, found| {
        any_cut |= found.cut != 0;
        member(out, &found.field.name, &found.value)
    })?;
    let location = event.location();
    object.location(location.file.as_deref(), location.line, location.function.as_deref())?;

    if any_cut {
        list(
            object.key("cut"),
            "{}",
            shown_fields(event).filter(|found| found.cut != 0),
            |out, found| member(out, &found.field.name, &Value::Unsigned(found.cut.into())),
        )?;
    }
    object.timing(event.pairing(), event.is_uncertain());
    if event.closes().next().is_some() {
        list(object.key("closes"), "[]", event.closes(), |out, span| string(out, &span.name))?;
    }
    if event.is_crash() {
        list(object.key("backtrace"), "[]", event.backtrace(), |out, frame| {
            let mut object = Object::open(out);
            or_null(object.key("address"), frame.address, number)?;
            object.location(frame.file.as_deref(), frame.line, frame.function.as_deref())?;
            write!(object.key("inlined"), "{}}}", frame.inlined)
        })?;
    }
    Ok(())
}

fn write_mark(object: &mut Object, mark: &Mark) -> fmt::Result {
    push_number(object.key("thread"), mark.note.thread);
    string(object.key("kind"), mark.note.phase.kind())?;
    string(object.key("name"), &mark.note.name)?;
    write!(object.key("fields"), "{{\"value\":{}}}", mark.note.value)?;
    object.timing(mark.pairing, mark.uncertain);
    if mark.lost_before != 0 {
        push_number(object.key("lost_before"), mark.lost_before);
    }
    Ok(())
}

fn number(out: &mut String, number: impl itoa::Integer) -> fmt::Result {
    push_number(out, number);
    Ok(())
}

fn or_null<T>(
    out: &mut String,
    value: Option<T>,
    write: impl FnOnce(&mut String, T) -> fmt::Result,
) -> fmt::Result {
    match value {
        Some(value) => write(out, value),
        None => out.write_str("null"),
    }
}

fn list<T>(
    out: &mut String,
    brackets: &str,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut String, T) -> fmt::Result,
) -> fmt::Result {
    out.push_str(&brackets[..1]);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        write(out, item)?;
    }
    out.write_str(&brackets[1..])
}

fn member(out: &mut String, name: &str, data: &Value) -> fmt::Result {
    string(out, name)?;
    out.push(':');
    value(out, data)
}

/// Escapes more than JSON demands, since these lines often go to a terminal.
fn string(out: &mut String, text: &str) -> fmt::Result {
    out.push('"');
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\') {
        out.push_str(text);
    } else {
        for c in text.chars() {
            match c {
                '"' | '\\' => write!(out, "\\{c}")?,
                c if is_unsafe(c) => write!(out, "\\u{:04x}", u32::from(c))?,
                c => out.push(c),
            }
        }
    }
    out.write_char('"')
}

fn value(out: &mut String, data: &Value) -> fmt::Result {
    // JSON has no number for these.
    let unbounded = |out: &mut String, float: f64| {
        let sign = if float < 0.0 { "-" } else { "" };
        if float.is_nan() { string(out, "NaN") } else { write!(out, "\"{sign}Infinity\"") }
    };
    match data {
        Value::Unit => out.write_str("null"),
        Value::Bool(truth) => write!(out, "{truth}"),
        Value::Unsigned(integer) => number(out, *integer),
        Value::Signed(integer) => number(out, *integer),
        Value::F32(float) if float.is_finite() => write!(out, "{float:?}"),
        Value::F64(float) if float.is_finite() => write!(out, "{float:?}"),
        Value::F32(float) => unbounded(out, (*float).into()),
        Value::F64(float) => unbounded(out, *float),
        Value::Text(text) => string(out, text),
        Value::Name(name) => string(out, name),
        Value::Bytes(bytes) => string(out, &hex::encode(bytes)),
        Value::List(items) => list(out, "[]", items, value),
        Value::Map(entries) => {
            list(out, "[]", entries, |out, (key, data)| list(out, "[]", [key, data], value))
        }
        Value::Struct(fields) => {
            list(out, "{}", fields, |out, (name, data)| member(out, name, data))
        }
        Value::Variant(name, data) => list(out, "{}", [data], |out, data| member(out, name, data)),
        Value::Backtrace(distances) => {
            list(out, "[]", distances, |out, distance| number(out, *distance))
        }
    }
}
