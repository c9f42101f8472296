//! Kernels in C, built with GCC and with clang.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use xtask::build::Device;
use xtask::c::{self, Compiler};

use crate::faults::frames;
use crate::machine_code::assert_keeps_to_the_dpas_rules;
use crate::own_crate::OwnCrate;
use crate::sandbox::{Outcome, Sandbox, binutil, image, line_of};

on_both_devices!(
    all_to_all_in_c_gives_the_events_of_the_rust_kernel,
    c_has_the_whole_vocabulary,
    the_wrappers_record_and_forward_each_call,
    functions_are_traced_with_no_event_written,
    c_and_rust_share_a_lane_in_one_image,
    sites_in_c_can_be_compiled_out,
);

/// Plain `cargo test` has only the host's `cc`, so clang is tried with the RV64 tools.
pub fn compilers(device: Device) -> &'static [Compiler] {
    if device == Device::Qemu { &[Compiler::Gcc, Compiler::Clang] } else { &[Compiler::Gcc] }
}

/// Builds one of the kernels in C into the sandbox's file `k`.
pub fn build(sandbox: &Sandbox, name: &str, device: Device, compiler: Compiler, flags: &str) {
    let source = Path::new(c::KERNELS).join(format!("{name}.c"));
    let mut command = c::kernel(&source, device, compiler, &sandbox.path("k")).unwrap();
    Outcome::of(command.args(flags.split_whitespace())).exits(0);
}

pub fn run(sandbox: &Sandbox, image: &str, flags: &str, code: i32) -> Vec<Value> {
    let mut items =
        sandbox.run_on(image, &format!("run IMAGE --format jsonl {flags}")).exits(code).items();
    items.sort_by_key(|item| item["lane"].as_u64());
    items
}

/// What must be the same in both languages. A handle stands as the order in which it first came.
pub fn meaning(items: &[Value]) -> Vec<Value> {
    let mut handles = Vec::new();
    let keys = [
        "lane", "thread", "kind", "class", "category", "name", "fields", "cut", "overlaps",
        "closes",
    ];
    let meaning = |item: &Value| {
        let mut item = item.clone();
        for (_, value) in
            item["fields"].as_object_mut().unwrap().iter_mut().filter(|(name, value)| {
                ["queue", "object", "handle"].contains(&name.as_str()) && value.is_u64()
            })
        {
            handles.extend((!handles.contains(value)).then(|| value.clone()));
            *value = json!(handles.iter().position(|handle| handle == value));
        }
        json!(keys.map(|key| &item[key]))
    };
    items.iter().map(meaning).collect()
}

fn all_to_all_in_c_gives_the_events_of_the_rust_kernel(device: Device) {
    let sandbox = Sandbox::new();
    let rust = run(&sandbox, &image("all_to_all", device), "--lanes 7", 0);
    assert_eq!(rust.len(), 7 * (3 + 6 * 8));
    for &compiler in compilers(device) {
        build(&sandbox, "all_to_all_c", device, compiler, "");
        let items = run(&sandbox, "k", "--lanes 7", 0);
        assert_eq!(meaning(&items), meaning(&rust), "{compiler:?}");
        let (post, file) = (&items[2], "tests/kernels/c/all_to_all_c.c");
        assert_eq!(json!([post["file"], post["function"]]), json!([file, "send"]), "{compiler:?}");
        let first = line_of(file, "rdma_post_write(") as u64;
        assert!((first..=first + 1).contains(&post["line"].as_u64().unwrap()), "{post}");
    }
}

fn c_has_the_whole_vocabulary(device: Device) {
    let sandbox = Sandbox::new();
    let mut rust = run(&sandbox, &image("showcase", device), "--lanes 1", 1);
    rust.retain(|item| item["name"] != "serde" && item["kind"] != "panic");
    let described = |path: &Path| -> BTreeSet<_> {
        let image = dpa_trace::image::Image::open(path).unwrap();
        let built_in = image
            .sites()
            .filter(|site| !["event", "span_end", "panic", "log"].contains(&site.kind.as_str()));
        built_in
            .map(|site| format!("{} {} {} {:?}", site.kind, site.class, site.name, site.fields))
            .collect()
    };
    for &compiler in compilers(device) {
        for level in ["-O0", "-Os"] {
            build(&sandbox, "showcase_c", device, compiler, level);
            let items = run(&sandbox, "k", "--lanes 1", 0);
            assert_eq!(meaning(&items), meaning(&rust), "{compiler:?} {level}");
            assert_eq!(items[1]["function"], "record_vocabulary", "{compiler:?} {level}");
            assert_eq!(
                described(&sandbox.path("k")),
                described(image("showcase", device).as_ref())
            );
        }
    }
}

