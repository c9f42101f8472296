//! The stock postcard crate reads every frame, by the types that `docs/formats.md` gives.

use dpa_runtime::{Exit, Ring, event, kernel_enter, kernel_exit, record_trap, span};
use dpa_trace::decode::{Item, Value};
use dpa_trace::image::Site;
use dpa_wire::frame::{ANCHOR, CONTEXT, Encoding, SEAL};
use fastrand::Rng;
use postcard_schema::Schema;
use serde::{Deserialize, Serialize};

use crate::rig::{CoherentLane, ENCODING, IMAGE, Rig, open};

fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> T {
    let value;
    (value, *bytes) = postcard::take_from_bytes(bytes).unwrap();
    value
}

/// In the fast encoding, takes the bytes up to a multiple of `width`. A chunk's frames end at one.
fn take_padding(bytes: &mut &[u8], width: usize) {
    while ENCODING == Encoding::Fast && !bytes.len().is_multiple_of(width) {
        take::<u8>(bytes);
    }
}

fn take_array<const N: usize>(bytes: &mut &[u8]) -> [u8; N]
where
    for<'a> [u8; N]: Deserialize<'a>,
{
    take_padding(bytes, N);
    take(bytes)
}

/// The compact encoding has postcard's own form of a number, and the fast one its `fixint`.
macro_rules! number {
    ($ty:ty, $bytes:expr) => {
        match ENCODING {
            Encoding::Compact => take::<$ty>($bytes),
            Encoding::Fast => <$ty>::from_le_bytes(take_array($bytes)),
        }
    };
}

fn take_field<'a>(bytes: &mut &'a [u8], type_name: &str) -> (Value<'a>, u64) {
    let value = match type_name {
        "bool" => Value::Bool(take(bytes)),
        "u8" => Value::Unsigned(take::<u8>(bytes).into()),
        "u16" => Value::Unsigned(number!(u16, bytes).into()),
        "u32" => Value::Unsigned(number!(u32, bytes).into()),
        "u64" => Value::Unsigned(number!(u64, bytes).into()),
        "i8" => Value::Signed(take::<i8>(bytes).into()),
        "i16" => Value::Signed(number!(i16, bytes).into()),
        "i32" => Value::Signed(number!(i32, bytes).into()),
        "i64" => Value::Signed(number!(i64, bytes).into()),
        "f32" => Value::F32(number!(f32, bytes)),
        "f64" => Value::F64(number!(f64, bytes)),
        "fix32" => Value::Unsigned(u32::from_le_bytes(take_array(bytes)).into()),
        "fix64" => Value::Unsigned(u64::from_le_bytes(take_array(bytes)).into()),
        "backtrace" => Value::Backtrace(take(bytes)),
        "str" => return (Value::Text(take::<&str>(bytes).into()), take::<u32>(bytes).into()),
        "bytes" | "serde" => return (Value::Bytes(take(bytes)), take::<u32>(bytes).into()),
        other => panic!("no such type: {other}"),
    };
    (value, 0)
}

/// Takes a frame that is no event, and gives its name.
fn take_bookkeeping(bytes: &mut &[u8]) -> &'static str {
    let (name, words) = match bytes[0] % 64 {
        ANCHOR => ("anchor", 2),
        CONTEXT => ("context", 5),
        SEAL => ("seal", 1),
        other => panic!("no such tag: {other}"),
    };
    match (ENCODING, name) {
        (Encoding::Fast, _) => (0..words).for_each(|_| _ = take::<[u8; 8]>(bytes)),
        (_, "anchor") => _ = take::<(u8, u64, u64, u16)>(bytes),
        (_, "context") => _ = take::<(u8, [u32; 5])>(bytes),
        _ => _ = take::<(u8, [u8; 4])>(bytes),
    }
    name
}

/// Takes all that comes before an event's fields, and gives the event's site.
fn take_head(bytes: &mut &[u8], rig: &mut Rig) -> &'static Site {
    let address = match ENCODING {
        Encoding::Compact => u64::from(u16::from_le_bytes(take::<([u8; 2], u64)>(bytes).0)) << 5,
        Encoding::Fast => u64::from_le_bytes(take(bytes)),
    };
    let first = rig.address_of(IMAGE.sites().next().unwrap());
    let id = address.wrapping_sub(first) % (1 << 20) / 64;
    let site = IMAGE.sites().find(|site| u64::from(site.id) == id).unwrap();
    match (&*site.kind, ENCODING) {
        ("span_end", Encoding::Compact) => assert_eq!(take::<u32>(bytes), 1),
        ("span_end", Encoding::Fast) => assert_ne!(take::<[u8; 8]>(bytes), [0; 8]),
        _ => {}
    }
    site
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Schema)]
pub enum Shape {
    Point,
    Line(i32, u64),
    Box { sides: [u16; 2], filled: Option<bool> },
}

type Scalars = (bool, u8, u16, u32, u64, i8, i16, i32, i64, f32, f64);

