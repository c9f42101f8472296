/* What barectf needs on the emulated board. */
#include <dpa_trace_board.h>

#include "platform.h"

static uint64_t read_clock(void *unused) { return (void)unused, dpa__cycles(); }
static void take_packet(void) {}

/* The image has no C library. */
void *memcpy(void *to, const void *from, size_t length) {
    for (size_t at = 0; at < length; at++) ((volatile char *)to)[at] = ((const char *)from)[at];
    return to;
}
