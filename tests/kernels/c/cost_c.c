/* The kernel `cost`, in C. */
// cflags: -fomit-frame-pointer
#include <dpa_trace_board.h>

/* A handle as large as DOCA's are. */
#define QUEUE 0x7f12a4c08840u

typedef void subject(dpa_lane *lane, uint64_t handle, uint32_t qp, uint32_t len);
#define UNUSED __attribute__((unused))
#define SUBJECT(name)                                                                   \
    static void name(UNUSED dpa_lane *lane, UNUSED uint64_t handle, UNUSED uint32_t qp, \
                     UNUSED uint32_t len)

SUBJECT(empty) {}

/* The benchmark masks this category. */
SUBJECT(masked) { DPA_EVENT_IN(7, lane, "post", DPA_U32(qp, qp), DPA_U32(len, len)); }

SUBJECT(reference) { DPA_EVENT(lane, "post", DPA_U32(qp, qp), DPA_U32(len, len)); }

/* The benchmark also builds it with DPA_UNIT here. */
#ifndef SPAN
#define SPAN DPA_SPAN
#endif
SUBJECT(spanned) { SPAN(lane, "post", DPA_U32(qp, qp), DPA_U32(len, len)); }

SUBJECT(post) { DPA_RDMA_POST(lane, handle, 0, DPA_OPCODE_WRITE, len, 1, qp); }

SUBJECT(wait) {
    DPA_WAIT_BEGIN(lane, handle, qp, UINT64_MAX);
    DPA_WAIT_END(lane, handle);
}

/* For the last three subjects, the handle is the ring's address. */

SUBJECT(activation) {
    dpa_lane own = dpa_lane_claim(handle, 0);
    DPA_KERNEL_ENTER(&own, "activation", 0, 1);
    DPA_KERNEL_EXIT(&own, DPA_EXIT_RESCHEDULE);
}

SUBJECT(ringless) {
    dpa_lane own = dpa_lane_claim(handle, 0);
    DPA_KERNEL_ENTER(&own, "ringless", 0, 1);
    DPA_KERNEL_EXIT(&own, DPA_EXIT_RESCHEDULE);
}

SUBJECT(handler) {
    uint64_t completions = handle + 64, queue = handle + 128;
    dpa_lane own = dpa_lane_claim(handle, 0);
    DPA_KERNEL_ENTER(&own, "handler", 0, 1);
    DPA_COMPLETION(&own, completions, 1, qp);
    DPA_RDMA_POST(&own, queue, 0, DPA_OPCODE_SEND, len, 1, qp);
    DPA_ACKNOWLEDGE(&own, completions, 1);
    DPA_REARM(&own, completions);
    DPA_KERNEL_EXIT(&own, DPA_EXIT_RESCHEDULE);
}

__attribute__((noinline)) static void repeat(dpa_lane *lane, const char *name,
                                             subject *volatile function, uint64_t handle) {
    uint32_t times = (uint32_t)dpa_board_arg(1000);
    DPA_SPAN_IN(6, lane, "repeat", DPA_STR(subject, name));
    for (uint32_t i = 0; i < times; i++) function(lane, handle, i & 63, 64 << (i & 7));
}

void dpa_board_kernel(void) {
    if (dpa_board_rank() != 0) return;
    dpa_lane lane = dpa_lane_claim(dpa_board_ring(), 1);
    DPA_KERNEL_ENTER(&lane, "cost", 0, 1);
    repeat(&lane, "empty", empty, 0);
    repeat(&lane, "masked", masked, 0);
    repeat(&lane, "reference", reference, 0);
    repeat(&lane, "spanned", spanned, 0);
    repeat(&lane, "post", post, QUEUE);
    repeat(&lane, "wait", wait, QUEUE);
    repeat(&lane, "activation", activation, dpa_board_ring());
    repeat(&lane, "handler", handler, dpa_board_ring());
    repeat(&lane, "ringless", ringless, 0);
    DPA_KERNEL_EXIT(&lane, DPA_EXIT_FINISH);
}
