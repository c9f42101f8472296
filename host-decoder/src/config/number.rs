//! Whole numbers as people write them.

/// The number in `text`, which may have an exponent, a fraction of zeros, or be in hex.
pub(super) fn whole(text: &str) -> Option<i128> {
    let text = text.trim().replace('_', "").replace('\u{2212}', "-");
    if let Some(hex) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        return i128::from_str_radix(hex, 16).ok();
    }
    // Beyond 2^53 a float may not be the number that was written.
    let float =
        || text.parse::<f64>().ok().filter(|float| float.fract() == 0.0 && float.abs() <= 9e15);
    text.parse().ok().or_else(|| float().map(|float| float as i128))
}

/// A number of bytes, which may also have a unit. Each unit is a power of 1024, as on the command line.
pub(super) fn bytes(text: &str) -> Option<i128> {
    let has_unit = text.trim_end().ends_with(|last: char| last.is_ascii_alphabetic());
    let with_unit =
        || parse_size::Config::new().with_binary().parse_size(text.trim()).ok().map(i128::from);
    whole(text).or_else(|| has_unit.then(with_unit).flatten())
}
