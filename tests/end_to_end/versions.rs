//! An image and a host of different versions.

use std::fs;
use std::mem::offset_of;
use std::process::Command;

use dpa_wire::site::{self, SECTION};
use object::{Object, ObjectSection};

use crate::c_kernels::{meaning, run};
use crate::sandbox::Outcome;
use crate::stored::{lines, path, with_stored_files};

#[test]
#[ignore = "needs QEMU: run `cargo xtask test`"]
fn a_stored_image_of_each_version_still_runs() {
    let sandbox = with_stored_files();
    for image in ["v1/showcase", "v2/compact", "v2/fast"] {
        let mut stored = lines(&format!("{image}.jsonl"));
        stored.sort_by_key(|item| item["lane"].as_u64());
        let today = run(&sandbox, &format!("{image}.elf"), "--lanes 2", 1);
        assert_eq!(meaning(&today), meaning(&stored), "{image}");
    }
}

#[test]
fn the_agent_serves_an_image_of_version_1() {
    let sandbox = with_stored_files();
    let host = crate::agent::build("tests/agent/replay.c", sandbox.path("host"));
    Outcome::of(sandbox.enclose(Command::new(host).args(["v1/logs.elf", "v1/logs.ring"]))).exits(0);
    assert_eq!(sandbox.info("saved.dpt")["sources"][0]["ring_version"], 1);
    assert_eq!(meaning(&sandbox.decode("saved.dpt")), meaning(&lines("v1/logs.jsonl")));
}

#[test]
fn an_image_that_is_newer_than_its_host_gives_both_versions() {
    let (sandbox, mut image) = (with_stored_files(), fs::read(path("v2/compact.elf")).unwrap());
    let file = object::File::parse(&*image).unwrap();
    let (table, _) = file.section_by_name(SECTION).unwrap().file_range().unwrap();
    image[table as usize + offset_of!(site::Header, version)] = 3;
    fs::write(sandbox.path("newer.elf"), image).unwrap();

    let message = "format version 3, and this dpa-trace reads version 2 and older";
    sandbox.run("run newer.elf").exits(3).says(message);
    let host = crate::agent::build("tests/agent/replay.c", sandbox.path("host"));
    Outcome::of(sandbox.enclose(Command::new(host).args(["newer.elf", "v2/compact.ring"])))
        .exits(1)
        .says(message);
}
