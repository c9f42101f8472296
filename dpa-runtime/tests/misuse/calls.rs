use dpa_runtime::*;

fn f(lane: &Lane, n: u32, name: &str) {
    event!("post");
    event!(lane);
    event!(lane, name);
    event!(lane, "");
    event!(lane, "post", n);
    event!(lane, "post", qp = 7);
    event!(lane, "post", 7);
    event!(lane, "post", n: u32 m: u32);
    event!(lane, "post", n: u32, n: u32);
    event!(lane, category: 8, "post");
    event!(lane, "post", category: 2);
    error!(lane, category: 1, "bad");
    wait_begin!(lane, 1);
    kernel_exit!(lane);
    counter!(lane, "depth", value: u32 = n);
}

fn hints(lane: &Lane, n: u32, name: &str) {
    event!(lane, "post", #[hex] name: &str);
    event!(lane, "post", #[octal] n: u32);
    event!(lane, "post", #[hex] #[fixed] n: u32);
    event!(lane, "post", #[fixed] n: u8);
    event!(lane, "post", #[max(4)] n: u32);
    event!(lane, "post", #[max(9999)] name: &str);
    event!(lane, "post", #[names("idle")] n: u32);
    event!(lane, "post", #[names(least = -128, most = 127, over)] n: i8);
}

entry!();
static_ring!(16, 8, 1024);

fn main() {}