#[derive(Debug, PartialEq)]
struct Sample {
    scalars: Scalars,
    address: u64,
    text: String,
    shape: Shape,
}

impl Sample {
    fn random(rng: &mut Rng) -> Self {
        // Every length of varint, and each one's edges.
        let mut n = || {
            (rng.choice([u64::MAX, 1 << 63]).unwrap() ^ (rng.u64(..) * u64::from(rng.bool())))
                .unbounded_shr(rng.u32(..=64))
        };
        let signed = |n: u64| (n >> 1) as i64 ^ -((n & 1) as i64);
        let (a, b, c, d) = (signed(n()), signed(n()), signed(n()), signed(n()));
        let scalars = (
            n() & 1 == 0,
            n() as u8,
            n() as u16,
            n() as u32,
            n(),
            a as i8,
            b as i16,
            c as i32,
            d,
            n() as f32,
            -(n() as f64),
        );
        let shapes = [
            Shape::Point,
            Shape::Line(c as i32, n()),
            Shape::Box { sides: [n() as u16, 1], filled: Some(true) },
        ];
        let address = n();
        Self {
            scalars,
            address,
            text: (0..rng.u8(..16)).map(|_| rng.char(..)).collect(),
            shape: rng.choice(shapes).unwrap(),
        }
    }

    fn record(&self, lane: &CoherentLane) {
        let (a, b, c, d, e, f, g, h, i, j, k) = self.scalars;
        event!(lane, "sample", a: bool, b: u8, c: u16, d: u32, e: u64, f: i8, g: i16, h: i32, i: i64, j: f32, k: f64,
            #[fixed] address: u64 = self.address, text: &str = &self.text, shape: Shape = self.shape);
    }

    /// Checks the fields of the event that `record` wrote.
    fn check(&self, fields: &[(Value, u64)]) {
        let (a, b, c, d, e, f, g, h, i, j, k) = self.scalars;
        let shape = postcard::to_stdvec(&self.shape).unwrap();
        let mut recorded = vec![Value::Bool(a)];
        recorded.extend([b.into(), c.into(), d.into(), e.into()].map(Value::Unsigned));
        recorded.extend([f.into(), g.into(), h.into(), i.into()].map(Value::Signed));
        recorded.extend([Value::F32(j), Value::F64(k), Value::Unsigned(self.address.into())]);
        recorded.extend([Value::Text(self.text.as_str().into()), Value::Bytes(&shape)]);
        assert!(fields.iter().map(|field| &field.0).eq(&recorded), "{fields:?} for {self:?}");
    }
}

#[test]
fn stock_postcard_decodes_every_frame_to_the_same_values() {
    let mut names = std::collections::BTreeSet::new();
    for seed in 0..10 {
        let (mut rng, mut rig) = (Rng::with_seed(seed), Rig::new(1, 2, 1 << 16));
        let samples: Vec<_> = (0..150).map(|_| Sample::random(&mut rng)).collect();
        let lane = rig.claim(3);
        kernel_enter!(&lane, "generated", 1, 2);
        for sample in &samples {
            crate::clocks::pass(rng.u64(..) >> rng.u32(30..64));
            let _span = span!(&lane, "bounded", #[max(3)] text: &str = &sample.text, #[fixed] hash: u32 = rng.u32(..), raw: &[u8] = sample.text.as_bytes());
            sample.record(&lane);
        }
        kernel_exit!(&lane, Exit::Finish);
        // SAFETY: formatted, and never freed.
        record_trap(
            unsafe { Ring::attach(rig.memory.start) },
            0,
            99,
            rng.usize(..),
            rng.usize(..),
            0,
        );

        let frames = rig.first_chunk();
        let (mut bytes, mut samples, mut ours) =
            (&frames[..], samples.iter(), open(&rig.capture()).unwrap());
        while let Some(first) = bytes.first() {
            if first % 2 == 1 {
                names.insert(take_bookkeeping(&mut bytes));
                continue;
            }
            let site = take_head(&mut bytes, &mut rig);
            names.insert(site.name.as_str());
            let stock: Vec<_> =
                site.fields.iter().map(|field| take_field(&mut bytes, &field.type_name)).collect();
            take_padding(&mut bytes, 8);
            if site.name == "sample" {
                samples.next().unwrap().check(&stock);
            }
            let Some(Item::Event(event)) = ours.next_item().unwrap() else {
                panic!("our decoder lacks {}", site.name)
            };
            assert_eq!((event.site().id, event.fields().count()), (site.id, stock.len()));
            // Names and serde values are shown in a richer form, which the showcase kernel pins.
            let pairs = event.fields().zip(stock);
            let plain = pairs.filter(|(ours, _)| !matches!(&*ours.field.name, "shape" | "how"));
            plain.for_each(|(ours, stock)| assert_eq!((ours.value, ours.cut), stock));
        }
        assert!(samples.next().is_none() && ours.next_item().unwrap().is_none());
    }
    assert_eq!(
        Vec::from_iter(names),
        ["anchor", "bounded", "context", "exit", "generated", "sample", "seal", "trap"]
    );
}
