//! The check that an image is the one that ran.

use std::ops::Deref;
use std::sync::Arc;

use super::Image;
use crate::capture::Source;
use crate::device::Board;
use crate::{Error, ErrorKind, Result};

pub(super) const HELP: &str = "pass the build that ran, or a folder that holds it, with --elf-file";

/// An image that matches what a ring says of its own. Decoding takes nothing else.
#[derive(Clone, Debug)]
pub struct VerifiedImage {
    image: Arc<Image>,
    is_guess: bool,
}

impl VerifiedImage {
    /// The first of a file's images that matches. There must be at least one to try.
    pub(super) fn among(images: &[Arc<Image>], source: &Source, name: &str) -> Result<Self> {
        let check = |image: &Arc<Image>| Self::new(Arc::clone(image), source, name);
        if let Some(found) = Self::first_of(images.iter().filter_map(|image| check(image).ok())) {
            return Ok(found);
        }
        let also = images[1..]
            .iter()
            .map(|image| format!("the file also holds the image {}", image.hash()));
        check(&images[0]).map_err(|error| also.fold(error, Error::with_detail))
    }

    /// The first of the images that match. It is a guess if any other differs from it.
    pub(super) fn first_of(mut matching: impl Iterator<Item = Self>) -> Option<Self> {
        let first = matching.next()?;
        Some(Self { is_guess: matching.any(|other| other.hash() != first.hash()), ..first })
    }
}

/// For dpa-trace's other crates.
#[doc(hidden)]
impl VerifiedImage {
    /// Whether the ring names no hash, and another image in the same file has the same site table.
    pub fn is_guess(&self) -> bool {
        self.is_guess
    }

    /// Checks the loader's hash and the device's checksum of its site table, as far as the source
    /// has them. Errors call the source `name`.
    pub fn new(image: Arc<Image>, source: &Source, name: &str) -> Result<Self> {
        let boot = &source.boot;
        let mismatch = |recorded: String, given: String| {
            let problem =
                format!("{} is not the image that {name} recorded", image.path().display());
            Error::new(ErrorKind::Image, problem)
                .with_detail(format!("recorded  {recorded}"))
                .with_detail(format!("given     {given}"))
                .with_help(HELP)
        };
        if let Some(recorded) = boot.image_hash.filter(|&recorded| recorded != image.hash()) {
            let mut error = mismatch(recorded.to_string(), image.hash().to_string());
            let kind = source.origin.device_kind.as_deref();
            if let Err(uninstrumented) = image.require_sites() {
                error = error.with_detail(uninstrumented.to_string());
            } else if let Some(kind) = kind.filter(|&kind| is_other_board(&image, kind)) {
                let architecture = image.architecture();
                error = error.with_detail(format!(
                    "the device was {kind}, and this image is for {architecture}"
                ));
            }
            return Err(error);
        }
        image.require_sites()?;
        let candidates = &source.origin.application.image_hashes;
        if !candidates.is_empty() && !candidates.contains(&image.hash()) {
            let recorded = Vec::from_iter(candidates.iter().map(ToString::to_string));
            return Err(mismatch(recorded.join(" or "), image.hash().to_string()));
        }
        let has_hash = boot.image_hash.is_some() || !candidates.is_empty();
        let given = image.table.map(|table| (table.length, table.checksum)).unwrap_or_default();
        match boot.site_table.map(|table| (table.length, table.checksum)) {
            // The checksum 0 says that the device did not read its table.
            Some(recorded) if recorded != given && !(has_hash && recorded == (given.0, 0)) => {
                let describe = |(length, checksum)| {
                    format!("a site table of {length} bytes with checksum {checksum:016x}")
                };
                let error = mismatch(describe(recorded), describe(given));
                Err(match boot.image_hash {
                    Some(_) => error.with_detail(
                        "the image that ran on the device is not the image that its loader named",
                    ),
                    None => error,
                })
            }
            None if !has_hash => {
                Err(Error::new(ErrorKind::Image, format!("{name} does not say which image ran")))
            }
            _ if boot.ring_version != image.frame_version().ring_version() => {
                let describe = |version| format!("ring format version {version}");
                let given = image.frame_version().ring_version();
                Err(mismatch(describe(boot.ring_version), describe(given)))
            }
            _ => {
                let redacted = source.redaction.as_ref().map(|removed| image.redacted(removed));
                Ok(Self { image: redacted.transpose()?.map_or(image, Arc::new), is_guess: false })
            }
        }
    }
}

fn is_other_board(image: &Image, kind: &str) -> bool {
    let is_board = [Board::Native, Board::Qemu].iter().any(|board| board.name() == kind);
    is_board && image.board().is_ok_and(|board| board.name() != kind)
}

impl Deref for VerifiedImage {
    type Target = Image;

    fn deref(&self) -> &Image {
        &self.image
    }
}
