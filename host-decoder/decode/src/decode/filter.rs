//! Chooses items by lane, class, name and time.

use std::ops::RangeInclusive;

use dpa_wire::vocabulary::Kind;

use super::{Event, Item};
use dpa_capture::device::Classes;
use dpa_capture::image::Site;
use dpa_capture::pattern::matches;

/// Which items to keep. An empty part keeps all.
///
/// Gaps are kept whatever the class and name. The host's marks have no lane and no class.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Filter {
    /// The lanes.
    pub lanes: Vec<RangeInclusive<u32>>,
    /// The classes.
    pub classes: Option<Classes>,
    /// The names, in which `*` stands for any text.
    pub names: Vec<String>,
    /// The earliest time, in nanoseconds.
    pub from_ns: Option<u64>,
    /// The latest.
    pub to_ns: Option<u64>,
}

impl Filter {
    /// Whether the item is to be kept.
    #[inline]
    pub fn keeps(&self, item: &Item) -> bool {
        self.keeps_all() || self.chooses(item)
    }

    fn chooses(&self, item: &Item) -> bool {
        let place = item.place();
        let until_ns = if let Item::Gap(gap) = item { gap.until_ns } else { place.time_ns };
        self.keeps_lane(place.lane)
            && self.from_ns.is_none_or(|from| until_ns >= from)
            && self.to_ns.is_none_or(|to| place.time_ns <= to)
            && match item {
                Item::Event(event) => self.keeps_event(event),
                Item::Mark(mark) => self.classes.is_none() && self.keeps_name(&mark.note.name),
                _ => true,
            }
    }

    fn keeps_event(&self, event: &Event) -> bool {
        let site = event.site();
        // An exit is printed under its kernel's name.
        let kernel = || event.kernel().filter(|_| site.known_kind == Some(Kind::KernelExit));
        self.keeps_site(site) || kernel().is_some_and(|kernel| self.keeps_site(kernel))
    }

    fn keeps_name(&self, name: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|pattern| matches(pattern, name))
    }
}

/// For dpa-trace's other crates.
#[doc(hidden)]
impl Filter {
    /// Keeps these lanes, or all if there are none, up to this time.
    pub fn until(lanes: Vec<RangeInclusive<u32>>, to_ns: Option<u64>) -> Self {
        Self { lanes, to_ns, ..Self::default() }
    }

    /// Whether every part is empty.
    #[inline]
    pub fn keeps_all(&self) -> bool {
        let Self { lanes, classes, names, from_ns, to_ns } = self;
        lanes.is_empty() && classes.is_none() && names.is_empty() && from_ns.or(*to_ns).is_none()
    }

    /// Whether any item of this lane can be kept.
    pub fn keeps_lane(&self, lane: u32) -> bool {
        self.lanes.is_empty() || self.lanes.iter().any(|lanes| lanes.contains(&lane))
    }

    /// Whether any event of this site can be kept.
    pub fn keeps_site(&self, site: &Site) -> bool {
        self.classes.is_none_or(|classes| site.is_in(classes)) && self.keeps_name(&site.name)
    }
}
