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

#[path = "../stored/v1/reader.rs"]
mod reader;

fn lines(name: &str) -> Value {
    read(name).lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
}

#[test]
fn a_ring_dump_a_part_and_a_redacted_copy_of_version_1_decode() {
    let (sandbox, folder) = (Sandbox::new(), xtask::root().join("tests/stored/v1"));
    std::os::unix::fs::symlink(folder, sandbox.path("v1")).unwrap();
    sandbox.run("capture --device dump:v1/logs.ring --elf-file v1/logs.elf -o logs.dpt").exits(0);
    for (file, stored) in [
        ("logs.dpt", "logs.jsonl"),
        ("v1/part.dpt", "part.jsonl"),
        ("v1/redacted.dpt", "redacted.jsonl"),
    ] {
        assert_keeps(&sandbox.decode(&format!("{file} --elf-file v1")).into(), &lines(stored));
    }
}

#[test]
fn the_programs_of_the_first_release_still_work() {
    let sandbox = with_showcase();
    let (text, posted, emitted) =
        reader::read(&sandbox.path("showcase.dpt"), &sandbox.path("showcase.elf")).unwrap();
    assert_eq!((text.lines().count(), posted, emitted), (72, 10, 72));

    let events = || Value::from(sandbox.run("run k --lanes 1 --format jsonl").exits(0).items());
    sandbox.build_c(&read("kernel.c"));
    assert_keeps(&events(), &lines("kernel.jsonl"));
    let own = crate::own_crate::OwnCrate::new(&sandbox, "promise", Device::Native);
    fs::write(own.source(), read("kernel.rs")).unwrap();
    own.build("k", &[]);
    assert_keeps(&events(), &lines("kernel.jsonl"));
}
