/* The reference event through barectf, and as the least that any tracer must do. */
#include "board.h"

struct raw {
    struct raw_event { uint64_t cycles; uint32_t qp, len; } *next, *end;
};

static void empty(void *state, uint32_t qp, uint32_t len) { (void)state, (void)qp, (void)len; }
static void barectf(void *state, uint32_t qp, uint32_t len) { barectf_trace_post(state, qp, len); }

static void least(void *state, uint32_t qp, uint32_t len) {
    struct raw *raw = state;
    if (raw->next < raw->end) *raw->next++ = (struct raw_event){dpa__cycles(), qp, len};
}

static void repeat(void (*volatile subject)(void *, uint32_t, uint32_t), void *state) {
    for (uint32_t i = 0; i < 1000; i++) subject(state, i & 63, 64 << (i & 7));
}

void dpa_board_kernel(void) {
    static struct raw_event events[1000];
    struct raw raw = {events, events + 1000};
    dpa_lane lane = dpa_lane_claim(dpa_board_ring(), 0);
    DPA_KERNEL_ENTER(&lane, "peers", 0, 1);
    start();
    repeat(empty, 0);
    repeat(barectf, &context);
    repeat(least, &raw);
    DPA_KERNEL_EXIT(&lane, DPA_EXIT_FINISH);
}
