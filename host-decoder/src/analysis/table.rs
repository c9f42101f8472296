//! Where the analyses keep their state.

use std::hash::Hash;
use std::ops::{Index, IndexMut};

use foldhash::HashMap;

use crate::decode::Trace;

/// The most objects, or threads, that are followed. A kernel may make up a new one for each event.
pub(super) const MAX_ENTRIES: usize = 1 << 19;

/// The entry of this key, unless it is new and the map is full.
pub(super) fn entry<K: Eq + Hash, V: Default>(map: &mut HashMap<K, V>, key: K) -> Option<&mut V> {
    if map.len() < MAX_ENTRIES { Some(map.entry(key).or_default()) } else { map.get_mut(&key) }
}

/// A lane, as its source and its number.
pub(super) type Lane = (u32, u32);

/// A value for each lane of a trace.
pub(super) struct PerLane<T>(Vec<Vec<T>>);

impl<T: Default> PerLane<T> {
    pub(super) fn new(trace: &Trace) -> Self {
        let lanes = trace.sources().iter().map(|traced| 0..traced.source.boot.layout.lanes);
        Self(lanes.map(|lanes| lanes.map(|_| T::default()).collect()).collect())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Lane, &T)> {
        (0..).zip(&self.0).flat_map(|(source, lanes)| {
            (0..).zip(lanes).map(move |(lane, value)| ((source, lane), value))
        })
    }
}

impl<T> Index<Lane> for PerLane<T> {
    type Output = T;

    fn index(&self, (source, lane): Lane) -> &T {
        &self.0[source as usize][lane as usize]
    }
}

impl<T> IndexMut<Lane> for PerLane<T> {
    fn index_mut(&mut self, (source, lane): Lane) -> &mut T {
        &mut self.0[source as usize][lane as usize]
    }
}

/// A value for each site that has been met, by its source and id.
#[derive(Default)]
pub(super) struct PerSite<T>(Vec<Vec<T>>);

impl<T: Default> PerSite<T> {
    pub(super) fn at(&mut self, (source, site): (u32, u32)) -> &mut T {
        grown(grown(&mut self.0, source), site)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = ((u32, u32), &T)> {
        (0..).zip(&self.0).flat_map(|(source, sites)| {
            (0..).zip(sites).map(move |(site, value)| ((source, site), value))
        })
    }
}

fn grown<T: Default>(values: &mut Vec<T>, index: u32) -> &mut T {
    if values.len() <= index as usize {
        values.resize_with(index as usize + 1, T::default);
    }
    &mut values[index as usize]
}
