//! Records every kind of event and every type of field, with the values that trip decoders up, and
//! then panics.

#![cfg_attr(target_os = "none", no_std, no_main)]

use dpa_runtime::board::Thread;
use dpa_runtime::{Exit, Lane, event, kernel_enter, kernel_exit, span};
use postcard_schema::Schema;
use serde::Serialize;

dpa_runtime::entry!(kernel);

#[derive(Serialize, Schema)]
struct Route {
    name: heapless::String<8>,
    hops: heapless::Vec<Hop, 4>,
    weight: Option<f32>,
    id: (i128, char),
}

#[derive(Serialize, Schema)]
enum Hop {
    Local,
    Port(u16),
    Tunnel { key: [u8; 2] },
}

/// Its schema has a field that its bytes lack.
#[derive(Serialize, Schema)]
struct Skipping {
    kept: u8,
    #[serde(skip)]
    _skipped: u8,
}

fn kernel(thread: &Thread) {
    let lane = thread.ring().claim(thread.rank());
    kernel_enter!(&lane, "showcase", thread.rank(), thread.count(), launch = 7);
    fabric::record_vocabulary(&lane, 5);
    record_fields(&lane);

    let (outer, inner) = (span!(&lane, "outer"), span!(&lane, "inner"));
    drop(outer);
    drop(inner);
    let _open = span!(&lane, "left_open");
    kernel_exit!(&lane, Exit::Reschedule);
    event!(&lane, "after_exit");
    panic!("on purpose, with {} lanes", thread.count());
}

fn record_fields(lane: &Lane) {
    event!(lane, "limits", big: u64 = (1 << 53) + 1, max: u64 = u64::MAX, min: i64 = i64::MIN, byte: i8 = -128, yes: bool = true);
    event!(lane, "floats", third: f32 = 0.3, huge: f64 = 1e300, nan: f64 = f64::NAN, low: f32 = f32::NEG_INFINITY);
    event!(lane, category: 3, "hints",
        #[hex] flags: u16 = 0xbeef,
        #[fixed] address: u64 = 0x8000_0000,
        #[names(idle, busy, done = 7)] state: u8 = 7,
        #[names(idle)] other: i32 = -1,
    );
    event!(lane, "a \"name\" \u{1b}[31m<b>", text: &str = "line\n\u{1b}[2J\u{202e}\\", raw: &[u8] = &[0, 255]);
    event!(lane, "bounds", #[max(4)] text: &str = "abcé!", #[max(2)] raw: &[u8] = &[1, 2, 3], #[max(2)] list: [u8; 3] = [7; 3]);

    let hops = [Hop::Local, Hop::Port(443), Hop::Tunnel { key: [1, 2] }].into_iter().collect();
    let route = Route {
        name: "east".try_into().unwrap_or_default(),
        hops,
        weight: None,
        id: (i128::MIN, 'é'),
    };
    event!(lane, "serde", route: Route, skipping: Skipping = Skipping { kept: 9, _skipped: 1 });
}
