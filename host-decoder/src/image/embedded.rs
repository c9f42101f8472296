//! Finds the RV64 images inside another file.
//!
//! dpacc embeds an image in a section of the host's program, bare or in a container whose layout is
//! not public. So this looks for ELF headers, wherever they lie.

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian, elf};

/// 64 bits, little-endian, version 1.
const START: &[u8] = b"\x7fELF\x02\x01\x01";
/// An application may have several DPA programs, each for several chips.
const MAX_IMAGES: usize = 256;

/// Whether a file that starts so is an ELF file, an archive or dpacc's container.
pub(super) fn may_hold_images(start: &[u8]) -> bool {
    [&b"\x7fELF"[..], b"!<arch>\n", b"NVDPAFBF"].iter().any(|magic| start.starts_with(magic))
}

/// Each image, exactly as long as its own file was. They do not overlap, and none is `file` itself.
pub(super) fn find(file: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut end = 1;
    let image = move |start: usize| {
        let image = &file[start..][..extent(&file[start..]).filter(|_| start >= end)?];
        end = start + image.len();
        Some(image)
    };
    memchr::memmem::find_iter(file, START).take(16 * MAX_IMAGES).filter_map(image).take(MAX_IMAGES)
}

fn extent(bytes: &[u8]) -> Option<usize> {
    const ORDER: LittleEndian = LittleEndian;
    let header = elf::FileHeader64::<LittleEndian>::parse(bytes).ok()?;
    let linked = [elf::ET_EXEC, elf::ET_DYN].contains(&header.e_type(ORDER));
    if header.e_machine(ORDER) != elf::EM_RISCV || !linked {
        return None;
    }
    let sections = header.section_headers(ORDER, bytes).ok()?;
    let segments = header.program_headers(ORDER, bytes).ok()?;
    let tables = [
        (header.e_shoff(ORDER), size_of_val(sections) as u64),
        (header.e_phoff(ORDER), size_of_val(segments) as u64),
    ];
    let ranges = (sections.iter().filter_map(|section| section.file_range(ORDER)))
        .chain(segments.iter().map(|segment| segment.file_range(ORDER)))
        .chain(tables);
    let end = ranges.map(|(start, length)| start.saturating_add(length)).max()?;
    usize::try_from(end).ok().filter(|&end| end <= bytes.len())
}
