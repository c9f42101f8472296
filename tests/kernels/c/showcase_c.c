/* The kernel `showcase`, as far as C has its types. */
#include <dpa_trace_board.h>

#include "vocabulary.h"

static void record_fields(dpa_lane *lane) {
    static const uint8_t raw[] = {0, 255}, three[] = {1, 2, 3};
    DPA_EVENT(lane, "limits", DPA_U64(big, (1ull << 53) + 1), DPA_U64(max, UINT64_MAX),
              DPA_I64(min, INT64_MIN), DPA_I8(byte, -128), DPA_BOOL(yes, 256));
    DPA_EVENT(lane, "floats", DPA_F32(third, 0.3f), DPA_F64(huge, 1e300),
              DPA_F64(nan, __builtin_nan("")), DPA_F32(low, -__builtin_inff()));
    DPA_EVENT_IN(3, lane, "hints", DPA_HEX(flags, 0xbeef), DPA_FIX64(address, 0x80000000),
                 DPA_ENUM(state, 7, DPA_NAME(0, idle) DPA_NAME(1, busy) DPA_NAME(7, done)),
                 DPA_ENUM(other, -1, DPA_NAME(0, idle)));
    DPA_EVENT(lane, "a \"name\" \033[31m<b>", DPA_STR(text, "line\n\033[2J\xe2\x80\xae\\"),
              DPA_BYTES(raw, raw, sizeof raw));
    DPA_EVENT(lane, "bounds", DPA_STR_MAX(text, "abc\xc3\xa9!", 4), DPA_BYTES_MAX(raw, three, 3, 2),
              DPA_BYTES_MAX(list, "\7\7\7", 3, 2));
}

void dpa_board_kernel(void) {
    dpa_lane lane = dpa_lane_claim(dpa_board_ring(), dpa_board_rank());
    DPA_KERNEL_ENTER_LAUNCH(&lane, "showcase", dpa_board_rank(), dpa_board_count(), 7);
    record_vocabulary(&lane, 5);
    record_fields(&lane);

    dpa_span outer = DPA_SPAN_BEGIN(&lane, "outer"), inner = DPA_SPAN_BEGIN(&lane, "inner");
    dpa_span_end(&outer);
    dpa_span_end(&inner);
    dpa_span_end(&inner);
    DPA_SPAN(&lane, "left_open");
    DPA_KERNEL_EXIT(&lane, DPA_EXIT_RESCHEDULE);
    DPA_EVENT(&lane, "after_exit");
}
