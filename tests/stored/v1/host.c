/* An application against the agent of the first release. It is never to be edited. */
#include <dpa_trace.h>
#include <dpa_trace_agent.h>
#include <string.h>

static _Alignas(64) uint64_t heap[8192];

uint64_t dpa_trace_port_timer(void) { return 1; }
void dpa_trace_port_write_back(void) {}
void dpa_trace_port_invalidate(void) {}
void **dpa_trace_port_current_lane(void) { return NULL; }
void dpa_trace_port_stack(uintptr_t bounds[2]) { bounds[0] = bounds[1] = 0; }

static int read_heap(void *context, uint64_t address, void *to, size_t size) {
    return memcpy(to, (void *)address, size) == context;
}

static int write_heap(void *context, uint64_t address, const void *from, size_t size) {
    return memcpy((void *)address, from, size) == context;
}

static int launch(uint64_t ring) {
    dpa_lane lane = dpa_lane_claim(ring, 0);
    DPA_KERNEL_ENTER(&lane, "promise", 0, 1);
    DPA_EVENT(&lane, "masked");
    DPA_KERNEL_EXIT(&lane, DPA_EXIT_RETURN);
    return 0;
}

int main(void) {
    struct dpa_agent_config config = {
        .address = (uint64_t)heap, .size = sizeof heap, .lanes = 1, .rank = 2,
        .timer_hz = 1000000, .cycle_hz = 1000000000, .flags = DPA_AGENT_CRIT | DPA_AGENT_HAS_RANK,
        .read = read_heap, .write = write_heap, .name = "promise", .save_path = "saved.dpt",
    };
    dpa_agent *agent;
    return dpa_agent_open(&config, &agent) || dpa_agent_clock_pair(agent, 1, 1, 1) ||
           dpa_agent_declare(agent, 1, DPA_AGENT_QUEUE, "out", 2) ||
           dpa_agent_wait_for_reader(agent, 0) != DPA_AGENT_TIMED_OUT ||
           launch(dpa_agent_ring(agent)) || dpa_agent_mark(agent, DPA_AGENT_INSTANT, "done", 7) ||
           dpa_agent_poll(agent, 0) || !strstr(dpa_agent_save_path(agent), "saved.dpt") ||
           dpa_agent_device_failed(agent) || dpa_agent_close(agent) || *dpa_agent_error();
}
