//! Sets of muted sites, and the patterns by which a user names them.

use std::collections::BTreeSet;
use std::path::Path;

use dpa_wire::selection::Mutes;
use dpa_wire::vocabulary::Kind;
use serde::{Deserialize, Serialize};

use crate::image::{Image, Site};
use crate::pattern::matches;
use crate::{Error, ErrorKind, Result};

/// The most names that an error lists.
const MAX_NAMES: usize = 12;
/// The events that come in pairs of two sites, other than a span's.
const PAIRS: [[Kind; 2]; 2] = [[Kind::WaitBegin, Kind::WaitEnd], [Kind::PollBegin, Kind::PollEnd]];

/// Some of an image's sites. The fields' names are the JSON keys.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Muted {
    /// The ids of the sites that have a descriptor.
    sites: BTreeSet<u16>,
    /// The functions and defmt statements, as the ring names them.
    subjects: BTreeSet<u64>,
}

impl Muted {
    /// The sites that these patterns name. A pattern is a name, in which `*` stands for any text, or
    /// `FILE:LINE`. It is an error if one names no site.
    pub fn matching(patterns: &[String], image: &Image) -> Result<Self> {
        let mut muted = Self::default();
        for pattern in patterns {
            let named = Vec::from_iter(image.sites().filter(|site| is_named(site, pattern)));
            if !named.iter().copied().any(can_be_muted) {
                return Err(no_match(pattern, image, !named.is_empty()));
            }
            // The sites that have a descriptor come first, and a generic one covers its subjects.
            for site in named.into_iter().filter(|site| can_be_muted(site)) {
                muted.insert(site);
                partners(site, image).for_each(|partner| muted.insert(partner));
            }
        }
        Ok(muted)
    }

    fn insert(&mut self, site: &Site) {
        match site.subject {
            None => self.sites.insert(site.table_id),
            Some(subject) => !self.contains(site) && self.subjects.insert(subject),
        };
    }

    /// Whether it has this site.
    pub fn contains(&self, site: &Site) -> bool {
        let has_subject = site.subject.is_some_and(|subject| self.subjects.contains(&subject));
        can_be_muted(site) && (self.sites.contains(&site.table_id) || has_subject)
    }

    /// Whether it has no site.
    pub fn is_empty(&self) -> bool {
        self.sites.is_empty() && self.subjects.is_empty()
    }

    /// The sites of either.
    #[must_use]
    pub fn with(&self, other: &Self) -> Self {
        Self { sites: &self.sites | &other.sites, subjects: &self.subjects | &other.subjects }
    }

    /// Its sites that `other` lacks.
    #[must_use]
    pub fn without(&self, other: &Self) -> Self {
        Self { sites: &self.sites - &other.sites, subjects: &self.subjects - &other.subjects }
    }

    /// Adds each function and defmt statement that one of its generic sites stands for.
    pub(super) fn with_subjects(mut self, image: &Image) -> Self {
        let covered = image.sites().filter(|site| self.sites.contains(&site.table_id));
        self.subjects.extend(Vec::from_iter(covered.filter_map(|site| site.subject)));
        self
    }

    /// Fails if a ring cannot hold it.
    pub(super) fn check(&self) -> Result<()> {
        let most = bytemuck::zeroed::<Mutes>().subjects.len();
        if self.subjects.len() <= most {
            return Ok(());
        }
        let problem = format!(
            "{} functions and defmt statements would be muted, and the limit is {most}",
            self.subjects.len()
        );
        Err(Error::new(ErrorKind::Usage, problem).with_help(
            "mute all of them with --mute function or --mute log, or use narrower patterns",
        ))
    }
}

impl From<&Mutes> for Muted {
    fn from(mutes: &Mutes) -> Self {
        let is_set = |&id: &u16| mutes.sites[usize::from(id / 64)] >> (id % 64) & 1 != 0;
        Self {
            sites: (0..64 * mutes.sites.len() as u16).filter(is_set).collect(),
            subjects: mutes.subjects.into_iter().take_while(|&subject| subject != 0).collect(),
        }
    }
}

impl From<&Muted> for Mutes {
    fn from(muted: &Muted) -> Self {
        let mut mutes: Self = bytemuck::zeroed();
        for &id in &muted.sites {
            if let Some(word) = mutes.sites.get_mut(usize::from(id / 64)) {
                *word |= 1 << (id % 64);
            }
        }
        for (word, &subject) in mutes.subjects.iter_mut().zip(&muted.subjects) {
            *word = subject;
        }
        mutes
    }
}

fn is_named(site: &Site, pattern: &str) -> bool {
    let is_at = |(file, line): (&str, &str)| {
        let file = file.trim_start_matches("./");
        let is_in_file =
            Path::new(&site.file).ends_with(file) || Path::new(file).ends_with(&site.file);
        !file.is_empty()
            && !site.file.is_empty()
            && is_in_file
            && matches(line, &site.line.to_string())
    };
    site.records_events()
        && (matches(pattern, &site.name) || pattern.rsplit_once(':').is_some_and(is_at))
}

/// The other events depend on an entry and an exit, and nothing may hide why a kernel died.
fn can_be_muted(site: &Site) -> bool {
    !matches!(
        site.known_kind,
        Some(Kind::KernelEnter | Kind::KernelExit | Kind::Panic | Kind::Trap)
    )
}

/// For the begin of a wait or a poll, the nearest ends after it in its file; and the other way round.
fn partners<'a>(site: &'a Site, image: &'a Image) -> impl Iterator<Item = &'a Site> {
    let distance = move |other: &Site| {
        let kinds = [site.known_kind?, other.known_kind.filter(|_| other.file == site.file)?];
        match kinds {
            pair if PAIRS.contains(&pair) => other.line.checked_sub(site.line),
            [end, begin] if PAIRS.contains(&[begin, end]) => site.line.checked_sub(other.line),
            _ => None,
        }
    };
    let is_paired = site.known_kind.is_some_and(|kind| PAIRS.as_flattened().contains(&kind));
    let nearest = is_paired.then(|| image.sites().filter_map(distance).min()).flatten();
    nearest.into_iter().flat_map(move |nearest| {
        image.sites().filter(move |other| distance(other) == Some(nearest))
    })
}

fn no_match(pattern: &str, image: &Image, names_other_sites: bool) -> Error {
    if names_other_sites {
        let problem = format!(
            "{pattern:?} names an entry, an exit, a panic or a trap, which cannot be muted"
        );
        return Error::new(ErrorKind::Usage, problem)
            .with_help("to record fewer activations, use --sample or --keep-slower-than");
    }
    let sites = || image.sites().filter(|site| site.records_events() && can_be_muted(site));
    let file = pattern.rsplit_once(':').map(|(file, _)| format!("{file}:*"));
    let lines = sites().filter(|site| file.as_ref().is_some_and(|file| is_named(site, file)));
    let lines = BTreeSet::from_iter(lines.map(|site| site.line));
    let (what, mut known) = if lines.is_empty() {
        let names = sites().filter(|site| site.subject.is_none()).map(|site| site.name.clone());
        ("the image's names are", Vec::from_iter(BTreeSet::from_iter(names)))
    } else {
        ("that file records at the lines", lines.iter().map(u32::to_string).collect())
    };
    if known.len() > MAX_NAMES {
        known.splice(MAX_NAMES.., ["…".to_owned()]);
    }
    Error::new(
        ErrorKind::Usage,
        format!("no site in {} matches {pattern:?}", image.path().display()),
    )
    .with_detail(format!("{what}: {}", known.join(", ")))
    .with_help("write an event's name, in which * stands for any text, or FILE:LINE")
}
