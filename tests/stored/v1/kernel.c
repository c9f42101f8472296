/* The same kernel against the C headers of the first release. It is never to be edited. */
#include <dpa_trace_board.h>

static void stage(dpa_lane *lane, uint32_t peer) {
    DPA_SPAN(lane, "stage", DPA_U32(peer, peer));
    DPA_EVENT_IN(2, lane, "post", DPA_HEX(qp, 17), DPA_FIX64(at, 8), DPA_STR_MAX(tag, "abc", 2),
                 DPA_U32(peer, peer));
}

void dpa_board_kernel(void) {
    dpa_lane lane = dpa_lane_claim(dpa_board_ring(), dpa_board_rank());
    DPA_KERNEL_ENTER_LAUNCH(&lane, "promise", dpa_board_rank(), dpa_board_count(), dpa_board_arg(7));
    stage(&lane, 1);
    DPA_DECLARE(&lane, "ready", 1, DPA_OBJECT_SYNC_EVENT, 2);
    DPA_REMOTE_SIGNAL(&lane, 1, 2, DPA_UPDATE_ADD);
    DPA_SIGNAL(&lane, 1, 2, DPA_UPDATE_SET);
    DPA_WAIT_BEGIN(&lane, 1, 0, 255);
    DPA_WAIT_END(&lane, 1);
    DPA_RDMA_POST(&lane, 1, 2, DPA_OPCODE_WRITE, 3, 4, 5);
    DPA_POLL_BEGIN(&lane, 1);
    DPA_POLL_END(&lane, 1, 2);
    DPA_COMPLETION(&lane, 1, 0, 5);
    DPA_COMPLETION_ERROR(&lane, 1, 13, 6, 2);
    DPA_ACKNOWLEDGE(&lane, 1, 2);
    DPA_REARM(&lane, 1);
    dpa_span span = DPA_CHANNEL_SEND(&lane, 1, 2);
    dpa_span_end(&span);
    span = DPA_CHANNEL_RECEIVE(&lane, 1);
    dpa_span_end(&span);
    DPA_NOTIFY(&lane, 1);
    DPA_KERNEL_YIELD(&lane);
    span = DPA_SPAN_BEGIN(&lane, "span");
    dpa_span_end(&span);
    DPA_COUNTER(&lane, "depth", -3);
    DPA_FLOW_BEGIN(&lane, "request", 1);
    DPA_FLOW_END(&lane, "request", 1);
    DPA_ERROR(&lane, "bad", DPA_BOOL(is_armed, dpa_lane_is_armed(&lane)));
    dpa_lane_flush(&lane);
    DPA_KERNEL_EXIT(&lane, DPA_EXIT_FINISH);
}
