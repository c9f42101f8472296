/* The steps of main.rs, in C. */
#include <stdint.h>

uint64_t model_cycles(void);
void model_pass(uint64_t nanoseconds);
#define DPA__CYCLES model_cycles()
#include <dpa_trace.h>

dpa_lane c_claim(uint64_t ring, uint32_t thread) { return dpa_lane_claim(ring, thread); }

void c_step(dpa_lane *lane, uint32_t step, uint64_t n, const uint8_t *bytes, size_t length) {
    switch (step) {
    case 0: DPA_KERNEL_ENTER(lane, "one", (uint32_t)n, 2); break;
    case 1: DPA_KERNEL_ENTER(lane, "other", (uint32_t)n, 2); break;
    case 2: DPA_KERNEL_EXIT(lane, DPA_EXIT_RETURN); break;
    case 3: dpa_lane_release(lane); break;
    case 4: DPA_WAIT_BEGIN(lane, n, n, n); break;
    case 5: DPA_WAIT_END(lane, n); break;
    case 6: DPA_ERROR(lane, "error"); break;
    case 7: DPA_POLL_BEGIN(lane, n); break;
    case 8: dpa_lane_flush(lane); break;
    case 9: DPA_EVENT(lane, "bytes", DPA_BYTES_MAX(bytes, bytes, length, 200)); break;
    case 10: {
        DPA_SPAN_IN(1, lane, "span", DPA_I64(n, (int64_t)n));
        DPA_KERNEL_YIELD(lane);
        break;
    }
    case 11: (void)DPA_SPAN_BEGIN(lane, "open"); break;
    case 12:
        DPA_EVENT(lane, "small", DPA_U8(a, (uint8_t)n), DPA_U16(b, (uint16_t)n),
                  DPA_I16(c, (int16_t)n), DPA_I32(d, (int32_t)n), DPA_FIX32(e, (uint32_t)n));
        break;
    case 13: DPA_EVENT(lane, "stamp", DPA_U64(truth, n)); break;
    case 14: DPA_KERNEL_YIELD(lane); break;
    case 15: {
        dpa_span first = DPA_SPAN_BEGIN(lane, "request", DPA_U8(n, 1));
        dpa_span second = DPA_SPAN_BEGIN(lane, "request", DPA_U8(n, 2));
        dpa_span_end(&first);
        dpa_span_end(&second);
        break;
    }
    case 16: {
        DPA_UNIT(lane, "unit", DPA_U64(n, n));
        DPA_EVENT(lane, "plain", DPA_U64(n, n));
        model_pass(n % 3 * 40000);
        break;
    }
    case 17: (void)DPA_UNIT_BEGIN(lane, "unit", DPA_U64(n, n)); break;
    case 18: DPA_KERNEL_EXIT(lane, DPA_EXIT_RESCHEDULE); break;
    default: DPA_EVENT(lane, "plain", DPA_U64(n, n));
    }
}
