//! A table of defmt's types and hints. A test also compiles it with a logger of its own, and has
//! `defmt-decoder` say what each line should be.

use core::marker::PhantomData;
use core::num::NonZeroU8;

use defmt::{Debug2Format, Display2Format, Format, debug, error, info, println, trace, warn};

#[derive(Debug, Format)]
struct Packet<T> {
    id: u16,
    name: &'static str,
    body: T,
    offset: i8,
}

#[derive(Format)]
struct Unit;

#[derive(Format)]
struct Pair(u8, f32);

#[derive(Format)]
enum State {
    Idle,
    Busy(u32, bool),
    Failed { code: i16, bytes: [u8; 2] },
}

#[derive(Format)]
enum Single {
    Only(u8),
}

struct Pieces(u8);

impl Format for Pieces {
    fn format(&self, f: defmt::Formatter) {
        for piece in 0..self.0 {
            defmt::write!(f, "<{=u8}|{}>", piece, State::Idle);
        }
    }
}

defmt::bitflags! {
    struct Flags: u16 {
        const NONE = 0;
        const READ = 1;
        const WRITE = 0x100;
        const BOTH = 0x101;
    }
}

pub fn log_all() {
    levels();
    integers();
    times();
    text_and_bytes();
    types();
}

fn levels() {
    trace!("trace");
    debug!("debug {{braces}} \"quotes\" \\ @ é | \u{1b}[2J\n");
    info!("{1=u8} {0=u8} {1=u8:#x} {0=u8}", 1, 20);
    warn!("warn {}", 1.5);
    error!("error");
    println!("println {}", ());
}

fn integers() {
    info!(
        "{=u8} {=u16} {=u32} {=u64} {=u128} {=usize}",
        u8::MAX,
        u16::MAX,
        u32::MAX,
        u64::MAX,
        u128::MAX,
        7
    );
    info!(
        "{=i8} {=i16} {=i32} {=i64} {=i128} {=isize}",
        i8::MIN,
        i16::MIN,
        i32::MIN,
        i64::MIN,
        i128::MIN,
        -7
    );
    info!("{} {} {} {}", 1_u8, -2_i64, 3_usize, NonZeroU8::MAX);
    info!(
        "{0=u32:x} {0=u32:X} {0=u32:#x} {0=u32:#X} {0=u32:08x} {0=u32:#010X} {0=u32:#02x}",
        0xbeef
    );
    info!("{0=u8:b} {0=u8:#b} {0=u8:#010b} {0=u8:o} {0=u8:#o} {0=u8:#06o} {0=u8:05} {0=u8:?}", 21);
    info!(
        "{0=i8:x} {0=i8:#X} {0=i8:b} {0=i8:#o} {0=i8:05} {1=i32:#012x} {2=i64:x} {3=i128:x}",
        -5, -2, 255, -1
    );
    info!("{0=0..4} {0=4..8:x} {0=7..8:b} {0=0..16:#b}", 0xa5c3_u16);
    info!(
        "{0=8..12} {0=20..29:#x} {1=64..128:x} {2=0..24:a} {2=4..13:a}",
        u32::MAX - 0x500,
        u128::MAX / 7,
        0x41_0a_22_u32
    );
    info!(
        "{=f32} {=f32} {=f64} {=f64} {} {} {}",
        0.1,
        1e20,
        1e-7,
        100.0,
        f32::NAN,
        f64::NEG_INFINITY,
        -0.0
    );
    info!("{=bool} {} {=char} {} {:?}", true, false, 'é', '\n', 'x');
}

fn times() {
    info!("{0=u64:us} {0=u64:ms} {0=u64:ts} {0=u64:tms} {0=u64:tus}", 90_061_001);
    info!("{=u32:ts} {=u32:tms} {:us} {=i32:us}", 59, 0, 5_u8, -5);
    info!("{=u64:iso8601s} {=u64:iso8601ms} {:iso8601ms}", 1_700_000_000, 1_618_910_624_804, 7_u32);
}

fn text_and_bytes() {
    let bytes: &[u8] = b"a\"'\\ \t\r\n\x00\x7f\xff\\'";
    info!(
        "{0=str} {0=str:?} {1} {1:?} {2=istr} {2=istr:?}",
        "a \"b\"\n",
        "",
        defmt::intern!("interned {}")
    );
    info!("{0=[u8]} {0=[u8]:a} {0=[u8]:x} {0=[u8]:#04X} {0=[u8]:b} {0=[u8]:03} {0=[u8]:us}", bytes);
    info!("{=[u8; 3]} {=[u8; 2]:a} {=[u8; 0]} {=[u8]:a}", [1, 2, 3], *b"hi", [], []);
    info!("{0} {0:a} {0:#x} {1:a} {2:a} {3:a}", bytes, *b"abc", &[0_u8; 0][..], [1_u16, 2]);
    info!(
        "{} {:?} {}",
        Debug2Format(&Packet { id: 1, name: "n", body: (), offset: 0 }),
        Display2Format(&"é\""),
        Display2Format(&"")
    );
}

fn types() {
    let packet = Packet { id: 300, name: "east", body: [10_u8, 11], offset: -1 };
    info!("{0} {0:x} {0:#b} {0:?} {0:a}", packet);
    let states = [State::Idle, State::Busy(10, true), State::Failed { code: -3, bytes: *b"no" }];
    info!("{0} {0:#x} {0:a}", states);
    info!("{=[?]} {=[?; 3]:x} {=?}", states[1..], states, states[0]);
    info!("{} {} {} {}", Unit, Pair(1, 2.5), Single::Only(4), [Unit, Unit]);
    info!(
        "{} {:x} {} {}",
        Some(Some(17_u8)),
        Ok::<u8, State>(255),
        None::<u8>,
        Err::<(), _>("why")
    );
    info!("{} {} {} {}", (1_u8, "two", 3.0_f32), 1..5_u8, 2..=3_i8, PhantomData::<u8>);
    info!(
        "{} {} {:#x} {}",
        Pieces(2),
        Pieces(0),
        [Pieces(1), Pieces(2)],
        core::time::Duration::from_millis(1500)
    );
    info!("{} {} {} {:x}", Flags::READ, Flags::BOTH, Flags::NONE, Some(Flags::WRITE));
    info!(
        "{:a} {}",
        Some(Packet { id: 0, name: "", body: &b"\x01z"[..], offset: 9 }),
        [[1_u8, 2], [3, 4]]
    );
}
