/* The kernel `cost`, in C. */
// cflags: -fomit-frame-pointer
#include <dpa_trace_board.h>

typedef void subject(dpa_lane *lane, uint32_t qp, uint32_t len);

static void empty(dpa_lane *lane, uint32_t qp, uint32_t len) { (void)lane, (void)qp, (void)len; }

static void reference(dpa_lane *lane, uint32_t qp, uint32_t len) {
    DPA_EVENT(lane, "post", DPA_U32(qp, qp), DPA_U32(len, len));
}

/* The benchmark masks this category. */
static void masked(dpa_lane *lane, uint32_t qp, uint32_t len) {
    DPA_EVENT_IN(7, lane, "post", DPA_U32(qp, qp), DPA_U32(len, len));
}

__attribute__((noinline)) static void repeat(dpa_lane *lane, const char *name,
                                             subject *volatile function) {
    uint32_t times = (uint32_t)dpa_board_arg(1000);
    DPA_SPAN(lane, "repeat", DPA_STR(subject, name));
    for (uint32_t i = 0; i < times; i++) function(lane, i & 63, 64 << (i & 7));
}

void dpa_board_kernel(void) {
    dpa_lane lane = dpa_lane_claim(dpa_board_ring(), dpa_board_rank());
    DPA_KERNEL_ENTER(&lane, "cost", dpa_board_rank(), dpa_board_count());
    repeat(&lane, "empty", empty);
    repeat(&lane, "masked", masked);
    repeat(&lane, "reference", reference);
    DPA_KERNEL_EXIT(&lane, DPA_EXIT_FINISH);
}
