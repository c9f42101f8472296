//! `dpa-trace capture`.

use std::path::PathBuf;
use std::process::ExitCode;

use dpa_trace::capture::{EndReason, Origin, Source, Writer};
use dpa_trace::device::{Attached, Boot, Device, Settings};
use dpa_trace::drain::Session;
use dpa_trace::image::{Image, Store};
use dpa_trace::{ErrorKind, Result};

use crate::args::CaptureArgs;
use crate::interrupt::Interrupt;
use crate::message::{self, count};
use crate::{output, summary};

pub fn run(args: &CaptureArgs) -> Result<ExitCode> {
    let interrupt = Interrupt::catch();
    interrupt.limit(args.duration);
    let mut device = Attached::open(&args.device, args.sub_mode()?, interrupt.patience())?;
    let listing = device.listing().clone();
    let images = args.images.elf_file.iter().chain(&listing.image).map(PathBuf::as_path);
    output::check(&args.output_file, args.force, images)?;

    let origin = Origin::from(&listing);
    let mut check = image_check(args, format!("the device {}", listing.name));
    // Checked before the file is made, so that a wrong image leaves none behind.
    if let Some(boot) = Boot::read(&mut device)? {
        check(&Source::new(boot, origin.clone()))?;
    }
    let writer = Writer::new(output::create(&args.output_file, args.force)?, &args.output_file)?;
    let mut session = Session::new(writer, origin).checking(check);

    let before = Settings::read(&mut device)?;
    let wanted = args.settings.apply(before);
    // What the ring already holds was recorded under the old settings, so those are noted first.
    session.poll(&mut device)?;
    change_settings(&mut device, before, wanted)?;
    device.announce_reader()?;
    let drained = session
        .run(&mut device, |device| device.ending().map(EndReason::from).or(interrupt.reason()));
    let restored = change_settings(&mut device, wanted, before);
    let reason = drained.map_err(|error| match error.kind() {
        ErrorKind::Device => error
            .with_detail(format!("{} keeps what was read until then", args.output_file.display())),
        _ => error,
    })?;
    restored?;

    let emitted =
        session.counts().lanes.iter().map(|lane| lane.events).fold(0, u64::saturating_add);
    let (name, path) = (&listing.name, args.output_file.display());
    message::note(format_args!(
        "captured {name} in {path}: {} emitted; end: {reason}",
        count(emitted, "event")
    ));
    warn_of_loss(&session);
    Ok(ExitCode::SUCCESS)
}

/// Leaves a device that has ended as it was, and also settings that another reader has made.
fn change_settings(device: &mut Attached, from: Settings, to: Settings) -> Result<()> {
    if from != to && device.ending().is_none() && Settings::read(device)? == from {
        to.write(device)?;
    }
    Ok(())
}

/// Refuses an image that was named and is wrong. One that is merely missing can be found later.
fn image_check(args: &CaptureArgs, name: String) -> impl FnMut(&Source) -> Result<()> + use<> {
    let (mut finder, named) = (args.images.finder(), !args.images.elf_file.is_empty());
    let mut seen = None;
    move |source| {
        let new = seen.replace(source.boot.id) != Some(source.boot.id);
        match finder.find(source, &name) {
            Ok(image) if new => keep_in_store(&image),
            Err(error) if named || error.kind() != ErrorKind::Image => return Err(error),
            Err(error) if new => message::error_as_warning(&error),
            _ => {}
        }
        Ok(())
    }
}

pub fn keep_in_store(image: &Image) {
    let kept = match Store::of_user() {
        Some(store) => store.keep(image).map_err(|error| error.to_string()),
        None => {
            Err("cannot keep the image, since neither XDG_CACHE_HOME nor HOME is set".to_owned())
        }
    };
    if let Err(problem) = kept {
        message::warning(format_args!("{problem}; after a rebuild, decoding will need --elf-file"));
    }
}

/// Says what can be told without decoding.
pub fn warn_of_loss(session: &Session) {
    let dropped =
        session.counts().lanes.iter().map(|lane| lane.dropped).fold(0, u64::saturating_add);
    if session.missed_chunks() > 0 {
        let chunks = count(session.missed_chunks(), "chunk");
        message::warning(format_args!(
            "lost {chunks} that the device overwrote first; `dpa-trace info` counts the events"
        ));
    }
    if dropped > 0 {
        message::warning(format_args!("lost {} after lanes had stopped", count(dropped, "event")));
    }
    summary::device_counts(session.counts());
}
