//! Numbers to three digits, for displays that change while they are read.

/// A count or a rate, such as `7`, `0.5`, `12.3k` or `4.56M`.
pub fn number(value: f64) -> String {
    match value {
        0.05..9.95 => format!("{value:.1}").trim_end_matches(".0").to_owned(),
        ..999.5 => format!("{value:.0}"),
        _ => scaled(value / 1e3, &["k", "M", "G", "T"]),
    }
}

/// A length of time, such as `850 ns`, `12.3 µs` or `5 min`.
pub fn time(nanoseconds: u64) -> String {
    match nanoseconds / 1_000_000_000 {
        _ if nanoseconds < 1000 => format!("{nanoseconds} ns"),
        ..300 => scaled(nanoseconds as f64 / 1e3, &[" µs", " ms", " s"]),
        seconds @ ..18_000 => format!("{} min", seconds / 60),
        seconds => format!("{} h", seconds / 3600),
    }
}

/// `value` is in the first of the units, and each unit is a thousand times the one before.
fn scaled(value: f64, units: &[&str]) -> String {
    match value {
        999.5.. if units.len() > 1 => scaled(value / 1e3, &units[1..]),
        99.95.. => format!("{value:.0}{}", units[0]),
        9.995.. => format!("{value:.1}{}", units[0]),
        _ => format!("{value:.2}{}", units[0]),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn rounding_carries_into_the_next_unit() {
        let numbers = [0.0, 0.5, 7.0, 999.4, 999.6, 12_345.0, 999_600.0].map(super::number);
        assert_eq!(numbers, ["0", "0.5", "7", "999", "1.00k", "12.3k", "1.00M"]);
        let times = [999, 1000, 999_600, 12_340_000_000, 600_000_000_000].map(super::time);
        assert_eq!(times, ["999 ns", "1.00 µs", "1.00 ms", "12.3 s", "10 min"]);
    }
}
