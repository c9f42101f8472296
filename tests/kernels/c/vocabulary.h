#include <dpa_trace.h>

/* What `record_vocabulary` in the kernels' Rust library records. */
static inline void record_vocabulary(dpa_lane *lane, uint32_t n) {
    DPA_DECLARE(lane, "doorbell", n, DPA_OBJECT_THREAD, n);
    DPA_NOTIFY(lane, n);
    DPA_KERNEL_YIELD(lane);
    DPA_SIGNAL(lane, n, n, DPA_UPDATE_SET);
    DPA_REMOTE_SIGNAL(lane, n, n, DPA_UPDATE_ADD);
    DPA_WAIT_BEGIN(lane, n, n, UINT64_MAX);
    DPA_WAIT_END(lane, n);
    dpa_span call = DPA_CHANNEL_SEND(lane, n, n);
    dpa_span_end(&call);
    call = DPA_CHANNEL_RECEIVE(lane, n);
    dpa_span_end(&call);
    DPA_RDMA_POST(lane, n, n, DPA_OPCODE_READ, n, n, n, DPA_U32(extra, n));
    DPA_POLL_BEGIN(lane, n);
    DPA_POLL_END(lane, n, n);
    DPA_COMPLETION(lane, n, (uint8_t)n, n);
    DPA_COMPLETION_ERROR(lane, n, (uint8_t)n, n, n);
    DPA_ACKNOWLEDGE(lane, n, n);
    DPA_REARM(lane, n);
    DPA_COUNTER(lane, "depth", n);
    DPA_FLOW_BEGIN(lane, "request", n);
    DPA_FLOW_END(lane, "request", n);
    DPA_ERROR(lane, "bad_length", DPA_U32(n, n));
}
