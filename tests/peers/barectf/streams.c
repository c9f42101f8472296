/* `streams LANES EVENTS` writes a stream of that many reference events for each lane. */
#include <stdio.h>
#include <stdlib.h>

#include "platform.h"

static FILE *file;
static uint64_t now;

/* Two lanes at a time are 8 to 23 ns apart, as those of `flood` are on two cores. */
static uint64_t read_clock(void *unused) { return (void)unused, now += 8 + (unsigned)rand() % 16; }

static void take_packet(void) {
    if (fwrite(packet, sizeof packet, 1, file) != 1) abort();
}

int main(int count, char **words) {
    if (count != 3) return 2;
    uint64_t events = strtoull(words[2], 0, 10);
    for (unsigned lane = 0; lane < (unsigned)atoi(words[1]); lane++) {
        char name[32];
        snprintf(name, sizeof name, "stream%u", lane);
        if (!(file = fopen(name, "wb"))) return 1;
        now = lane / 2 * events * 16;
        start();
        for (uint64_t i = 0; i < events; i++) barectf_trace_post(&context, i & 63, 64u << (i & 7));
        close_packet(0);
        if (fclose(file)) return 1;
    }
    return 0;
}
