//! Reads one lane's pieces of chunks into records, and finds the gaps between them.

use dpa_wire::control::Control;
use dpa_wire::ring::CHUNK_HEADER;
use dpa_wire::site::NO_KERNEL;
use dpa_wire::vocabulary::{Class, Kind};

use super::clock::Anchor;
use super::codec::{self, Codec, Context, EventFrame, Frame, Header, Running, Table};
use super::record::{Body, Cause, Closed, EventBody, Record};
use dpa_capture::capture::resume::ReaderState;
use dpa_capture::capture::{Hole, Piece};

/// What one piece holds.
#[derive(Clone, Debug, Default)]
pub(super) struct Parsed {
    /// How many events are missing just before the piece, and why.
    pub gap: Option<(u64, Cause)>,
    pub records: Vec<Record>,
    pub anchors: Vec<Anchor>,
    /// How many of the records lie before the last seal.
    sealed: usize,
    pub closed: Vec<Closed>,
}

impl Parsed {
    pub(super) fn clear(&mut self) {
        self.records.clear();
        self.anchors.clear();
        self.sealed = 0;
        self.closed.clear();
    }
}

/// The state that a lane's frames are read in.
#[derive(Clone, Debug, Default)]
pub(super) struct ChunkReader {
    /// The current chunk's sequence.
    pub sequence: Option<u64>,
    /// Where its next piece must start; `None` once part of it could not be read.
    next: Option<u32>,
    /// The number of the next event.
    pub seq: u64,
    /// Whether damage may have taken something since the last chunk began.
    pub suspect: bool,
    /// Whether a segment is gone since then.
    pub after_hole: bool,
    running: Running,
    /// What to add to the count in a chunk's header, which a stray store has set back.
    count_offset: u64,
    /// Counts the spans that were seen to begin.
    begun: u32,
    thread: u32,
    kernel: Option<u16>,
    /// For a kernel that is named after its function: the generic site that the lane's context names,
    /// and the function's own site.
    function: Option<(u16, u16)>,
    depth: u32,
    /// The control word.
    control: Option<u64>,
    /// The classes that the lane has always recorded, and those that it has ever.
    pub masks: Option<(u32, u32)>,
    /// Whether it has ever had sites muted.
    pub has_muted: bool,
}

/// The place in a piece up to which all has been checked, and the state that outlasts the chunk.
#[derive(Clone, Copy)]
struct Trusted {
    bytes_left: usize,
    anchors: usize,
    seq: u64,
    control: Option<u64>,
    masks: Option<(u32, u32)>,
}

impl ChunkReader {
    pub(super) fn save(&self) -> ReaderState {
        let Running { cycles, timer, sum } = self.running;
        ReaderState {
            sequence: self.sequence,
            next: self.next,
            seq: self.seq,
            suspect: self.suspect,
            after_hole: self.after_hole,
            cycles,
            timer,
            thread: self.thread,
            kernel: self.kernel,
            function: self.function,
            depth: self.depth,
            control: self.control,
            masks: self.masks,
            sum,
            begun: self.begun,
            count_offset: self.count_offset,
            has_muted: self.has_muted,
        }
    }

    pub(super) fn restore(saved: &ReaderState) -> Self {
        Self {
            sequence: saved.sequence,
            next: saved.next,
            seq: saved.seq,
            suspect: saved.suspect,
            after_hole: saved.after_hole,
            running: Running { cycles: saved.cycles, timer: saved.timer, sum: saved.sum },
            count_offset: saved.count_offset,
            begun: saved.begun,
            thread: saved.thread,
            kernel: saved.kernel,
            function: saved.function,
            depth: saved.depth,
            control: saved.control,
            masks: saved.masks,
            has_muted: saved.has_muted,
        }
    }

    pub(super) fn note(&mut self, hole: Hole) {
        match hole {
            Hole::Damaged => self.suspect = true,
            Hole::Evicted => self.after_hole = true,
        }
    }

