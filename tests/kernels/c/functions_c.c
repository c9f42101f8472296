/* Has no event but its enter and exit: the compiler reports its calls. With --arg 1 it panics in the
 * innermost, and with 2 it traps there. */
// cflags: -finstrument-functions
#include <dpa_trace_board.h>
#include <dpa_trace_functions.h>

__attribute__((noinline)) static uint64_t leaf(void) {
    dpa_lane lane = dpa_lane_current();
    DPA_BOARD_ASSERT(&lane, dpa_board_arg(0) != 1);
    volatile uint64_t *volatile nowhere = (uint64_t *)0x18;
    return dpa_board_arg(0) == 2 ? *nowhere : 1;
}

static inline __attribute__((always_inline)) uint64_t inlined(void) { return leaf(); }

__attribute__((noinline)) static uint64_t fibonacci(uint32_t n) {
    return n < 2 ? inlined() : fibonacci(n - 1) + fibonacci(n - 2);
}

void dpa_board_kernel(void) {
    dpa_lane lane = dpa_lane_claim(dpa_board_ring(), dpa_board_rank());
    DPA_KERNEL_ENTER(&lane, "functions", dpa_board_rank(), dpa_board_count());
    DPA_BOARD_ASSERT(&lane, fibonacci(2) == 2);
    DPA_KERNEL_EXIT(&lane, DPA_EXIT_FINISH);
}
