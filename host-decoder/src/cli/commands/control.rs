//! `dpa-trace control`.

use dpa_trace::device::{Boot, Lease, Selection, Settings};
use dpa_trace::format::selection;
use dpa_trace::{Error, ErrorKind, Result, printable};

use crate::args::ControlArgs;
use crate::recording::target::Target;
use crate::terminal::interrupt::Interrupt;
use crate::terminal::{Exit, print};

pub fn run(args: &ControlArgs) -> Result<Exit> {
    let mut target = Target::open(&args.device, None, &args.images.elf_file, &Interrupt::catch())?;
    let (listing, name) = (target.listing(), target.name());
    // A ring of another version may have its settings elsewhere.
    Boot::read(target.device())?;
    listing.as_ref().map_or(Ok(()), |listing| Lease::tidy(target.device(), listing))?;

    let identified = if args.settings.needs_image() {
        target.identify(&mut args.images.finder())?
    } else if Selection::of_device(target.device())?.muted.is_empty() {
        None
    } else {
        // The image would only give the muted sites their names.
        target.identify(&mut args.images.finder()).ok().flatten()
    };
    let (image, device) = (identified.as_ref().map(|(_, image)| &**image), target.device());
    let overrides = args.settings.overrides(image)?;
    if !overrides.is_empty() {
        if device.ending().is_some() {
            return Err(Error::new(
                ErrorKind::Device,
                format!("{name} has ended, so its settings cannot change"),
            ));
        }
        Lease::grant(device, listing.as_ref(), &overrides)?;
    }
    let mut parts = vec![Settings::read(device)?.to_string()];
    parts.extend(selection::selection(&Selection::of_device(device)?, image));
    print::text(&format!("{}\n", printable(&parts.join(", "))))?;
    Ok(Exit::Done)
}
