/* The kernel `cost`, in C. */
// cflags: -fomit-frame-pointer
#include <dpa_trace_board.h>

#define FEW 250

typedef void subject(dpa_lane *lane, uint32_t qp, uint32_t len);

static void empty(dpa_lane *lane, uint32_t qp, uint32_t len) { (void)lane, (void)qp, (void)len; }

static void reference(dpa_lane *lane, uint32_t qp, uint32_t len) {
    DPA_EVENT(lane, "post", DPA_U32(qp, qp), DPA_U32(len, len));
}

/* The benchmark masks this category. */
static void masked(dpa_lane *lane, uint32_t qp, uint32_t len) {
    DPA_EVENT_IN(7, lane, "post", DPA_U32(qp, qp), DPA_U32(len, len));
}

static void spanned(dpa_lane *lane, uint32_t qp, uint32_t len) {
    DPA_SPAN(lane, "post", DPA_U32(qp, qp), DPA_U32(len, len));
}

static void addresses(dpa_lane *lane, uint64_t from, uint64_t to, uint64_t key, uint64_t flag) {
    DPA_EVENT(lane, "copy", DPA_FIX64(from, from), DPA_FIX64(to, to), DPA_FIX64(key, key),
              DPA_FIX64(flag, flag));
}

static void activation(uintptr_t ring) {
    dpa_lane lane = dpa_lane_claim(ring, 0);
    DPA_KERNEL_ENTER(&lane, "activation", 0, 1);
    DPA_KERNEL_EXIT(&lane, DPA_EXIT_RESCHEDULE);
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
    repeat(&lane, "spanned", spanned);
    __typeof__(addresses) *volatile copy = addresses;
    __typeof__(activation) *volatile activate = activation;
    for (uint64_t i = 0; i < FEW; i++) copy(&lane, i, i, i, i);
    DPA_KERNEL_EXIT(&lane, DPA_EXIT_FINISH);
    for (int i = 0; i < FEW; i++) activate(dpa_board_ring());
}
