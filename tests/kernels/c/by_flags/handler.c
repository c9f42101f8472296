/* An event handler for DOCA. The benchmark builds it untraced, traced by flags alone, and with BY_HAND
 * defined, and compares the instructions that one wake-up takes. */
#include <doca_dpa_dev.h>
#include <doca_dpa_dev_rdma.h>

#include "wake_up.h"

#ifdef BY_HAND
#include <dpa_trace.h>
#define TRACE(...) __VA_ARGS__
#else
#define TRACE(...)
#endif

__dpa_global__ void handler(uint64_t argument) {
    struct wake_up *own = (struct wake_up *)argument;
    doca_dpa_dev_completion_element_t element;
    TRACE(dpa_lane lane = dpa_lane_claim(own->ring, 0); DPA_KERNEL_ENTER(&lane, "handler", 0, 1));
    if (doca_dpa_dev_get_completion(own->completions, &element)) {
        TRACE(DPA_COMPLETION(&lane, own->completions, doca_dpa_dev_get_completion_type(element),
                             doca_dpa_dev_rdma_completion_get_wr_index(element)));
        TRACE(DPA_RDMA_POST(&lane, own->queue, 0, DPA_OPCODE_SEND, own->length, 1, own->posts++));
        doca_dpa_dev_rdma_post_send(own->queue, 0, 0, 0, own->length, 1);
        TRACE(DPA_ACKNOWLEDGE(&lane, own->completions, 1));
        doca_dpa_dev_completion_ack(own->completions, 1);
    }
    TRACE(DPA_REARM(&lane, own->completions));
    doca_dpa_dev_completion_request_notification(own->completions);
    TRACE(DPA_KERNEL_EXIT(&lane, DPA_EXIT_RESCHEDULE));
    doca_dpa_dev_thread_reschedule();
}
