/* The reference event and the handler through barectf, and the least that any tracer must do. */
#include <dpa_trace_board.h>

#include "platform.h"

static uint64_t read_clock(void *unused) { return (void)unused, dpa__cycles(); }
static void take_packet(void) {}

/* The image has no C library. */
void *memcpy(void *to, const void *from, size_t length) {
    for (size_t at = 0; at < length; at++) ((volatile char *)to)[at] = ((const char *)from)[at];
    return to;
}

struct raw {
    struct raw_event { uint64_t cycles; uint32_t qp, len; } *next, *end;
};

static void empty(void *state, uint32_t qp, uint32_t len) { (void)state, (void)qp, (void)len; }
static void barectf(void *state, uint32_t qp, uint32_t len) { barectf_trace_post(state, qp, len); }

/* It claims no lane and publishes nothing: barectf has neither. */
static void handler(void *state, uint32_t qp, uint32_t len) {
    const uint64_t completions = 0x7f12a4c08840u, queue = completions + 64;
    barectf_trace_kernel_enter(state, 0, 1, 0);
    barectf_trace_completion(state, completions, 1, qp);
    barectf_trace_rdma_post(state, queue, 0, 3, len, 1, qp);
    barectf_trace_acknowledge(state, completions, 1);
    barectf_trace_rearm(state, completions);
    barectf_trace_kernel_exit(state, 1);
}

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
    repeat(handler, &context);
    repeat(least, &raw);
    DPA_KERNEL_EXIT(&lane, DPA_EXIT_FINISH);
}
