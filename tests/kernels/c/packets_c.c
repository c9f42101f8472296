/* The kernel `packets`, in C, and as a handler that loops and never leaves. Each packet is a span
 * that is marked as a unit of work. */
#include <dpa_trace_board.h>

enum { TCP = 6, GRE = 47 };

/* Stands for a walk through a table that has no index. */
static void find_tunnel(dpa_lane *lane) {
    DPA_SPAN(lane, "find_tunnel");
    for (uint64_t start = dpa_board_now_us(); dpa_board_now_us() - start < 500;) continue;
}

static void on_packet(dpa_lane *lane, uint64_t id) {
    uint8_t proto = id % 100000 == 7777 ? GRE : TCP;
    uint32_t len = id % 200 == 3 ? 9000 : 1500;
    DPA_UNIT(lane, "on_packet", DPA_U32(len, len));
    DPA_EVENT(lane, "receive", DPA_U64(id, id), DPA_U8(proto, proto), DPA_U32(len, len));
    if (proto == GRE) find_tunnel(lane);
    volatile uint64_t sum = id;
    for (uint32_t word = 0; word < len / 8; word++) sum = (sum << 5 | sum >> 59) ^ word;
    DPA_EVENT(lane, "send", DPA_HEX(checksum, (uint16_t)sum));
}

void dpa_board_kernel(void) {
    uint64_t each = dpa_board_arg((uint64_t)1 << 40), first = dpa_board_rank() * each;
    dpa_lane lane = dpa_lane_claim(dpa_board_ring(), dpa_board_rank());
    DPA_KERNEL_ENTER(&lane, "packets", dpa_board_rank(), dpa_board_count());
    for (uint64_t id = first; id < first + each && !dpa_board_stop_requested(); id++) on_packet(&lane, id);
    DPA_KERNEL_EXIT(&lane, DPA_EXIT_FINISH);
}
