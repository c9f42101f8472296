//! What the host asks of the lanes.

use std::fmt;
use std::str::FromStr;

use dpa_wire::control::Control;
use dpa_wire::ring::CONTROL;
use dpa_wire::vocabulary::Class;
use serde::{Deserialize, Serialize};

use super::{Device, read_one};
use crate::Result;

/// A set of event classes.
///
/// It parses from a list such as `kernel,sync,user2`, where `user` stands for all its categories.
/// A list whose first name has a minus, such as `-user2`, starts from all classes.
///
/// ```
/// # use dpa_capture as dpa_trace;
/// use dpa_trace::device::Classes;
///
/// assert_eq!("fault,kernel,sync".parse(), Ok(Classes::CRIT));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Classes(#[doc(hidden)] pub u32);

impl Classes {
    /// Every class: TRACE mode.
    pub const TRACE: Self = Self(Control::TRACE);
    /// Faults, the kernel's life and its synchronisation: CRIT mode.
    pub const CRIT: Self = Self(Control::CRIT);

    /// `TRACE`, `CRIT` or `custom`.
    pub fn mode(self) -> &'static str {
        match self {
            Self::TRACE => "TRACE",
            Self::CRIT => "CRIT",
            _ => "custom",
        }
    }

    #[doc(hidden)]
    pub fn contains(self, class: Class) -> bool {
        self.0 & class.bit() != 0
    }
}

impl FromStr for Classes {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let mut mask = if list.trim_start().starts_with('-') { Control::TRACE } else { 0 };
        for item in list.split(',').map(|item| item.trim().to_ascii_lowercase()) {
            let name = item.strip_prefix('-').unwrap_or(&item);
            let named = |class: &Class| {
                class.name() == name || (name == "user" && class.category().is_some())
            };
            let bits: u32 = Class::all().filter(named).map(Class::bit).sum();
            if bits == 0 {
                return Err(format!(
                    "no class is named {name:?}; the classes are fault, kernel, sync, comm, rdma, \
                     completion, log, user, and user0 to user7"
                ));
            }
            mask = if name == item { mask | bits } else { mask & !bits };
        }
        Ok(Self(mask))
    }
}

impl fmt::Display for Classes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if [Self::TRACE, Self::CRIT].contains(self) {
            return f.write_str(self.mode());
        }
        let names: Vec<_> =
            Class::all().filter(|&class| self.contains(class)).map(Class::name).collect();
        f.write_str(&if names.is_empty() { "no class".to_owned() } else { names.join(",") })
    }
}

/// What a full lane does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Policy {
    /// It overwrites its oldest chunk, so the ring holds the newest events.
    Wrap,
    /// It counts and drops what comes, so the ring holds the first events. Its last chunk is kept
    /// for a panic or trap.
    Stop,
}

/// The ring's control word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// The classes to record.
    pub classes: Classes,
    /// What a full lane does.
    pub policy: Policy,
    /// Whether every event is published at once.
    pub eager: bool,
    /// Whether a fault stops every lane by its next chunk change.
    pub freeze_on_fault: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Control::new(Control::TRACE, 0).into()
    }
}

/// For dpa-trace's other crates.
#[doc(hidden)]
impl Settings {
    /// Reads a device's settings.
    pub fn read(device: &mut (impl Device + ?Sized)) -> Result<Self> {
        read_one::<Control>(device, CONTROL).map(Self::from)
    }

    /// Changes a device's settings. Each lane follows at its next claim, wait or publish.
    pub fn write(self, device: &mut dyn Device) -> Result<()> {
        let flag = |set: bool, flag: u8| if set { flag } else { 0 };
        let flags = flag(self.policy == Policy::Stop, Control::STOP)
            | flag(self.eager, Control::EAGER)
            | flag(self.freeze_on_fault, Control::FREEZE);
        let old: Control = read_one(device, CONTROL)?;
        let control = control_word(self.classes.0, flags | old.flags() & Control::SELECTING, old);
        device.write(CONTROL, bytemuck::bytes_of(&control))
    }
}

/// The word that follows `old`. A lane times an activation by its entry and its exit, so timing
/// switches their class on.
pub(super) fn control_word(mask: u32, flags: u8, old: Control) -> Control {
    let needed = if flags & Control::TIMING == 0 { 0 } else { Class::KERNEL.bit() };
    Control::new(mask | needed, flags).replacing(old)
}

#[doc(hidden)]
impl From<Control> for Settings {
    fn from(control: Control) -> Self {
        let has = |flag: u8| control.flags() & flag != 0;
        Self {
            classes: Classes(control.mask()),
            policy: if has(Control::STOP) { Policy::Stop } else { Policy::Wrap },
            eager: has(Control::EAGER),
            freeze_on_fault: has(Control::FREEZE),
        }
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let policy = if self.policy == Policy::Stop { "stop" } else { "wrap" };
        let eager = if self.eager { ", eager" } else { "" };
        let freeze = if self.freeze_on_fault { ", freeze on fault" } else { "" };
        write!(f, "{}, {policy}{eager}{freeze}", self.classes)
    }
}

#[cfg(test)]
mod tests {
    use super::Classes;

    #[test]
    fn class_lists_parse() {
        let check = |list: &str, mask: u32| assert_eq!(list.parse(), Ok(Classes(mask)), "{list}");
        check("fault,kernel,sync", Classes::CRIT.0);
        check("RDMA, completion", 0b11_0000);
        check("user", 0x7f80);
        check("user,-user1", 0x7e80);
        check("-user0", !0x80);
        assert!("usr".parse::<Classes>().unwrap_err().contains("user0 to user7"));
        assert!("".parse::<Classes>().is_err());
    }
}
