//! Compiles the C half of the test `c_writer`.

fn main() {
    println!("cargo::rerun-if-changed=c_writer/steps.c");
    println!("cargo::rerun-if-changed=../dpa-runtime/include");
    cc::Build::new()
        .file("c_writer/steps.c")
        .include("../dpa-runtime/include")
        .std("c11")
        .opt_level(2)
        .warnings_into_errors(true)
        .compile("steps");
}
