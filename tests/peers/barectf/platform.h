/* A barectf platform with one packet of 4 KiB, the size of our chunks. The includer defines
 * `read_clock` and `take_packet`. */
#include "barectf.h"

static struct barectf_default_ctx context;
static uint8_t packet[4096] __attribute__((aligned(8)));

static uint64_t read_clock(void *unused);
static void take_packet(void);

static int is_full(void *unused) { return unused != 0; }

static void open_packet(void *unused) {
    (void)unused;
    barectf_default_open_packet(&context);
}

static void close_packet(void *unused) {
    (void)unused;
    barectf_default_close_packet(&context);
    take_packet();
}

static void start(void) {
    struct barectf_platform_callbacks calls = {
        .cycles_clock_get_value = read_clock, .is_backend_full = is_full,
        .open_packet = open_packet, .close_packet = close_packet};
    barectf_init(&context, packet, sizeof packet, calls, 0);
    open_packet(0);
}
