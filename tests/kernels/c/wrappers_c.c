/* Makes every call that dpa_trace_doca.h wraps, and checks that each had its effect. --arg says how
 * it ends: 0 returns, 1 reschedules. */
#include <dpa_trace_board.h>
#include <dpa_trace_doca.h>

#include "doca/fabric.h"

#define CHECK(condition) DPA_BOARD_ASSERT(dpa_trace_lane, condition)

/* Older releases have no connection id. */
#ifdef OLD_DOCA
#define POST(call, ...) call(once(), __VA_ARGS__)
#else
#define POST(call, ...) call(once(), 7, __VA_ARGS__)
#endif

static struct queue queue;
static struct completions channel;
static uint64_t event, word, evaluated;

static uint64_t once(void) {
    evaluated++;
    return HANDLE(&queue);
}

static void post(dpa_lane *dpa_trace_lane) {
    uint64_t value = 5, back = 0;
    doca_dpa_dev_rdma_post_receive(once(), 0, HANDLE(&word), 8);
    POST(doca_dpa_dev_rdma_post_send, 0, HANDLE(&value), 8, 3);
    POST(doca_dpa_dev_rdma_post_read, 0, HANDLE(&back), 0, HANDLE(&word), 4, 2);
    POST(doca_dpa_dev_rdma_signal_set, HANDLE(&event), 10);
    POST(doca_dpa_dev_rdma_signal_add, HANDLE(&event), 1);
    POST(doca_dpa_dev_rdma_post_write, 0, HANDLE(&value), 0, HANDLE(&event), 2, 1);
    /* No receive is posted for this one. */
    POST(doca_dpa_dev_rdma_post_send, 0, HANDLE(&value), 1, 1);
    DPA_TRACE_POST(HANDLE(&queue), 0, DPA_OPCODE_WRITE, 16, 0);
    CHECK(back == 5 && value == 11 && evaluated == 7);
}

static void poll(dpa_lane *dpa_trace_lane) {
    uint64_t completions = HANDLE(&queue.completions), element, found = 1;
    queue.completions.delay = 100;
    while (!doca_dpa_dev_get_completion(completions, &element)) {}
    while (doca_dpa_dev_get_completion(completions, &element)) found++;
    doca_dpa_dev_completion_ack(completions, found);
    for (int tries = 0; tries < 5; tries++) {
        if (tries > 1) doca_dpa_dev_yield();
        found += (uint64_t)doca_dpa_dev_get_completion(completions, &element);
    }
    doca_dpa_dev_completion_request_notification(completions);
    CHECK(found == 3 && queue.completions.acknowledged == 3 && queue.completions.armed);

    /* Draining two queues is no spin, and neither is one empty poll on each side of an event. */
    static struct completions other;
    found += (uint64_t)doca_dpa_dev_get_completion(completions, &element);
    found += (uint64_t)doca_dpa_dev_get_completion(HANDLE(&other), &element);
    DPA_NOTIFY(dpa_trace_lane, HANDLE(&event));
    for (int tries = 0; tries < 6; tries++) {
        found += (uint64_t)doca_dpa_dev_get_completion(tries & 1 ? completions : HANDLE(&other), &element);
        doca_dpa_dev_yield();
    }
    doca_dpa_dev_yield();
    CHECK(found == 3);

    doca_dpa_dev_comch_producer_post_send_imm_only(HANDLE(&channel), 1, (const uint8_t *)"ab", 2, 1);
    channel.delay = 3;
    while (!doca_dpa_dev_comch_consumer_get_completion(HANDLE(&channel), &element)) {}
    CHECK(element == 'b');
}

void dpa_board_kernel(void) {
    DPA_TRACE_THREAD(dpa_board_ring(), "wrappers", 42);
    post(dpa_trace_lane);
    poll(dpa_trace_lane);
    doca_dpa_dev_sync_event_update_set(HANDLE(&event), 2);
    doca_dpa_dev_sync_event_update_add(HANDLE(&event), 3);
    doca_dpa_dev_thread_notify(HANDLE(&event));
    doca_dpa_dev_sync_event_wait_gt(HANDLE(&event), 5, 0xff);
    doca_dpa_dev_yield();
    CHECK(event == 6);
    if (dpa_board_arg(0)) doca_dpa_dev_thread_reschedule();
}
