//! Builds site descriptors at compile time, and finds their table at run time.

use dpa_wire::site::{self, Header};
use dpa_wire::vocabulary::Kind;
use postcard_schema::schema::NamedType;

use crate::encoding::SITE_FLAGS;
use crate::schema;
use crate::site_text::Text;

/// One string of a descriptor.
#[derive(Clone, Copy, Debug)]
pub enum Part {
    /// As it stands.
    Text(&'static str),
    /// A serde type's schema, flattened.
    Schema(&'static NamedType),
    /// All the strings of one of the runtime's own sites.
    BuiltIn(Kind),
}

/// A descriptor with `N` bytes of text.
#[derive(Debug)]
#[repr(C, align(64))]
pub struct Site<const N: usize> {
    header: Header,
    text: [u8; N],
}

const _: () = assert!(align_of::<Site<0>>() == site::ALIGN);

impl<const N: usize> Site<N> {
    /// `N` is the [`length`] of `parts`.
    pub const fn new(flags: u8, line: u32, column: u32, parts: &[Part]) -> Self {
        let length = size_of::<Header>() + N;
        assert!(length <= u16::MAX as usize, "this site's description is over 64 KiB: record less");
        let mut text = [0; N];
        write(&mut text, parts);
        let (length, flags, version) = (length as u16, flags | SITE_FLAGS, site::FRAME_VERSION);
        Self { header: Header { magic: site::MAGIC, length, flags, version, line, column }, text }
    }

    pub(crate) const fn built_in(kind: Kind) -> Self {
        Self::new(0, 0, 0, &[Part::BuiltIn(kind)])
    }

    /// The site, whatever its length.
    #[inline(always)]
    pub fn address(&'static self) -> SiteAddress {
        SiteAddress((&raw const *self).addr())
    }
}

/// Where a descriptor lies.
#[derive(Clone, Copy, Debug)]
pub struct SiteAddress(usize);

impl SiteAddress {
    #[inline(always)]
    pub(crate) fn get(self) -> u64 {
        self.0 as u64
    }
}

/// The offset in the table of the site whose address has bits 6 to 19 of `address`.
#[inline(always)]
fn offset_of(address: u64) -> u64 {
    address.wrapping_sub(table_address() as u64) & (site::MAX_TABLE - site::ALIGN) as u64
}

/// That site's id.
#[inline(always)]
pub(crate) fn id_of(address: u64) -> u16 {
    (offset_of(address) >> site::ID_SHIFT) as u16
}

/// That site's whole address.
#[inline(always)]
pub(crate) fn address_of(address: u64) -> u64 {
    (table_address() as u64).wrapping_add(offset_of(address))
}

const SENTINEL_TEXT: &[Part] = &[Part::Text("runtime\0kernel\0runtime\0\0")];

/// Without one site there is no section, and its bounds do not link.
#[cfg_attr(not(feature = "off"), used, unsafe(link_section = "dpa_sites"))]
#[cfg_attr(feature = "off", expect(dead_code, reason = "there is no table to keep"))]
static SENTINEL: Site<{ length(SENTINEL_TEXT) }> =
    Site::new(site::BOOKKEEPING, 0, 0, SENTINEL_TEXT);

/// The bytes of text that `parts` take.
pub const fn length(parts: &[Part]) -> usize {
    // With no room, writing only counts.
    write(&mut [], parts)
}

const fn write(bytes: &mut [u8], mut parts: &[Part]) -> usize {
    let mut text = Text { bytes, length: 0 };
    while let [part, rest @ ..] = parts {
        match part {
            Part::Text(part) => text.push(part),
            Part::Schema(ty) => schema::flatten(&mut text, ty),
            Part::BuiltIn(kind) => text.push_built_in(*kind),
        }
        text.push("\0");
        parts = rest;
    }
    text.length
}

// The linker defines these for any section whose name is a C identifier.
unsafe extern "C" {
    static __start_dpa_sites: u64;
    static __stop_dpa_sites: u64;
}

#[inline(always)]
pub(crate) fn table_address() -> usize {
    if crate::ENABLED { (&raw const __start_dpa_sites).expose_provenance() } else { 0 }
}

#[inline]
pub(crate) fn table_length() -> usize {
    (&raw const __stop_dpa_sites).addr().wrapping_sub(table_address())
}

#[inline]
pub(crate) fn table_checksum() -> u64 {
    site::checksum((0..table_length() >> 3).map(|index| {
        let word = core::ptr::with_exposed_provenance::<u64>(table_address()).wrapping_add(index);
        // SAFETY: the table is loaded, read-only and aligned. The read is volatile because it
        // crosses from one static into the next, and through their padding.
        unsafe { word.read_volatile() }
    }))
}

/// Declares one of the runtime's own sites, from its kind's row of the table. With tracing off, the
/// site stays out of the image's site table.
macro_rules! built_in_site {
    ($symbol:ident, $kind:expr) => {
        #[cfg_attr(not(feature = "off"), unsafe(link_section = "dpa_sites"))]
        static $symbol: $crate::site::Site<
            { $crate::site::length(&[$crate::site::Part::BuiltIn($kind)]) },
        > = $crate::site::Site::built_in($kind);
    };
}

pub(crate) use built_in_site;
