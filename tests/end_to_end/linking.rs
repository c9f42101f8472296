//! What the C headers add to an image of several files, and what they ask of its link.

use std::fs;
use std::process::Command;

use xtask::build::Device;
use xtask::c::{self, Compiler};

use crate::sandbox::{Outcome, Sandbox, binutil};

const CLAIMS: &str = "#include <dpa_trace.h>
    void NAME(uint64_t ring) {
        dpa_lane lane = dpa_lane_claim(ring, 0);
        DPA_KERNEL_ENTER(&lane, \"handler\", 0, 1);
        DPA_EVENT(&lane, \"event\", DPA_U64(ring, ring));
        DPA_KERNEL_EXIT(&lane, DPA_EXIT_FINISH);
    }\n";

/// Writes a source file, and gives the command that links it to a program for the host.
fn link(sandbox: &Sandbox, source: &str) -> Command {
    fs::write(sandbox.path("k.c"), source).unwrap();
    let mut cc = c::compiler(Device::Native, Compiler::Gcc).unwrap();
    cc.arg(sandbox.path("k.c")).arg("-o").arg(sandbox.path("k"));
    cc
}

#[test]
fn only_a_program_that_claims_a_lane_needs_a_port() {
    let sandbox = Sandbox::new();
    let main = "int main(void) { return 0; }\n";
    Outcome::of(&mut link(&sandbox, &format!("#include <dpa_trace.h>\n{main}"))).exits(0);
    Outcome::of(&mut link(&sandbox, &format!("{CLAIMS}{main}")))
        .exits(1)
        .says("dpa_trace_port_timer");
}

/// The linker may take the slow path from any of the files.
#[test]
fn files_may_differ_in_their_options() {
    let sandbox = Sandbox::new();
    let logs = "#include <dpa_trace.h>\nvoid line(int n) { DPA_LOG(\"%d\", n); }\n";
    fs::write(sandbox.path("line.c"), logs).unwrap();
    let mut cc = c::compiler(Device::Native, Compiler::Gcc).unwrap();
    cc.args(["-O3", "-fpatchable-function-entry=2", "-c", "-o"]);
    Outcome::of(cc.args(["line.o", "line.c"].map(|name| sandbox.path(name)))).exits(0);
    let flags = format!(
        "-O0 -DDPA_TRACE_CRIT_ONLY -Wl,--undefined=line {}",
        sandbox.path("line.o").display()
    );
    crate::c_kernels::build(&sandbox, "flood_c", Device::Native, Compiler::Gcc, &flags);
    sandbox.run("run k --lanes 1").exits(0).says("2 events on 1 lane, 0 lost");
}

#[test]
#[ignore = "needs RV64 tools: run `cargo xtask test`"]
fn an_image_has_one_copy_of_the_slow_path_however_many_files_it_has() {
    let sandbox = Sandbox::new();
    let files = Vec::from_iter((0..4).map(|number| sandbox.path(&format!("{number}.c"))));
    for (number, file) in files.iter().enumerate() {
        fs::write(file, CLAIMS.replace("NAME", &format!("handler_{number}"))).unwrap();
    }
    for (compiler, flags) in [(Compiler::Gcc, &[][..]), (Compiler::Clang, &["-Wl,--gc-sections"])] {
        // The slow path multiplies in its checksums. Besides that, each claim does so once, to sample.
        let multiplications = |files: &[_]| {
            let source = "tests/kernels/c/flood_c.c".as_ref();
            let mut cc = c::kernel(source, Device::Qemu, compiler, &sandbox.path("k")).unwrap();
            cc.args((0..files.len()).map(|number| format!("-Wl,--undefined=handler_{number}")));
            Outcome::of(cc.args(files).args(flags)).exits(0);
            let listing =
                Outcome::of(binutil("objdump", Device::Qemu).arg("-d").arg(sandbox.path("k")))
                    .stdout;
            assert_eq!(listing.matches("<handler_").count() > 0, !files.is_empty());
            listing.matches("\tmul").count()
        };
        let alone = multiplications(&[]);
        assert!(alone > 7 && multiplications(&files) == alone + files.len(), "{compiler:?}");
    }
}