/// An event as its name and its fields' values, without the handles.
fn brief(item: &Value) -> String {
    let fields = item["fields"].as_object().unwrap().iter();
    let fields = fields.filter(|(_, value)| value.as_u64().is_none_or(|value| value < 1 << 16));
    let fields =
        fields.map(|(name, value)| format!(" {name}={}", value.to_string().trim_matches('"')));
    item["kind"].as_str().unwrap().to_owned() + &fields.collect::<String>()
}

fn the_wrappers_record_and_forward_each_call(device: Device) {
    let expected = "\
        kernel_enter launch=0 rank=42 threads=0
        rdma_post bytes=8 connection=0 flags=0 opcode=receive ordinal=0
        rdma_post bytes=8 connection=7 flags=3 opcode=send ordinal=0
        rdma_post bytes=4 connection=7 flags=2 opcode=read ordinal=1
        rdma_post bytes=8 connection=7 flags=3 opcode=signal ordinal=2
        remote_signal update=set value=10
        rdma_post bytes=8 connection=7 flags=3 opcode=signal ordinal=3
        remote_signal update=add value=1
        rdma_post bytes=2 connection=7 flags=1 opcode=write ordinal=4
        rdma_post bytes=1 connection=7 flags=1 opcode=send ordinal=5
        rdma_post bytes=16 connection=0 flags=0 opcode=write ordinal=6
        poll_begin
        poll_end misses=100
        completion index=0 type=2
        completion index=4 type=0
        completion_error index=5 syndrome=22 type=13
        acknowledge count=3
        poll_begin
        poll_end misses=5 queue=0
        rearm
        notify
        kernel_yield
        kernel_yield
        kernel_yield
        poll_begin
        poll_end misses=6 queue=0
        kernel_yield
        channel_send bytes=2
        span_end
        poll_begin
        poll_end misses=3
        channel_receive
        span_end
        signal update=set value=2
        signal update=add value=3
        notify
        wait_begin mask=255 threshold=5
        wait_end
        kernel_yield
        kernel_exit how=return";
    let sandbox = Sandbox::new();
    let check = |flags: &str, expected: &str| {
        let items = run(&sandbox, "k", &format!("--lanes 1 {flags}"), 0);
        assert_eq!(
            Vec::from_iter(items.iter().map(brief)),
            Vec::from_iter(expected.lines().map(str::trim))
        );
    };
    let crit = expected.lines().filter(|line| {
        ["kernel_", "signal ", "wait_", "notify", "_error"].iter().any(|part| line.contains(part))
            && !line.contains("rdma_post")
    });
    let crit = Vec::from_iter(crit).join("\n");
    for &compiler in compilers(device) {
        build(&sandbox, "wrappers_c", device, compiler, "");
        check("", expected);
        check("--arg 1", &expected.replace("how=return", "how=reschedule"));
        check("--mode CRIT", &crit);
        build(&sandbox, "wrappers_c", device, compiler, "-DOLD_DOCA -DDPA_TRACE_CURRENT_LANE -O0");
        check("", &expected.replace("connection=7", "connection=0"));
        build(&sandbox, "wrappers_c", device, compiler, "-DDPA_TRACE_CRIT_ONLY");
        check("", &crit);
    }
}

fn functions_are_traced_with_no_event_written(device: Device) {
    let (sandbox, file) = (Sandbox::new(), "tests/kernels/c/functions_c.c");
    let calls = |items: &[Value]| {
        let call = |item: &Value| match item["kind"].as_str().unwrap() {
            "span_begin" => format!("{}(", item["name"].as_str().unwrap()),
            "span_end" if item["duration_ns"].is_u64() && item["overlaps"].is_null() => {
                ")".to_owned()
            }
            other => format!("[{other}]"),
        };
        items.iter().map(call).collect::<String>()
    };
    for &compiler in compilers(device) {
        build(&sandbox, "functions_c", device, compiler, "");
        let items = run(&sandbox, "k", "--lanes 1", 0);
        let leaf = "fibonacci(inlined(leaf()))";
        assert_eq!(calls(&items), format!("[kernel_enter]fibonacci({leaf}{leaf})[kernel_exit]"));
        assert_eq!(
            json!([items[4]["file"], items[4]["line"], items[4]["function"], items[4]["fields"]]),
            json!([file, line_of(file, "uint64_t leaf("), "leaf", {}])
        );
        assert_eq!(
            calls(&run(&sandbox, "k", "--lanes 1 --mode CRIT", 0)),
            "[kernel_enter][kernel_exit]"
        );

        for (arg, kind, text) in [(1, "panic", "!= 1"), (2, "trap", "*nowhere :")] {
            let fault = run(&sandbox, "k", &format!("--lanes 1 --arg {arg}"), 1).pop().unwrap();
            assert_eq!(
                json!([fault["kind"], fault["file"], fault["line"]]),
                json!([kind, file, line_of(file, text)])
            );
            let names = Vec::from_iter(frames(&fault).iter().map(|frame| frame[0].clone()));
            assert_eq!(
                names,
                ["leaf", "inlined", "fibonacci", "fibonacci", "dpa_board_kernel"],
                "{compiler:?}"
            );
        }

        Outcome::of(binutil("strip", device).arg(sandbox.path("k"))).exits(0);
        let stripped = run(&sandbox, "k", "--lanes 1", 0);
        assert_eq!(stripped.len(), items.len());
        assert!(stripped[1]["fields"]["function"].is_i64() && stripped[14]["duration_ns"].is_u64());
    }

    let rust = run(&sandbox, &image("functions", device), "--lanes 1", 0);
    assert_eq!(calls(&rust), "[kernel_enter]parse(add())parse()again([kernel_exit][kernel_enter]");
    assert_eq!(
        json!([rust[1]["fields"], rust[1]["category"], rust[1]["function"], rust[2]["fields"]]),
        json!([{"text": "12"}, 2, "functions::parse", {"sum": 1}])
    );
}

