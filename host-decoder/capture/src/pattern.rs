//! Patterns for names.

/// Whether a name fits a pattern, in which `*` stands for any text.
pub fn matches(pattern: &str, name: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let inner = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    inner
        .and_then(|inner| {
            middle.split('*').try_fold(inner, |rest, part| Some(rest.split_once(part)?.1))
        })
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_stands_for_any_text() {
        for pattern in ["rdma_post", "*", "rdma*", "*post", "r*_*t", "*rdma_post*", "r**t"] {
            assert!(matches(pattern, "rdma_post"), "{pattern}");
        }
        for pattern in ["post", "", "rdma", "*rdma", "rdma_post*post", "r*p*m*"] {
            assert!(!matches(pattern, "rdma_post"), "{pattern}");
        }
    }
}
