/* The ring, format version 1, as the crate dpa-wire defines it. Part of dpa_trace.h. */
#ifndef DPA_TRACE_LAYOUT_H
#define DPA_TRACE_LAYOUT_H

#include <stddef.h>
#include <stdint.h>

#define DPA__VERSION 1
#define DPA__RING_MAGIC 0x474e49522d415044u /* "DPA-RING" */
#define DPA__SITE_MAGIC 0x45544953u         /* "SITE" */
#define DPA__LINE 64u
#define DPA__MAX_LANES 4096u
#define DPA__MAX_TABLE (1u << 20)
#define DPA__NO_KERNEL 0xffffu

/* The flags of the control word. */
enum { DPA__STOP = 1, DPA__EAGER = 2, DPA__FREEZE = 4 };

/* What a lane's slow path owes. */
enum {
    DPA__ANCHOR_DUE = 1,
    DPA__CONTEXT_DUE = 2,
    DPA__STOPPED = 4,
    DPA__KERNEL_LEFT = 8,
    DPA__CRASHING = 16
};

struct dpa__ring {
    /* Written once, by the loader. */
    uint64_t magic;
    uint32_t version, lanes, chunks, chunk_size;
    uint64_t timer_hz, cycle_hz, boot_id, reserved[2];
    uint8_t image_hash[32], elf_sha256[32];
    /* Written once, by the first thread. */
    uint64_t ready, table_address, table_length, table_checksum, timer, measured_hz, unused[2];
    /* Written only by the host. */
    uint64_t control, host_only[7];
    /* Changed only by atomics. */
    uint64_t started, failed_claims, frozen, laneless_faults, atomics_only[4];
    uint64_t claims[];
};

struct dpa__status {
    uint64_t position, events, dropped, faults, reserved[4];
};

struct dpa__chunk {
    uint64_t sequence, events, cycles, timer;
    uint32_t window, used, thread, mask, depth;
    uint16_t kernel;
    uint8_t flags, reserved;
};

struct dpa__writer {
    uintptr_t cursor, limit;
    uint64_t cycles, events;
    uint32_t mask, depth;
    uintptr_t chunk, end, anchored;
    struct dpa__ring *ring;
    uintptr_t slots;
    uint64_t sequence, timer;
    struct dpa__status *status;
    uint64_t *claim;
    uint32_t thread;
    uint16_t kernel;
    uint8_t flags, due;
    uint32_t misses;
    uint16_t calls, skipped_calls;
};

/* The start of a descriptor. Its text follows. */
struct dpa__site {
    uint32_t magic;
    uint16_t length;
    uint8_t flags, version;
    uint32_t line, column;
};

_Static_assert(sizeof(void *) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "dpa-trace supports 64-bit little-endian machines only");
_Static_assert(offsetof(struct dpa__ring, claims) == 5 * DPA__LINE &&
                   sizeof(struct dpa__status) == DPA__LINE && sizeof(struct dpa__chunk) == 56 &&
                   sizeof(struct dpa__writer) == 2 * DPA__LINE,
               "the ring's structures must not be packed or padded");

#endif
