//! Writes protobuf messages. The crates that hold Perfetto's schema need protoc or C++.

#[derive(Default)]
pub(super) struct Message(pub Vec<u8>);

impl Message {
    #[inline(always)]
    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    #[inline(always)]
    pub(super) fn number(&mut self, field: u64, value: impl Into<u64>) {
        self.varint(field << 3);
        self.varint(value.into());
    }

    #[inline]
    pub(super) fn fixed(&mut self, field: u64, value: u64) {
        self.varint(field << 3 | 1);
        self.0.extend_from_slice(&value.to_le_bytes());
    }

    pub(super) fn text(&mut self, field: u64, text: &str) {
        self.nested(field, |out| out.0.extend_from_slice(text.as_bytes()));
    }

    /// Most are short, so it leaves one byte for the length, and moves the rest if that is too few.
    #[inline(always)]
    pub(super) fn nested(&mut self, field: u64, write: impl FnOnce(&mut Self)) {
        self.varint(field << 3 | 2);
        let at = self.0.len();
        self.0.push(0);
        write(self);
        match self.0.len() - at - 1 {
            length @ 0..0x80 => self.0[at] = length as u8,
            length => self.widen(at, length),
        }
    }

    #[cold]
    fn widen(&mut self, at: usize, length: usize) {
        let mut wide = Self::default();
        wide.varint(length as u64);
        self.0.splice(at..=at, wide.0);
    }
}
