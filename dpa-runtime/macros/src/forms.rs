//! The arguments of each recording macro, from the table of kinds in `dpa-wire`.

use dpa_wire::vocabulary::{Definition, Kind, OwnField, Recorder};

pub struct Form {
    pub kind: Kind,
    pub definition: &'static Definition,
    /// The arguments of a right call, for error messages.
    pub example: &'static str,
    /// Whether it begins a span that is a unit of work.
    pub is_unit: bool,
}

impl Form {
    /// The form of the macro of this name.
    pub fn named(name: &str) -> Option<Self> {
        if name == "unit" {
            return Some(Self { is_unit: true, ..Self::named("span")? });
        }
        let kind = Kind::ALL.iter().copied().find(|kind| kind.macro_name() == Some(name))?;
        let definition = kind.definition();
        let Recorder::Macro(example) = definition.recorder else { return None };
        Some(Self { kind, definition, example, is_unit: false })
    }

    /// The kind's own fields, written as a user writes fields. A field that has a value here is not
    /// positional: the call may give it as `name = value`.
    pub fn fields(&self) -> String {
        self.definition.fields.iter().map(|field| spell(field) + ",").collect()
    }
}

fn spell(field: &OwnField) -> String {
    let (attribute, type_name) = match (field.enumeration, field.type_name, field.hint) {
        (Some(enumeration), ..) => ("#[builtin]", enumeration.name),
        (_, "fix64", _) => ("#[fixed]", "u64"),
        (_, type_name, "hex") => ("#[hex]", type_name),
        (_, type_name, _) => ("", type_name),
    };
    let default = if field.is_optional { "= 0" } else { "" };
    format!("{attribute} r#{}: {type_name} {default}", field.name)
}
