/* The kernel all_to_all, as DOCA code: the wrappers record its posts, signals and waits. */
#include <dpa_trace_board.h>
#include <dpa_trace_doca.h>

#include "doca/fabric.h"

#define MAX_THREADS 256

static struct queue queues[MAX_THREADS];
/* What one thread has from one peer: by receiver, then by sender. */
static struct slot {
    uint64_t word, ready;
} slots[MAX_THREADS][MAX_THREADS];

static uint64_t word(uint32_t from, uint32_t to) { return 1000 * (from + 1) + to; }

static void send(dpa_lane *dpa_trace_lane, uint32_t rank, uint32_t peer) {
    DPA_SPAN(dpa_trace_lane, "send", DPA_U64(peer, peer));
    uint64_t queue = HANDLE(&queues[rank]), value = word(rank, peer);
    struct slot *slot = &slots[peer][rank];
    doca_dpa_dev_rdma_post_write(queue, peer, 0, HANDLE(&slot->word), 0, HANDLE(&value),
                                 sizeof value, DOCA_DPA_DEV_SUBMIT_FLAG_OPTIMIZE_REPORTS);
    doca_dpa_dev_rdma_signal_add(queue, peer, HANDLE(&slot->ready), 1);
}

void dpa_board_kernel(void) {
    DPA_TRACE_KERNEL(dpa_board_ring(), "all_to_all");
    uint32_t rank = doca_dpa_dev_thread_rank(), count = doca_dpa_dev_num_threads();
    DPA_BOARD_ASSERT(dpa_trace_lane, count <= MAX_THREADS);
    for (uint32_t step = 1; step < count; step++) send(dpa_trace_lane, rank, (rank + step) % count);

    uint64_t sum = 0, expected = 0;
    for (uint32_t step = 1; step < count; step++) {
        uint32_t peer = (rank + step) % count;
        struct slot *slot = &slots[rank][peer];
        DPA_DECLARE(dpa_trace_lane, "ready", &slot->ready, DPA_OBJECT_SYNC_EVENT,
                    rank * count + peer);
        doca_dpa_dev_sync_event_wait_gt(HANDLE(&slot->ready), 0, UINT32_MAX);
        sum += slot->word;
        expected += word(peer, rank);
    }
    DPA_EVENT(dpa_trace_lane, "result", DPA_U64(sum, sum));
    DPA_BOARD_ASSERT(dpa_trace_lane, sum == expected);
    doca_dpa_dev_thread_finish();
}
