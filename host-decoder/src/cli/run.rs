//! `dpa-trace run`.

use std::fs::File;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use dpa_trace::capture::{EndReason, Origin, Writer};
use dpa_trace::device::{Board, Device, Ending, Launch, Layout, Registration, Running};
use dpa_trace::drain::Session;
use dpa_trace::image::{Image, VerifiedImage};
use dpa_trace::{Error, ErrorKind, Result};

use crate::args::RunArgs;
use crate::interrupt::Interrupt;
use crate::live::{Live, Printed};
use crate::{KERNEL_FAILED, capture, message, output, summary};

pub fn run(args: &RunArgs) -> Result<ExitCode> {
    let image = Arc::new(Image::open(&args.image)?);
    let launch = launch(args, &image)?;
    if let Some(path) = &args.output_file {
        output::check(path, args.force, [image.path()])?;
    }
    capture::keep_in_store(&image);

    let interrupt = Interrupt::catch();
    // Declared first, so that it outlives the device: others read its going as the device's end.
    let registration;
    let mut device = launch.start()?;
    registration = Registration::new(args.name.as_deref(), &launch, &device)?;
    device.boot(|| interrupt.is_raised())?;
    interrupt.limit(args.duration);

    if args.no_capture {
        let name = &registration.listing().name;
        if !args.quiet {
            message::note(format_args!(
                "attach with `dpa-trace capture --device {name} --output-file FILE`"
            ));
        }
        device.release();
        hold(&mut device, &interrupt);
    } else {
        trace(args, &image, &mut device, registration.listing().into(), &interrupt)?;
    }

    if device.ending() != Some(Ending::Failed) {
        return Ok(ExitCode::SUCCESS);
    }
    match device.death() {
        Some(status) => message::failure(format_args!("the device's process died, with {status}")),
        None => message::failure("the kernel panicked or trapped"),
    }
    if let Some(path) = args.output_file.as_ref().filter(|_| args.quiet) {
        message::help(format_args!(
            "`dpa-trace decode {} --class fault` shows where",
            message::word(path)
        ));
    }
    Ok(ExitCode::from(KERNEL_FAILED))
}

fn launch(args: &RunArgs, image: &Image) -> Result<Launch> {
    if !args.no_capture {
        image.require_sites()?;
    }
    let mut launch =
        Launch::new(image.board()?, &args.image, Layout::share(args.lanes, args.ring_size)?);
    if args.count_instructions && launch.board != Board::Qemu {
        return Err(Error::new(
            ErrorKind::Usage,
            "--count-instructions needs an RV64 image, which runs under QEMU",
        ));
    }
    (launch.image_hash, launch.elf_sha256) = (Some(image.hash()), Some(image.elf_sha256()));
    launch.settings = args.settings.apply(launch.settings);
    launch.arg = args.arg;
    launch.count_instructions = args.count_instructions;
    Ok(launch)
}

/// Keeps the ring, also after the kernel's end, until it is time to stop.
fn hold(device: &mut Running, interrupt: &Interrupt) {
    loop {
        let stopping = interrupt.reason().is_some();
        if stopping {
            device.stop();
        }
        if device.ending().is_some() && stopping {
            return;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}

fn trace(
    args: &RunArgs,
    image: &Arc<Image>,
    device: &mut Running,
    origin: Origin,
    interrupt: &Interrupt,
) -> Result<()> {
    let (file, name) = capture_file(args)?;
    let reader = file.try_clone().map_err(|cause| Error::file("read", &name, cause))?;
    let checked = Arc::clone(image);
    let mut session = Session::new(Writer::new(file, &name)?, origin).checking(move |source| {
        VerifiedImage::new(Arc::clone(&checked), source, "the device").map(drop)
    });
    let live =
        (!args.quiet).then(|| Live::start(reader, name, Arc::clone(image), args.format, interrupt));

    device.release();
    let mut stopped_by = None;
    let drained = session.run(device, |device| {
        stopped_by = stopped_by.or(interrupt.reason());
        if stopped_by.is_some() {
            device.stop();
        }
        device.ending().map(|ending| {
            stopped_by.filter(|_| ending == Ending::Stopped).unwrap_or(EndReason::from(ending))
        })
    });
    // What was captured is printed even if the rest cannot be.
    let printed = live.map(Live::finish).transpose();
    drained?;
    match printed? {
        Some(Printed::All(trace)) => summary::totals(&trace),
        Some(Printed::UntilInterrupt) => {
            warn_of_unprinted(args);
            capture::warn_of_loss(&session);
        }
        Some(Printed::UntilClosed) | None => capture::warn_of_loss(&session),
    }
    Ok(())
}

fn warn_of_unprinted(args: &RunArgs) {
    message::warning("interrupted before every event was printed");
    match &args.output_file {
        Some(path) => message::help(format_args!(
            "the capture is complete: `dpa-trace decode {}` prints it",
            message::word(path)
        )),
        None => message::help("--output-file keeps the events"),
    }
}

/// Without an output file the capture still goes through one, which has no name.
fn capture_file(args: &RunArgs) -> Result<(File, PathBuf)> {
    match &args.output_file {
        Some(path)
            if !args.quiet
                && path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) =>
        {
            let problem = format!(
                "events are printed from the capture, and {} cannot be read back",
                path.display()
            );
            Err(Error::new(ErrorKind::Usage, problem)
                .with_help("give a regular file, or add --quiet"))
        }
        Some(path) => Ok((output::create(path, args.force)?, path.clone())),
        None if args.quiet => {
            Ok((output::create("/dev/null".as_ref(), false)?, "/dev/null".into()))
        }
        None => {
            let folder = std::env::temp_dir();
            let file = tempfile::tempfile()
                .map_err(|cause| Error::file("create a file in", &folder, cause))?;
            Ok((file, folder.join("(the capture)")))
        }
    }
}
