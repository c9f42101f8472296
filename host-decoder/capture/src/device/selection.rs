//! Which units of work and which sites the lanes record.

use std::mem::offset_of;

use dpa_wire::control::{Control, HostLine};
use dpa_wire::ring::CONTROL;
use dpa_wire::selection::Mutes;
use serde::{Deserialize, Serialize};

use super::settings::control_word;
use super::{Boot, Device, Layout, Muted, read_one};
use crate::{Error, ErrorKind, Result};

/// What a device leaves out on purpose, beyond the classes that it masks.
///
/// The fields' names are the JSON keys.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// A unit that is quicker than this is taken back.
    pub keep_slower_than_ns: Option<u64>,
    /// A unit that takes this long freezes the ring.
    pub freeze_slower_than_ns: Option<u64>,
    /// One unit in so many is recorded.
    pub sample: Option<u64>,
    /// Whether the image marks spans as units. Sampling then leaves its activations alone.
    pub samples_spans: bool,
    /// The sites that are switched off.
    pub muted: Muted,
}

impl Selection {
    /// Whether it leaves everything as it is.
    pub fn is_off(&self) -> bool {
        self.flags() == 0
    }

    fn flags(&self) -> u8 {
        let flag = |is_set: bool, flag: u8| if is_set { flag } else { 0 };
        flag(self.keep_slower_than_ns.is_some(), Control::KEEP_SLOW)
            | flag(self.freeze_slower_than_ns.is_some(), Control::FREEZE_SLOW)
            | flag(self.sample.is_some(), Control::SAMPLE)
            | flag(!self.muted.is_empty(), Control::MUTE)
    }

    /// Reads a device's selection.
    pub fn read(device: &mut (impl Device + ?Sized), layout: Layout) -> Result<Self> {
        if layout.histograms == 0 {
            return Ok(Self::default());
        }
        let line: HostLine = read_one(device, CONTROL)?;
        let has = |flag: u8| Control(line.control).flags() & flag != 0;
        let muted = if has(Control::MUTE) {
            Muted::from(&read_one::<Mutes>(device, layout.area().mutes())?)
        } else {
            Muted::default()
        };
        Ok(Self {
            keep_slower_than_ns: has(Control::KEEP_SLOW).then_some(line.keep_ns),
            freeze_slower_than_ns: has(Control::FREEZE_SLOW).then_some(line.freeze_ns),
            sample: has(Control::SAMPLE).then(|| u64::MAX / (!line.skip_below).max(1)),
            samples_spans: has(Control::SAMPLE) && line.direct_lanes != 0,
            muted,
        })
    }

    /// Fails if a ring of this version and layout cannot follow it.
    pub fn check(&self, ring_version: u32, layout: Layout) -> Result<()> {
        const SETTINGS: &str = "sample, mute sites or time units of work";
        let refuse = |problem: String| Error::new(ErrorKind::Usage, problem);
        if self.is_off() {
            Ok(())
        } else if ring_version == 1 {
            Err(refuse(format!("the image has an older runtime, which cannot {SETTINGS}"))
                .with_help("build the image again with the runtime of this dpa-trace"))
        } else if layout.histograms == 0 {
            Err(refuse(format!("the ring has no room to {SETTINGS}")).with_help(
                "give the agent a block of at least 64 KiB plus 2 KiB for each lane, or add `histograms: 4` to `static_ring!`",
            ))
        } else {
            self.muted.check()
        }
    }

    /// Changes a device's selection. Each lane follows at its next lease, unit, wait or publish.
    pub fn write(&self, device: &mut dyn Device, ring_version: u32, layout: Layout) -> Result<()> {
        self.check(ring_version, layout)?;
        let old = Self::read(device, layout)?;
        if *self == old {
            return Ok(());
        }
        if self.muted != old.muted {
            device.write(layout.area().mutes(), bytemuck::bytes_of(&Mutes::from(&self.muted)))?;
        }
        let lanes_unless = |condition: bool| if condition { 0 } else { layout.lanes };
        let before: HostLine = read_one(device, CONTROL)?;
        // A lane may read these while its control word is still the old one. So a value that is no
        // longer needed stays as it is.
        let line = HostLine {
            direct_lanes: lanes_unless(self.sample.is_some() && !self.samples_spans),
            plain_lanes: lanes_unless(!self.is_off()) as u16,
            skip_below: self.sample.map_or(0, |one_in| !(u64::MAX / one_in.max(1))),
            keep_ns: self.keep_slower_than_ns.unwrap_or(before.keep_ns),
            freeze_ns: self.freeze_slower_than_ns.unwrap_or(before.freeze_ns),
            ..before
        };
        const REST: usize = offset_of!(HostLine, direct_lanes);
        device.write(CONTROL + REST, &bytemuck::bytes_of(&line)[REST..])?;

        let before = Control(before.control);
        let flags = before.flags() & !Control::SELECTING | self.flags();
        let mut control = control_word(before.mask(), flags, before).renewed();
        // The user who gives a new limit wants to catch another unit.
        if self.freeze_slower_than_ns.is_some_and(|limit| old.freeze_slower_than_ns != Some(limit))
        {
            control = control.thawed();
        }
        device.write(CONTROL, bytemuck::bytes_of(&control))
    }

    /// Unfreezes the ring, and leaves its settings as they are.
    pub(super) fn thaw(device: &mut dyn Device) -> Result<()> {
        let control: Control = read_one(device, CONTROL)?;
        device.write(CONTROL, bytemuck::bytes_of(&control.thawed()))
    }

    /// The selection of the ring's present boot, if it has one.
    pub fn of_device(device: &mut dyn Device) -> Result<Self> {
        Boot::read(device)?.map_or(Ok(Self::default()), |boot| Self::read(device, boot.layout))
    }
}

/// The parts of a selection that somebody asks for. `Some(0)` switches a part off.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[expect(missing_docs, reason = "each is as in `Selection`")]
pub struct SelectionOverride {
    pub keep_slower_than_ns: Option<u64>,
    pub freeze_slower_than_ns: Option<u64>,
    pub sample: Option<u64>,
    pub samples_spans: bool,
    pub mute: Muted,
    pub unmute: Muted,
}

impl SelectionOverride {
    /// The selection with these parts changed.
    pub fn apply(&self, selection: Selection) -> Selection {
        let choose = |asked: Option<u64>, old| asked.or(old).filter(|&value| value != 0);
        let sample = choose(self.sample, selection.sample);
        let samples_spans = self.sample.map_or(selection.samples_spans, |_| self.samples_spans);
        Selection {
            keep_slower_than_ns: choose(self.keep_slower_than_ns, selection.keep_slower_than_ns),
            freeze_slower_than_ns: choose(
                self.freeze_slower_than_ns,
                selection.freeze_slower_than_ns,
            ),
            sample,
            samples_spans: samples_spans && sample.is_some(),
            muted: selection.muted.with(&self.mute).without(&self.unmute),
        }
    }

    /// What is left of this override after a later one.
    pub(super) fn yielding_to(&self, other: &Self) -> Self {
        let unless = |own: Option<u64>, others: Option<u64>| own.filter(|_| others.is_none());
        Self {
            keep_slower_than_ns: unless(self.keep_slower_than_ns, other.keep_slower_than_ns),
            freeze_slower_than_ns: unless(self.freeze_slower_than_ns, other.freeze_slower_than_ns),
            sample: unless(self.sample, other.sample),
            samples_spans: self.samples_spans,
            mute: self.mute.without(&other.unmute),
            unmute: self.unmute.without(&other.mute),
        }
    }
}
