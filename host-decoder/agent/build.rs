//! Names the shared library's interface, so that a program records that and not a path.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libdpa_trace_agent.so.1");
    println!("cargo::rerun-if-changed=build.rs");
}
