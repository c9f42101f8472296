/* Opens the agent for the image in the first file. Then it plays the device, by copying in all that the
 * device wrote to the ring dump in the second file. */
#include <dpa_trace/layout.h>
#include <dpa_trace_agent.h>
#include <stdio.h>
#include <string.h>

static _Alignas(64) union {
    struct dpa__header header;
    char bytes[1 << 16];
} dump, heap;

static int read_heap(void *context, uint64_t address, void *to, size_t size) {
    return memcpy(to, (void *)address, size) == context;
}

static int write_heap(void *context, uint64_t address, const void *from, size_t size) {
    return memcpy((void *)address, from, size) == context;
}

int main(int count, char **words) {
    FILE *file = count == 3 ? fopen(words[2], "rb") : NULL;
    size_t size = file ? fread(dump.bytes, 1, sizeof dump.bytes, file) : 0;
    struct dpa_agent_config config = {
        .address = (uint64_t)heap.bytes, .size = size, .lanes = dump.header.lanes,
        .timer_hz = dump.header.timer_hz, .cycle_hz = 1000000000, .image_path = words[1],
        .read = read_heap, .write = write_heap, .name = "replay", .save_path = "saved.dpt",
    };
    dpa_agent *agent;
    if (dpa_agent_open(&config, &agent)) return fprintf(stderr, "%s\n", dpa_agent_error()), 1;
    /* A device takes no ring of another version. */
    if (dpa_agent_ring(agent) != config.address || heap.header.version != dump.header.version) return 2;
    heap.header.chunks = dump.header.chunks;
    heap.header.chunk_size = dump.header.chunk_size;
    memcpy(heap.bytes + sizeof heap.header, dump.bytes + sizeof heap.header, size - sizeof heap.header);
    return dpa_agent_close(agent) ? 3 : 0;
}
