//! Values as people write them.

use std::ops::RangeInclusive;
use std::time::Duration;

pub fn bytes(text: &str) -> Result<u64, String> {
    let parsed = parse_size::Config::new().with_binary().parse_size(text);
    parsed.map_err(|_| "write a number of bytes, such as 65536, 64K or 16M".to_owned())
}

pub fn integer(text: &str) -> Result<u64, String> {
    let digits = text.replace('_', "");
    let parsed = digits
        .strip_prefix("0x")
        .map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
    parsed.map_err(|_| "write a whole number below 2^64, such as 1000 or 0xff".to_owned())
}

pub fn time(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(text)
        .map_err(|_| "write a time with its unit, such as 2s, 1.5ms, 40us or 250ns".to_owned())
}

pub fn lanes(text: &str) -> Result<RangeInclusive<u32>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("write lanes such as 3 or 0,4-7".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_parse_as_people_write_them() {
        assert_eq!(["65536", "64K", "64KiB", "64 kb"].map(bytes), [const { Ok(65536) }; 4]);
        assert_eq!(["100_000", "0x186a0"].map(integer), [const { Ok(100_000) }; 2]);
        let expected = Ok(Duration::from_nanos(48_211));
        assert!(
            ["48.211us", "48.211µs", "48211ns", "0.048211ms"]
                .map(time)
                .iter()
                .all(|time| *time == expected)
        );
        assert_eq!((lanes("3"), lanes("4-7")), (Ok(3..=3), Ok(4..=7)));
        assert!(
            time("2").is_err()
                && lanes("7-4").is_err()
                && integer("-1").is_err()
                && bytes("big").is_err()
        );
    }
}
