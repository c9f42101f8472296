//! Images that are built in less usual ways.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};
use xtask::build::Device;
use xtask::c::{self, Compiler};

use crate::faults::frames;
use crate::own_crate::OwnCrate;
use crate::sandbox::{Outcome, Sandbox};

fn twins(items: &[Value]) -> BTreeSet<String> {
    let twins = items.iter().filter(|item| item["name"] == "twin");
    twins.map(|item| json!([item["function"], item["fields"]]).to_string()).collect()
}

#[test]
fn any_dwarf_gives_the_same_backtrace_and_a_headers_sites_stay_apart() {
    let sandbox = Sandbox::new();
    for (name, text) in [
        ("twin.h", "#include <dpa_trace_board.h>\nstatic inline void twin(dpa_lane *lane) { DPA_EVENT(lane, \"twin\", FIELD); }\n"),
        ("inner.c", "#define FIELD DPA_U8(one, 1)\n#include \"twin.h\"\nvoid inner(dpa_lane *lane) { twin(lane);\nDPA_PANIC(lane, \"no\"); twin(lane); }\n"),
        ("outer.c", "#define FIELD DPA_U64(other, 300)\n#include \"twin.h\"\nvoid inner(dpa_lane *lane);
            void dpa_board_kernel(void) { dpa_lane lane = dpa_lane_claim(dpa_board_ring(), 0);\ninner(&lane);\ntwin(&lane); dpa_lane_release(&lane); }\n"),
    ] {
        fs::write(sandbox.path(name), text).unwrap();
    }
    let cc = || c::compiler(Device::Native, Compiler::Gcc).unwrap();
    for [inner, outer] in
        [["-gdwarf-4"; 2], ["-gdwarf-5"; 2], ["-gdwarf-4", "-gdwarf-5"], ["-gdwarf-5", "-gz"]]
    {
        let common = [
            "-fno-omit-frame-pointer",
            "-ffunction-sections",
            "-fdata-sections",
            "-Wl,--gc-sections",
            "-o",
        ];
        Outcome::of(
            cc().args([inner, "-c"])
                .args(common)
                .args(["inner.o", "inner.c"].map(|name| sandbox.path(name))),
        )
        .exits(0);
        let files = ["k", "inner.o", "outer.c"].map(|name| sandbox.path(name));
        Outcome::of(
            cc().args([outer, "dpa-runtime/include/dpa_trace_board.c"]).args(common).args(files),
        )
        .exits(0);
        let items = sandbox.run("run k --lanes 1 --format jsonl").items();
        assert_eq!(
            frames(&items[1]),
            [json!(["inner", 4, false]), json!(["dpa_board_kernel", 5, false])],
            "{inner} {outer}"
        );
        assert_eq!(
            twins(&items),
            [r#"["twin",{"one":1}]"#, r#"["twin",{"other":300}]"#].map(str::to_owned).into()
        );
    }
}

#[test]
fn one_name_at_one_place_in_two_crates_gives_two_sites() {
    let sandbox = Sandbox::new();
    let own = OwnCrate::new(&sandbox, "twins", Device::Native);
    let site = "pub fn twin(lane: &dpa_runtime::Lane) { dpa_runtime::event!(lane, \"twin\"); }";
    fs::write(own.source().with_file_name("shared.rs"), site).unwrap();
    fs::write(own.source().with_file_name("lib.rs"), "pub mod shared;").unwrap();
    own.write("#[path = \"shared.rs\"] mod again; again::twin(&lane); twins::shared::twin(&lane);");
    own.build("k", &[]);
    assert_eq!(twins(&sandbox.run("run k --lanes 1 --format jsonl").exits(0).items()).len(), 2);
}

#[test]
#[ignore = "needs RV64 tools: run `cargo xtask test`"]
fn cargo_watches_the_linker_script() {
    let mut cargo = xtask::build::Kernel {
        name: "flood".to_owned(),
        device: Device::Qemu,
        ..Default::default()
    }
    .command(&xtask::build::BOARD_FLAGS)
    .unwrap();
    let messages = Outcome::of(crate::sandbox::apart(&mut cargo)).exits(0).stdout;
    let watched =
        fs::read_to_string(xtask::build::executable(&messages).unwrap().with_extension("d"))
            .unwrap();
    assert!(watched.contains("dpa-runtime/board.ld"), "{watched}");
}

#[test]
fn a_chatty_site_can_be_masked_and_the_errors_that_it_buries_are_counted() {
    let sandbox = Sandbox::new();
    sandbox.build_c(
        "#include <dpa_trace_board.h>
        void dpa_board_kernel(void) { dpa_lane lane = dpa_lane_claim(dpa_board_ring(), 0);
        for (int n = 0; n < 99999; n++) DPA_EVENT_IN(2, &lane, \"chatty\");
        DPA_ERROR(&lane, \"bad\"); dpa_lane_release(&lane); }\n",
    );
    for (flags, errors) in [("", 0), ("--classes -user2", 1)] {
        sandbox
            .run(&format!(
                "run k -q --lanes 1 --ring-size 4K --policy stop --force -o a.dpt {flags}"
            ))
            .exits(0);
        let items = sandbox.decode("a.dpt --name bad");
        assert_eq!(
            (
                items.iter().filter(|item| item["name"] == "bad").count(),
                sandbox.info("a.dpt")["faults"].take()
            ),
            (errors, json!(1))
        );
    }
}
