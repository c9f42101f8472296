//! `dpa-trace control`.

use std::process::ExitCode;

use dpa_trace::device::{Boot, Lease, Settings};
use dpa_trace::{Error, ErrorKind, Result};

use crate::args::ControlArgs;
use crate::interrupt::Interrupt;
use crate::print;
use crate::target::Target;

pub fn run(args: &ControlArgs) -> Result<ExitCode> {
    let mut target = Target::open(&args.device, None, &args.images.elf_file, &Interrupt::catch())?;
    let (listing, name) = (target.listing(), target.name());
    let device = target.device();
    // A ring of another version may have its settings elsewhere.
    Boot::read(device)?;
    listing.as_ref().map_or(Ok(()), |listing| Lease::tidy(device, listing))?;
    let wish = args.settings.wish();
    if !wish.is_empty() {
        if device.ending().is_some() {
            return Err(Error::new(
                ErrorKind::Device,
                format!("{name} has ended, so its settings cannot change"),
            ));
        }
        Lease::grant(device, listing.as_ref(), wish)?;
    }
    print::text(&format!("{}\n", Settings::read(device)?))?;
    Ok(ExitCode::SUCCESS)
}
