//! Finds the block at which to start a lane, so that a short interval of a long capture is quick.
//!
//! The clock is then fitted anew, so a time may differ from that of a full pass, within the
//! bound of both. No duration is lost: if something ends in the interval, reading starts before its begin.

use super::codec::{self, Table};
use super::lane::LaneDecoder;
use super::record::{Body, Pairing};
use super::source::SourceInput;
use dpa_capture::Result;
use dpa_capture::capture::{BlockRef, Piece};

/// Each failed try starts this many times as far back.
const RETREAT: usize = 16;

/// Call it on a lane that has its window, and has not been read.
pub(super) fn jump(lane: &mut LaneDecoder, input: SourceInput) -> Result<()> {
    let (blocks, wanted) = (lane.blocks(input), lane.window.wanted.clone());
    let (first, past) =
        (blocks_before(blocks, input, wanted.start)?, blocks_before(blocks, input, wanted.end)?);
    // Each try reads the interval itself, so that must be short compared with what is skipped.
    let mut back = 2;
    while back + past.saturating_sub(first) < first / 4 {
        let mut trial = lane.clone();
        trial.skip_to(first - back);
        if finds_every_begin(trial, input)? {
            lane.skip_to(first - back);
            break;
        }
        back *= RETREAT;
    }
    Ok(())
}

fn finds_every_begin(mut lane: LaneDecoder, input: SourceInput) -> Result<bool> {
    let mut is_early = false;
    while lane.advance(input, true)? {
        // What was skipped looks like a gap, which must lie before the interval.
        if !is_early && !lane.records().is_empty() {
            return Ok(false);
        }
        is_early |= lane.last_time().is_some();
        for record in lane.records() {
            match record.body {
                Body::Event(event) if event.pairing == Some(Pairing::Unmatched) => {
                    return Ok(false);
                }
                _ => {}
            }
        }
    }
    Ok(is_early)
}

/// How many blocks begin their first chunk before this time.
fn blocks_before(blocks: &[BlockRef], input: SourceInput, time: u64) -> Result<usize> {
    let (mut low, mut high, mut payload) = (0, blocks.len(), Vec::new());
    while low < high {
        let (middle, mut start) = (low.midpoint(high), None);
        for &block in &blocks[middle..high] {
            start = input
                .capture
                .read(block, &mut payload)?
                .then(|| first_timer(&payload, input.traced.table()))
                .flatten();
            if start.is_some() {
                break;
            }
        }
        let boot = &input.traced.source.boot;
        match start.is_some_and(|timer| boot.since_start_ns(timer) < time.into()) {
            true => low = middle + 1,
            false => high = middle,
        }
    }
    Ok(low)
}

fn first_timer(mut payload: &[u8], table: Table) -> Option<u64> {
    loop {
        let piece;
        (piece, payload) = Piece::split_from(payload)?;
        if let Some(timer) = codec::timer_in_header(piece.bytes, table).filter(|_| piece.start == 0)
        {
            return Some(timer);
        }
    }
}
