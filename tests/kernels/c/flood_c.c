/* Records the reference event --arg times, as fast as it can. */
#include <dpa_trace_board.h>

void dpa_board_kernel(void) {
    dpa_lane lane = dpa_lane_claim(dpa_board_ring(), dpa_board_rank());
    DPA_KERNEL_ENTER(&lane, "flood", dpa_board_rank(), dpa_board_count());
    for (uint64_t i = 0, count = dpa_board_arg(1000); i < count; i++)
        DPA_EVENT(&lane, "post", DPA_U32(qp, i & 63), DPA_U32(len, 64 << (i & 7)));
    DPA_KERNEL_EXIT(&lane, DPA_EXIT_FINISH);
}
