//! What dpa-trace writes is its user's alone, and what another has planted is not used.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};

use xtask::build::Device;

use crate::attach::start;
use crate::sandbox::{Sandbox, image};

fn paths(sandbox: &Sandbox, folder: &str) -> Vec<std::path::PathBuf> {
    fs::read_dir(sandbox.path(folder)).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn record(sandbox: &Sandbox, file: &str) -> crate::sandbox::Outcome {
    sandbox.run_on(&image("flood", Device::Native), &format!("run IMAGE -q --force -o {file}"))
}

#[test]
fn nothing_can_be_read_by_another_user() {
    let sandbox = Sandbox::new();
    let (_run, _host) = (
        start(&sandbox, "ticker", Device::Native, ""),
        crate::agent::start(&sandbox, "th 1 65536 9"),
    );
    crate::sandbox::wait_until("both are listed", || sandbox.devices().len() == 2);
    record(&sandbox, "a.dpt").exits(0);
    for words in ["export a.dpt -o a.parquet", "redact a.dpt -o b.dpt", "split a.dpt --lanes 9"] {
        sandbox.run(words).exits(0);
    }
    let named =
        ["a.dpt", "a.parquet", "b.dpt", "a.part-0000.dpt", "dpa-trace", "cache/dpa-trace/images"]
            .map(|name| sandbox.path(name));
    let all =
        [named.into(), paths(&sandbox, "dpa-trace"), paths(&sandbox, "cache/dpa-trace/images")]
            .concat();
    assert!(all.iter().any(|path| path.ends_with("mlx5_0.sock")));
    all.iter().for_each(|path| assert_eq!(path.metadata().unwrap().mode() & 0o077, 0, "{path:?}"));
}

#[test]
fn a_planted_link_or_an_open_folder_is_refused() {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.path("cache/dpa-trace")).unwrap();
    fs::create_dir(sandbox.path("theirs")).unwrap();
    symlink(sandbox.path("theirs"), sandbox.path("cache/dpa-trace/images")).unwrap();
    record(&sandbox, "a.dpt").exits(0).says("only this user can reach");
    fs::remove_file(sandbox.path("cache/dpa-trace/images")).unwrap();
    record(&sandbox, "a.dpt").exits(0);

    let stored = paths(&sandbox, "cache/dpa-trace/images").remove(0);
    fs::remove_file(&stored).and_then(|()| symlink(sandbox.path("theirs/image"), &stored)).unwrap();
    record(&sandbox, "a.dpt").exits(0);
    assert!(!stored.is_symlink() && paths(&sandbox, "theirs").is_empty());

    fs::set_permissions(sandbox.path("dpa-trace"), fs::Permissions::from_mode(0o777)).unwrap();
    sandbox.run("list").exits(5).says("only this user can reach");
    fs::remove_dir(sandbox.path("dpa-trace"))
        .and_then(|()| symlink("cache/dpa-trace/images", sandbox.path("dpa-trace")))
        .unwrap();
    sandbox.run("list").exits(5).says("only this user can reach");
}

/// Only root can give a file away. Any other user is given a folder of root's in its place.
#[test]
fn another_users_file_is_refused() {
    let sandbox = Sandbox::new();
    record(&sandbox, "a.dpt").exits(0);
    if !rustix::process::geteuid().is_root() {
        fs::remove_dir(sandbox.path("dpa-trace"))
            .and_then(|()| symlink("/root", sandbox.path("dpa-trace")))
            .unwrap();
        return drop(sandbox.run("list").exits(5).says("only this user can reach"));
    }
    rustix::fs::mkfifoat(rustix::fs::CWD, sandbox.path("pipe"), 0o666.into()).unwrap();
    symlink("/dev/null", sandbox.path("link")).unwrap();
    for name in ["a.dpt", "pipe", "link"] {
        lchown(sandbox.path(name), Some(4242), None).unwrap();
        record(&sandbox, name).exits(4).says("is another user's");
    }
    lchown(sandbox.path("cache/dpa-trace/images"), Some(4242), None).unwrap();
    record(&sandbox, "b.dpt").exits(0).says("only this user can reach");
    lchown(sandbox.path("dpa-trace"), Some(4242), None).unwrap();
    sandbox.run("list").exits(5).says("only this user can reach");
}

#[test]
fn runs_at_once_do_not_disturb_each_other() {
    let (sandbox, flood) = (Sandbox::new(), image("flood", Device::Native));
    let start = |number: u64| {
        sandbox.spawn(
            &number.to_string(),
            &mut sandbox
                .command(&format!("run IMAGE -q --lanes 1 --arg {number} -o {number}.dpt"), &flood),
        )
    };
    for (number, run) in Vec::from_iter((5000..5006).map(|number| (number, start(number)))) {
        assert_eq!(run.wait().exits(0).stderr, "");
        assert_eq!(sandbox.info(&format!("{number}.dpt"))["events"], number + 2);
    }
    assert_eq!(paths(&sandbox, "cache/dpa-trace/images").len(), 1);
}
