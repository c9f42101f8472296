//! The host's modules use each other in one direction only.

use std::fs;
use std::path::Path;

const LIBRARY: &str = "error text digest private device capture config drain image decode format \
    rewrite analysis export view";
const COMMAND: &str = "args terminal files reading recording commands";

/// The source of a module and of all within it.
fn source(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| source(&entry.unwrap().path())).collect(),
        Err(_) if path.exists() => fs::read_to_string(path).unwrap(),
        Err(_) => fs::read_to_string(path.with_extension("rs")).unwrap(),
    }
}

#[test]
fn a_module_uses_none_that_comes_after_it() {
    for (folder, order) in [("host-decoder/src", LIBRARY), ("host-decoder/src/cli", COMMAND)] {
        let modules = Vec::from_iter(order.split(' '));
        for (at, module) in modules.iter().enumerate() {
            let source = source(&xtask::root().join(folder).join(module));
            for later in &modules[at + 1..] {
                assert!(!source.contains(&format!("crate::{later}")), "{module} uses {later}");
            }
        }
    }
}
