/* The handler's six events through barectf. It claims no lane and publishes nothing, since barectf has
 * neither step. */
#include "board.h"

static void handler(void *state, uint32_t qp, uint32_t len) {
    const uint64_t completions = 0x7f12a4c08840u, queue = completions + 64;
    barectf_trace_kernel_enter(state, 0, 1, 0);
    barectf_trace_completion(state, completions, 1, qp);
    barectf_trace_rdma_post(state, queue, 0, 3, len, 1, qp);
    barectf_trace_acknowledge(state, completions, 1);
    barectf_trace_rearm(state, completions);
    barectf_trace_kernel_exit(state, 1);
}

void dpa_board_kernel(void) {
    void (*volatile subject)(void *, uint32_t, uint32_t) = handler;
    dpa_lane lane = dpa_lane_claim(dpa_board_ring(), 0);
    DPA_KERNEL_ENTER(&lane, "peers", 0, 1);
    start();
    for (uint32_t i = 0; i < 1000; i++) subject(&context, i & 63, 64 << (i & 7));
    DPA_KERNEL_EXIT(&lane, DPA_EXIT_FINISH);
}
