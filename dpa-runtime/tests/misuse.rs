//! A misused macro gives a compile error that says what to write.

#[test]
fn misuse_says_what_to_write() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