fn c_and_rust_share_a_lane_in_one_image(device: Device) {
    let sandbox = Sandbox::new();
    // Crates of one name would share their build script, which names this sandbox.
    let own = OwnCrate::new(&sandbox, &format!("mixed_{device:?}").to_lowercase(), device);
    let (source, object) = (sandbox.path("c.c"), sandbox.path("c.o"));
    let function =
        "void from_c(dpa_lane *lane, uint32_t n) { DPA_SPAN(lane, \"c\", DPA_U32(n, n)); }";
    fs::write(&source, format!("#include <dpa_trace.h>\n{function}\n")).unwrap();
    Outcome::of(
        c::compiler(device, Compiler::Gcc)
            .unwrap()
            .args(["-c", "-gdwarf-4", "-o"])
            .args([&object, &source]),
    )
    .exits(0);
    let script =
        format!("fn main() {{ println!(\"cargo::rustc-link-arg={}\"); }}", object.display());
    fs::write(sandbox.path("my crate/build.rs"), script).unwrap();
    own.write_unsafe(
        "unsafe extern \"C\" { safe fn from_c(lane: &Lane, n: u32); }
         for n in 0..1000 { let _span = span!(&lane, \"rust\", n: u32); from_c(&lane, n); }",
    );
    own.build("k", &[]);
    let items = run(&sandbox, "k", "--lanes 1", 0);
    assert_eq!(items.len(), 4002);
    for (n, [rust, c, c_end, rust_end]) in items[1..4001].as_chunks().0.iter().enumerate() {
        assert_eq!(
            json!([
                rust["fields"]["n"],
                c["fields"]["n"],
                c["function"],
                c_end["name"],
                rust_end["name"],
                rust_end["overlaps"]
            ]),
            json!([n, n, "from_c", "c", "rust", null])
        );
    }
}

fn sites_in_c_can_be_compiled_out(device: Device) {
    let sandbox = Sandbox::new();
    for &compiler in compilers(device) {
        build(&sandbox, "showcase_c", device, compiler, "-DDPA_TRACE_CRIT_ONLY");
        let image = dpa_trace::image::Image::open(&sandbox.path("k")).unwrap();
        assert_eq!(
            BTreeSet::from_iter(image.sites().map(|site| &*site.class)),
            ["fault", "kernel", "sync"].into()
        );
        for kernel in ["showcase_c", "wrappers_c", "functions_c"] {
            build(&sandbox, kernel, device, compiler, "-DDPA_TRACE_OFF -O0");
            sandbox.run("run k").exits(3).says("k is not instrumented");
            sandbox.run("run k --no-capture --lanes 1 --duration 50ms").exits(0);
        }
    }
}

#[test]
#[ignore = "needs RV64 tools: run `cargo xtask test`"]
fn the_dpas_port_links_with_a_foreign_script_and_keeps_to_its_rules() {
    let sandbox = Sandbox::new();
    let kernel = "#include <dpa_trace_doca.h>\n#include \"vocabulary.h\"
        void _start(uint64_t ring, uint32_t n, const char *text) {
            DPA_TRACE_THREAD(ring, \"bare\", n);
            record_vocabulary(dpa_trace_lane, n);
            DPA_TRACE_POST(ring, n, DPA_OPCODE_SEND, n, n);
            DPA_EVENT(dpa_trace_lane, \"text\", DPA_STR(text, text));
            DPA_PANIC(dpa_trace_lane, text);
        }\n";
    fs::write(sandbox.path("bare.c"), kernel).unwrap();
    for (compiler, linker) in [(Compiler::Gcc, "-fuse-ld=bfd"), (Compiler::Clang, "-fuse-ld=lld")] {
        let command = || {
            let mut command = c::compiler(Device::Qemu, compiler).unwrap();
            command.args(["-I", c::KERNELS, "-I", c::DOCA]).arg(sandbox.path("bare.c"));
            command
        };
        // Only the stand-ins for the intrinsics may have any.
        let text = Outcome::of(command().arg("-E")).exits(0).stdout;
        let assembly = text.lines().filter(|line| line.contains("asm"));
        assert!(
            assembly.clone().count() == 4
                && assembly.clone().all(|line| line.contains("\"rd") || line.contains("\"fence"))
        );

        let flags = [linker, "-Tlinker/dpa.ld", "-Wl,--gc-sections", "-ffunction-sections", "-o"];
        Outcome::of(command().args(flags).arg(sandbox.path("bare"))).exits(0);
        let mut objdump = binutil("objdump", Device::Qemu);
        let listing = Outcome::of(
            objdump.args(["--disassemble", "--no-show-raw-insn"]).arg(sandbox.path("bare")),
        );
        assert_keeps_to_the_dpas_rules(&listing.exits(0).stdout.replace("dpa__panic", "record"));
        assert!(
            dpa_trace::image::Image::open(&sandbox.path("bare"))
                .unwrap()
                .sites()
                .any(|site| site.name == "text")
        );
    }
}

#[test]
#[ignore = "needs RV64 tools: run `cargo xtask test`"]
fn the_wrappers_take_little_stack_and_one_table_at_any_level() {
    let sandbox = Sandbox::new();
    for (compiler, level) in [Compiler::Gcc, Compiler::Clang]
        .into_iter()
        .flat_map(|compiler| ["-O0", "-Og", "-O2"].map(|level| (compiler, level)))
    {
        let mut command = c::compiler(Device::Qemu, compiler).unwrap();
        command.args([
            "-I",
            c::DOCA,
            level,
            "-DIN=",
            "-DOUT=",
            "-Wframe-larger-than=2560",
            "-c",
            "-o",
        ]);
        Outcome::of(command.arg(sandbox.path("k.o")).arg("tests/kernels/c/all_to_all_c.c"))
            .exits(0);
        let symbols = Outcome::of(binutil("nm", Device::Qemu).arg(sandbox.path("k.o"))).stdout;
        assert!(symbols.contains(" C dpa__queues"), "{symbols}");
    }
}

#[test]
fn the_written_headers_are_all_that_a_kernel_needs() {
    let sandbox = Sandbox::new();
    sandbox.run("headers inc").exits(0).says("-Iinc");
    let mut diff = Command::new("diff");
    Outcome::of(
        diff.arg("-r").arg(xtask::root().join("dpa-runtime/include")).arg(sandbox.path("inc")),
    )
    .exits(0);
    let mut cc = Command::new("cc");
    sandbox.enclose(&mut cc).args(["-Iinc", "-pthread", "inc/dpa_trace_board.c", "-o", "k"]);
    Outcome::of(cc.arg(xtask::root().join("tests/kernels/c/flood_c.c"))).exits(0);
    sandbox.run("run k --lanes 2").exits(0).says("2,004 events on 2 lanes, 0 lost");

    sandbox.run("headers inc").exits(0);
    fs::write(sandbox.path("inc/dpa_trace.h"), "mine").unwrap();
    sandbox.run("headers inc").exits(4).says("--force");
    assert_eq!(fs::read(sandbox.path("inc/dpa_trace.h")).unwrap(), b"mine");
    sandbox.run("headers inc --force").exits(0);
    sandbox.run("headers k/inc").exits(4).says("cannot write");
}

#[test]
fn a_misuse_in_c_does_not_compile() {
    let sandbox = Sandbox::new();
    for (language, statement, problem) in [
        ("c", "DPA_EVENT_IN(8, lane, \"a\")", "CATEGORY_IS_0_TO_7_NOT_8"),
        ("c", "DPA_EVENT(lane, \"a\", DPA_U32(n, lane))", "int-conversion"),
        ("c", "doca_dpa_dev_yield()", "dpa_trace_lane"),
        ("c++", "", "is for C"),
    ] {
        let source = format!(
            "#include <dpa_trace_doca.h>\nvoid f(dpa_lane *lane) {{ (void)lane; {statement}; }}\n"
        );
        fs::write(sandbox.path("wrong.c"), source).unwrap();
        let mut command = c::compiler(Device::Native, Compiler::Gcc).unwrap();
        // The check is the preprocessor's, so no compiler for C++ is needed.
        command.args((language == "c++").then_some("-D__cplusplus")).args([
            "-I",
            c::DOCA,
            "-fsyntax-only",
        ]);
        Outcome::of(command.arg(sandbox.path("wrong.c"))).exits(1).says(problem);
    }
}
