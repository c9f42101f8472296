/* Wakes the handler over and over, and times that as the kernel `cost` does. DOCA's calls do nothing
 * here, so nearly all that is counted is the handler and its tracing. */
#include <doca_dpa_dev.h>
#include <doca_dpa_dev_rdma.h>
#include <dpa_trace_board.h>

#include "wake_up.h"

#define UNUSED __attribute__((unused))
#define ELEMENT UNUSED doca_dpa_dev_completion_element_t element
#define QUEUE UNUSED doca_dpa_dev_completion_t queue

/* dpa_trace_auto.c replaces this. */
__attribute__((weak)) uint64_t dpa_trace_attach(UNUSED uint64_t ring) { return 0; }

/* The registers that a call must preserve. A reschedule never returns, so it restores them itself. */
static uint64_t saved[14] __attribute__((used));
#define EACH_SAVED(instruction)                                                             \
    "lla t0, saved\n .set offset, 0\n"                                                      \
    ".irp register, ra, sp, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11\n" instruction \
    " \\register, offset(t0)\n .set offset, offset + 8\n .endr\n"

__attribute__((naked)) static void wake(UNUSED uint64_t argument) {
    __asm__(EACH_SAVED("sd") "tail handler");
}

__attribute__((naked)) void doca_dpa_dev_thread_reschedule(void) { __asm__(EACH_SAVED("ld") "ret"); }

unsigned int doca_dpa_dev_thread_rank(void) { return 0; }
unsigned int doca_dpa_dev_num_threads(void) { return 1; }
int doca_dpa_dev_get_completion(QUEUE, doca_dpa_dev_completion_element_t *got) { return *got = 1; }
doca_dpa_dev_completion_type_t doca_dpa_dev_get_completion_type(ELEMENT) { return 1; }
uint32_t doca_dpa_dev_rdma_completion_get_wr_index(ELEMENT) { return 7; }
uint32_t doca_dpa_dev_get_completion_user_data(ELEMENT) { return 7; }
uint32_t doca_dpa_dev_completion_element_get_wqe_counter(ELEMENT) { return 7; }
uint32_t doca_dpa_dev_completion_element_get_error_syndrome(ELEMENT) { return 0; }
void doca_dpa_dev_completion_ack(QUEUE, UNUSED uint64_t count) {}
void doca_dpa_dev_completion_request_notification(QUEUE) {}
void doca_dpa_dev_log(UNUSED doca_dpa_dev_log_level_t level, UNUSED const char *format, ...) {
    dpa_board_fail();
}
void doca_dpa_dev_rdma_post_send(UNUSED doca_dpa_dev_rdma_t rdma, UNUSED uint32_t connection,
                                 UNUSED doca_dpa_dev_mmap_t mmap, UNUSED uint64_t address,
                                 UNUSED size_t length, UNUSED uint32_t flags) {}

static void empty(UNUSED uint64_t argument) {}

__attribute__((noinline)) static void repeat(dpa_lane *lane, const char *name,
                                             void (*volatile function)(uint64_t)) {
    struct wake_up own = {dpa_board_ring(), 0x7f12a4c08840u, 0x7f12a4c08880u, 0, 0};
    uint32_t times = (uint32_t)dpa_board_arg(1000);
    DPA_SPAN_IN(6, lane, "repeat", DPA_STR(subject, name));
    for (uint32_t i = 0; i < times; i++) {
        own.length = 64u << (i & 7);
        function((uintptr_t)&own);
    }
}

void dpa_board_kernel(void) {
    if (dpa_board_rank() != 0) return;
    dpa_trace_attach(dpa_board_ring());
    dpa_lane lane = dpa_lane_claim(dpa_board_ring(), 1);
    repeat(&lane, "empty", empty);
    repeat(&lane, "handler", wake);
    dpa_lane_release(&lane);
}