    /// The end of a piece that is new and can be read.
    pub(super) fn unread<'a>(&self, piece: Piece<'a>) -> Piece<'a> {
        match self.next.filter(|_| self.sequence == Some(piece.sequence)) {
            // A new segment repeats the start of a chunk that the one before has begun.
            Some(start) if piece.start == 0 => piece
                .bytes
                .get(start as usize..)
                .map_or(piece, |bytes| Piece { start, bytes, ..piece }),
            next if piece.start == 0 || next == Some(piece.start) => piece,
            // The start of this chunk was lost to damage.
            _ => Piece { bytes: &[], ..piece },
        }
    }

    /// Reads what is [unread](Self::unread) of a piece whose bytes end at offset `end` of their
    /// block. An error is the number of bytes at the piece's end that cannot be trusted.
    pub(super) fn read(
        &mut self,
        piece: Piece,
        end: usize,
        table: Table,
        out: &mut Parsed,
    ) -> Result<(), usize> {
        if piece.start != 0 && piece.bytes.is_empty() {
            return Ok(());
        }
        self.next = None;
        codec::with_codec!(table.image, C => self.read_as::<C>(piece, end, table, out))?;
        self.next = piece.start.checked_add(piece.bytes.len() as u32);
        Ok(())
    }

    fn read_as<C: Codec>(
        &mut self,
        piece: Piece,
        end: usize,
        table: Table,
        out: &mut Parsed,
    ) -> Result<(), usize> {
        let mut bytes = piece.bytes;
        if piece.start == 0 {
            let header = bytes.first_chunk().and_then(|header| C::header(header, table));
            header
                .and_then(|header| self.open::<C>(piece.sequence, &header, out))
                .ok_or(bytes.len())?;
            bytes = &bytes[CHUNK_HEADER..];
        }
        let mut trusted = self.trusted(bytes, out);
        let mut is_whole = true;
        while is_whole && !bytes.is_empty() {
            if !C::HAS_SEALS {
                trusted.bytes_left = bytes.len();
            }
            let taken = match C::frame(&mut bytes, table, &mut self.running) {
                Some(Frame::Event(event)) => self.take(&event, (end - bytes.len()) as u32, out),
                Some(Frame::Seal { is_right }) => is_right.then(|| {
                    out.sealed = out.records.len();
                    trusted = self.trusted(bytes, out);
                }),
                Some(other) => self.take_bookkeeping(other, table, out),
                None => None,
            };
            is_whole = taken.is_some();
        }
        if is_whole && (!C::HAS_SEALS || piece.is_unpublished || trusted.bytes_left == 0) {
            return Ok(());
        }
        if C::HAS_SEALS {
            // The stray store may lie anywhere after the last seal.
            out.records.truncate(out.sealed);
            out.anchors.truncate(trusted.anchors);
            (self.seq, self.control, self.masks) = (trusted.seq, trusted.control, trusted.masks);
        }
        Err(trusted.bytes_left)
    }

    fn trusted(&self, bytes: &[u8], out: &Parsed) -> Trusted {
        let Self { seq, control, masks, .. } = *self;
        Trusted { bytes_left: bytes.len(), anchors: out.anchors.len(), seq, control, masks }
    }

    fn open<C: Codec>(&mut self, sequence: u64, header: &Header, out: &mut Parsed) -> Option<()> {
        if header.sequence != sequence || Some(sequence) <= self.sequence {
            return None;
        }
        if C::HAS_SEALS && header.events.checked_add(self.count_offset)? < self.seq {
            // The header is intact, so the stray store hit the count in the lane's state.
            self.count_offset = self.seq - header.events;
        }
        let first_seq = header.events.checked_add(self.count_offset)?;
        let lost = first_seq.checked_sub(self.seq)?;
        let after_hole = std::mem::take(&mut self.after_hole);
        let cause = if std::mem::take(&mut self.suspect) {
            Cause::Damaged
        } else if after_hole {
            Cause::Evicted
        } else if self.sequence == sequence.checked_sub(1)
            && self.control.map(Control).is_some_and(can_stop)
        {
            Cause::Stopped
        } else {
            Cause::Overwritten
        };
        out.gap = (lost != 0).then_some((lost, cause));
        // Another kernel may have been entered in the gap.
        self.function.take_if(|_| lost != 0);
        (self.sequence, self.seq, self.running) = (Some(sequence), first_seq, header.running);
        self.push_anchor(header.running.timer, header.window, out);
        self.set_context(header.context, out);
        Some(())
    }

    /// Takes an event whose fields end at offset `end` of their block.
    #[inline(always)]
    fn take(&mut self, frame: &EventFrame, end: u32, out: &mut Parsed) -> Option<()> {
        let (kind, mut span) = (frame.site.known_kind, 0);
        match kind {
            Some(Kind::Event) => {}
            Some(Kind::SpanEnd) => {
                self.depth = self.depth.saturating_sub(1);
                span = frame.span.number(self.begun);
            }
            Some(Kind::KernelEnter) => {
                let own = u16::try_from(frame.site.id).ok().filter(|&own| own != NO_KERNEL);
                self.kernel = own.or(Some(frame.site.table_id));
                self.function = own.map(|own| (frame.site.table_id, own));
            }
            Some(Kind::KernelExit) => self.depth = 0,
            _ => span = frame.span.number(self.begun.wrapping_add(1)),
        }
        self.push_counted(self.event(frame, end), span, out)?;
        match kind {
            Some(kind) if kind.opens_span() => self.begin_span(),
            Some(Kind::KernelExit) => (self.kernel, self.function) = (None, None),
            _ => {}
        }
        Some(())
    }

    fn begin_span(&mut self) {
        (self.depth, self.begun) = (self.depth.saturating_add(1), self.begun.wrapping_add(1));
    }

    #[inline(always)]
    fn event(&self, frame: &EventFrame, end: u32) -> Body {
        Body::Event(EventBody {
            site: frame.site.id,
            kind: frame.site.known_kind,
            is_fault: frame.site.known_class == Some(Class::FAULT),
            kernel: self.kernel.unwrap_or(NO_KERNEL),
            fields: (end - frame.fields.len() as u32, end),
            pairing: None,
        })
    }

    #[inline(never)]
    fn take_bookkeeping(&mut self, frame: Frame, table: Table, out: &mut Parsed) -> Option<()> {
        match frame {
            Frame::Anchor { timer, window } => self.push_anchor(timer, window, out),
            Frame::Context(context) => self.set_context(context, out),
            Frame::Dropped { site, counts_as_begun } => {
                let cause = Cause::Oversized(site.into());
                self.push_counted(Body::Gap { lost: 1, cause, until: 0 }, 0, out)?;
                let kind = table.image.site_in_table(site).and_then(|site| site.known_kind);
                if counts_as_begun && kind.is_some_and(Kind::opens_span) {
                    self.begin_span();
                }
            }
            Frame::Event(_) | Frame::Seal { .. } | Frame::Unknown => {}
        }
        Some(())
    }

    fn push_anchor(&self, timer: u64, window: u32, out: &mut Parsed) {
        let (index, cycles) = (out.records.len(), self.running.cycles);
        out.anchors.push(Anchor { index, sealed: out.sealed, cycles, timer, window });
    }

    fn set_context(&mut self, context: Context, out: &mut Parsed) {
        let Context { thread, kernel, depth, control } = context;
        (self.thread, self.depth) = (thread, depth);
        // While entries are masked, the lane may enter another function without a frame.
        let records_entries = control.mask() & Class::KERNEL.bit() != 0;
        self.function.take_if(|(generic, _)| *generic != kernel || !records_entries);
        self.kernel = (kernel != NO_KERNEL).then_some(self.function.map_or(kernel, |(_, own)| own));
        self.masks = Some(widen(self.masks, control.mask(), control.mask()));
        self.has_muted |= control.flags() & Control::MUTE != 0;
        if self.control.replace(control.0).is_some_and(|before| before != control.0) {
            self.push(Body::Change(control), 0, out);
        }
    }

    /// Adds a record that stands for one event.
    #[inline]
    fn push_counted(&mut self, body: Body, span: u32, out: &mut Parsed) -> Option<()> {
        let next = self.seq.checked_add(1)?;
        self.push(body, span, out);
        self.seq = next;
        Some(())
    }

    #[inline]
    fn push(&self, body: Body, span: u32, out: &mut Parsed) {
        let Self { running: Running { cycles: time, .. }, seq, thread, depth, .. } = *self;
        out.records.push(Record { time, uncertain: false, seq, thread, depth, span, body });
    }
}

pub(super) fn widen(masks: Option<(u32, u32)>, always: u32, ever: u32) -> (u32, u32) {
    masks.map_or((always, ever), |masks| (masks.0 & always, masks.1 | ever))
}

/// Without this, events missing between two consecutive chunks were in the end of the first, which
/// was overwritten after the host had read its start.
fn can_stop(control: Control) -> bool {
    control.flags() & (Control::STOP | Control::FREEZE | Control::FREEZE_SLOW) != 0
}
