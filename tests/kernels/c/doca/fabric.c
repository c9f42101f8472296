#include "fabric.h"

#include "doca_dpa_dev_comch_msgq.h"
#include "doca_dpa_dev_rdma.h"
#include "doca_dpa_dev_sync_event.h"

#define OBJECT(type, handle) ((type *)(uintptr_t)(handle))

enum { SEND = 0, RECEIVE = 2, SEND_ERROR = 0xd };

void doca_dpa_dev_sync_event_wait_gt(uint64_t event, uint64_t value, uint64_t mask) {
    while ((__atomic_load_n(OBJECT(uint64_t, event), __ATOMIC_ACQUIRE) & mask) <= value)
        doca_dpa_dev_yield();
}

void doca_dpa_dev_sync_event_update_set(uint64_t event, uint64_t value) {
    __atomic_store_n(OBJECT(uint64_t, event), value, __ATOMIC_RELEASE);
}

void doca_dpa_dev_sync_event_update_add(uint64_t event, uint64_t value) {
    __atomic_fetch_add(OBJECT(uint64_t, event), value, __ATOMIC_ACQ_REL);
}

void doca_dpa_dev_thread_notify(uint64_t target) { doca_dpa_dev_sync_event_update_add(target, 1); }

static void complete(struct completions *completions, uint64_t type, uint32_t index) {
    completions->entries[completions->added++ & 15] = type << 32 | index;
}

static void report(uint64_t rdma, uint64_t type, uint32_t flags) {
    struct queue *queue = OBJECT(struct queue, rdma);
    if (type != SEND || !(flags & DOCA_DPA_DEV_SUBMIT_FLAG_OPTIMIZE_REPORTS))
        complete(&queue->completions, type, queue->sends);
    queue->sends++;
}

static void copy(uint64_t to, uint64_t from, size_t length) {
    while (length--) OBJECT(volatile char, to)[length] = OBJECT(char, from)[length];
}

void doca_dpa_dev_rdma_post_write(STAND_IN_QUEUE, uint32_t to_map, uint64_t to, uint32_t from_map,
                                  uint64_t from, size_t length, uint32_t flags) {
    (void)to_map, (void)from_map;
    copy(to, from, length);
    report(rdma, SEND, flags);
}

void doca_dpa_dev_rdma_post_read(STAND_IN_QUEUE, uint32_t to_map, uint64_t to, uint32_t from_map,
                                 uint64_t from, size_t length, uint32_t flags) {
    (void)to_map, (void)from_map;
    copy(to, from, length);
    report(rdma, SEND, flags);
}

void doca_dpa_dev_rdma_post_send(STAND_IN_QUEUE, uint32_t map, uint64_t from, size_t length,
                                 uint32_t flags) {
    struct queue *queue = OBJECT(struct queue, rdma);
    int awaited = queue->delivered != queue->receives;
    (void)map;
    report(rdma, awaited ? SEND : SEND_ERROR, flags);
    if (!awaited) return;
    copy(queue->buffers[queue->delivered & 3], from, length);
    complete(&queue->completions, RECEIVE, queue->delivered++);
}

void doca_dpa_dev_rdma_post_receive(uint64_t rdma, uint32_t map, uint64_t to, size_t length) {
    struct queue *queue = OBJECT(struct queue, rdma);
    (void)map, (void)length;
    queue->buffers[queue->receives++ & 3] = to;
}

void doca_dpa_dev_rdma_signal_set(STAND_IN_QUEUE, uint64_t event, uint64_t count) {
    doca_dpa_dev_sync_event_update_set(event, count);
    report(rdma, SEND, DOCA_DPA_DEV_SUBMIT_FLAG_OPTIMIZE_REPORTS);
}

void doca_dpa_dev_rdma_signal_add(STAND_IN_QUEUE, uint64_t event, uint64_t count) {
    doca_dpa_dev_sync_event_update_add(event, count);
    report(rdma, SEND, DOCA_DPA_DEV_SUBMIT_FLAG_OPTIMIZE_REPORTS);
}

int doca_dpa_dev_get_completion(uint64_t queue, uint64_t *element) {
    struct completions *completions = OBJECT(struct completions, queue);
    if (completions->delay) {
        completions->delay--;
        return 0;
    }
    if (completions->taken == completions->added) return 0;
    *element = completions->entries[completions->taken++ & 15];
    return 1;
}

int doca_dpa_dev_get_completion_type(uint64_t element) { return (int)(element >> 32); }

/* Each holds only for its side, so that a wrapper that asks the wrong one shows. */
uint32_t doca_dpa_dev_completion_element_get_wqe_counter(uint64_t element) {
    return element >> 32 == RECEIVE ? UINT32_MAX : (uint32_t)element;
}

uint32_t doca_dpa_dev_rdma_completion_get_wr_index(uint64_t element) {
    return element >> 32 == RECEIVE ? (uint32_t)element : UINT32_MAX;
}

uint32_t doca_dpa_dev_completion_element_get_error_syndrome(uint64_t element) {
    return element >> 32 == SEND_ERROR ? 0x16 : 0;
}

void doca_dpa_dev_completion_ack(uint64_t queue, uint64_t count) {
    OBJECT(struct completions, queue)->acknowledged += count;
}

void doca_dpa_dev_completion_request_notification(uint64_t queue) {
    OBJECT(struct completions, queue)->armed = 1;
}

void doca_dpa_dev_comch_producer_post_send_imm_only(uint64_t producer, uint32_t consumer,
                                                    const uint8_t *data, uint32_t length,
                                                    uint32_t flags) {
    (void)consumer, (void)flags;
    complete(OBJECT(struct completions, producer), 0, data[length - 1]);
}

int doca_dpa_dev_comch_consumer_get_completion(uint64_t queue, uint64_t *element) {
    return doca_dpa_dev_get_completion(queue, element);
}
