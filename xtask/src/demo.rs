//! `cargo xtask demo`.

use std::process::Command;

use anyhow::Result;

use crate::build::{self, Kernel};
use crate::shell;

/// Runs the verb.
pub fn run() -> Result<()> {
    let dpa_trace = build::dpa_trace()?;
    let image = Kernel { name: "all_to_all".to_owned(), ..Kernel::default() }.build()?;
    let capture = shell::target_dir().join("demo.dpt");
    let [dpa_trace, image, capture] = [&dpa_trace, &image, &capture].map(|path| shell::near(path));

    let mut run = Command::new(dpa_trace);
    run.arg("run")
        .arg(image)
        .args(["--lanes", "2", "--quiet", "--force", "--output-file"])
        .arg(capture);
    let mut decode = Command::new(dpa_trace);
    decode.arg("decode").arg(capture);
    for command in [&mut run, &mut decode] {
        eprintln!("$ {}", shell::show(command));
        shell::run(command)?;
    }
    eprintln!(
        "\nThat ran as threads of a process on this host. For the same kernel as an RV64 image under\n\
         QEMU, with an offer to install what is missing:\n\n    cargo xtask trace all_to_all --device qemu"
    );
    Ok(())
}
