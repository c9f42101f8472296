//! Captures of each format version, with their images. They must decode the same for good.

use std::fs;

use serde_json::{Value, json};
use xtask::build::Device;

use crate::sandbox::{Sandbox, image};

on_both_devices!(todays_showcase_gives_the_stored_events);

fn read(name: &str) -> String {
    fs::read_to_string(xtask::root().join("tests/stored/v1").join(name)).unwrap()
}

/// A sandbox that holds `showcase.dpt` and `showcase.elf`.
pub fn with_showcase() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["showcase.dpt", "showcase.elf"] {
        fs::copy(xtask::root().join("tests/stored/v1").join(name), sandbox.path(name)).unwrap();
    }
    sandbox
}

#[test]
fn version_1_decodes() {
    let sandbox = with_showcase();
    let output = |words: &str| {
        sandbox.run(&format!("{words} showcase.dpt --elf-file showcase.elf")).exits(0).stdout
    };
    assert_eq!(output("decode --format jsonl"), read("showcase.jsonl"));
    assert_eq!(output("decode"), read("showcase.txt"));
    let [today, stored] = [output("info --json"), read("showcase.json")]
        .map(|text| serde_json::from_str(&text).unwrap());
    assert_keeps(&today, &stored);
}

/// An object may gain keys, and nothing else may change.
fn assert_keeps(today: &Value, stored: &Value) {
    match (today, stored) {
        (Value::Object(today), Value::Object(stored)) => {
            stored.iter().for_each(|(key, value)| assert_keeps(&today[key], value))
        }
        (Value::Array(today), Value::Array(stored)) if today.len() == stored.len() => {
            today.iter().zip(stored).for_each(|(today, stored)| assert_keeps(today, stored))
        }
        _ => assert_eq!(today, stored),
    }
}

fn todays_showcase_gives_the_stored_events(device: Device) {
    let today = Sandbox::new()
        .run_on(&image("showcase", device), "run IMAGE --lanes 2 --format jsonl")
        .exits(1)
        .items();
    let stored: Vec<Value> =
        read("showcase.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let meaning = |items: &[Value]| -> Vec<Value> {
        let keys = [
            "seq", "thread", "kind", "class", "category", "name", "fields", "function", "cut",
            "overlaps", "closes",
        ];
        items
            .iter()
            .filter(|item| item["lane"] == 1)
            .map(|item| json!(keys.map(|key| &item[key])))
            .collect()
    };
    assert_eq!(meaning(&today), meaning(&stored));
}
