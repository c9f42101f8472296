/* Device code that claims its own lane. lane.rs and explicit.rs call it. */
#include "knock_out.h"

#include <dpa_trace.h>
#include <dpa_trace/ordinal.h>

bool explicit_claim(dpa_lane *lane, uint64_t ring, uint32_t thread) {
    *lane = dpa_lane_claim(ring, thread);
    return dpa_lane_is_armed(lane);
}

void explicit_data(dpa_lane *lane, uint64_t value, const uint8_t *filler, size_t length) {
    DPA_EVENT(lane, "data", DPA_U64(value, value), DPA_BYTES(filler, filler, length));
}

void explicit_wait(dpa_lane *lane, uint64_t value) {
    DPA_WAIT_BEGIN(lane, 0, 0, 0, DPA_U64(value, value));
}

void explicit_exit(dpa_lane *lane, uint64_t value) {
    DPA_KERNEL_EXIT(lane, DPA_EXIT_RESCHEDULE, DPA_U64(value, value));
}

void explicit_finish(dpa_lane *lane, uint64_t value) {
    DPA_KERNEL_EXIT(lane, DPA_EXIT_FINISH, DPA_U64(value, value));
}

void explicit_enter(dpa_lane *lane, uint64_t value) {
    DPA_KERNEL_ENTER(lane, "kernel", 0, 0, DPA_U64(value, value));
}

void explicit_unit(dpa_lane *lane, uint64_t value, uint64_t nanoseconds) {
    DPA_UNIT(lane, "unit", DPA_U64(value, value));
    explicit_data(lane, value, NULL, 0);
    weak_pass(nanoseconds);
}

void explicit_flush(dpa_lane *lane) { dpa_lane_flush(lane); }

void explicit_error(dpa_lane *lane, uint64_t value) {
    DPA_ERROR(lane, "error", DPA_U64(value, value));
}

void explicit_add_statics(void) { weak_add_static(dpa__queues, sizeof dpa__queues); }

uint64_t explicit_next_ordinal(uint64_t queue) { return dpa__next_ordinal(queue, 0); }
