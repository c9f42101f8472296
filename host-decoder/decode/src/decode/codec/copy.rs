//! Copies frames without some of their fields. No seal covers a field, so the seals stay right.

use dpa_capture::image::{Encoding, Site};

use super::{Codec, EventFrame, Fields, Frame, Running, Table, with_codec};
use crate::decode::postcard::bounded;

/// What a redaction leaves out of one frame.
pub(crate) enum Removal<'a> {
    /// The fields at these positions.
    Fields(&'a [usize]),
    /// The arguments of a defmt statement.
    DefmtArguments,
}

/// Moves the next frame from `bytes` to `copy`, without what `removal` names for its site. Gives the
/// number of values that were left out.
pub(crate) fn copy_frame<'r>(
    bytes: &mut &[u8],
    table: Table,
    removal: impl FnOnce(&Site) -> Removal<'r>,
    copy: &mut Vec<u8>,
) -> Option<u64> {
    with_codec!(table.image, C => copy_as::<C>(bytes, table, removal, copy))
}

fn copy_as<'r, C: Codec>(
    bytes: &mut &[u8],
    table: Table,
    removal: impl FnOnce(&Site) -> Removal<'r>,
    copy: &mut Vec<u8>,
) -> Option<u64> {
    let start = *bytes;
    let frame = C::frame(bytes, table, &mut Running::default())?;
    let whole = &start[..start.len() - bytes.len()];
    let Frame::Event(EventFrame { site, mut fields, .. }) = frame else {
        copy.extend_from_slice(whole);
        return Some(0);
    };
    copy.extend_from_slice(&whole[..whole.len() - fields.len()]);
    // The lane leaves old bytes in the padding, so the copy gets padding of its own.
    let pad = |copy: &mut Vec<u8>, before: Option<&Encoding>| {
        copy.resize(copy.len().next_multiple_of(C::Fields::alignment(before)), 0);
    };
    let mut removed = 0;
    match removal(site) {
        Removal::DefmtArguments => {
            // The first two bytes name the statement, and the rest are its arguments.
            let base = *fields.split_off_first()?;
            let (message, cut) = bounded(&mut fields)?;
            let kept = &message[..message.len().min(2)];
            let is_cut = kept.len() < message.len() || cut != 0;
            copy.extend([&[base, kept.len() as u8], kept, &[is_cut.into()]].concat());
            removed = is_cut.into();
        }
        Removal::Fields(positions) => {
            let own = &table.image.site_in_table(site.table_id)?.fields;
            for (position, field) in own.iter().enumerate() {
                let value = C::Fields::take(&mut fields, &field.encoding)?;
                if positions.contains(&position) {
                    removed += 1;
                } else {
                    pad(copy, Some(&field.encoding));
                    copy.extend_from_slice(value);
                }
            }
        }
    }
    pad(copy, None);
    Some(removed)
}
