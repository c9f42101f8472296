/* Attaching to a ring and leasing its lanes. Part of dpa_trace.h, and the twin of ring.rs in the
 * crate dpa-runtime. */
#ifndef DPA_TRACE_RING_H
#define DPA_TRACE_RING_H

#include "writer.h"

#define DPA__PROBES 32u

DPA__INLINE int dpa__is_well_shaped(const struct dpa__ring *ring) {
    return ring->lanes >= 1 && ring->lanes <= DPA__MAX_LANES && ring->chunks >= 2 &&
           ring->chunk_size >= 256 && ring->chunk_size <= 1u << 16 &&
           (ring->chunk_size & (DPA__LINE - 1)) == 0 &&
           (uint64_t)ring->chunks * ring->chunk_size * ring->lanes <= (uint64_t)1 << 36;
}

/* Checks the header, and has the first thread to come write what only the device knows. */
DPA__OUTLINE struct dpa__ring *dpa__attach(uint64_t address, uint64_t cycle_hz) {
    struct dpa__ring *ring = (struct dpa__ring *)(uintptr_t)address;
    if (!address || address & (DPA__LINE - 1)) return NULL;
    dpa__invalidate();
    if (dpa__load(&ring->magic) != DPA__RING_MAGIC || ring->version != DPA__VERSION ||
        !dpa__is_well_shaped(ring))
        return NULL;
    if (!dpa__load(&ring->started)) {
        uint64_t timer = dpa__timer();
        if (!dpa__swap(&ring->started, 1)) {
            ring->table_address = dpa__table();
            ring->table_length = dpa__table_length();
            ring->table_checksum = dpa__table_checksum();
            ring->timer = timer;
            ring->measured_hz = cycle_hz;
            dpa__publish_word(&ring->ready, 1);
            /* No host has formatted a static ring. */
            if (!dpa__load(&ring->boot_id)) {
                uint64_t cycles = dpa__cycles();
                dpa__publish_word(&ring->boot_id, (timer ^ (cycles << 32 | cycles >> 32)) | 1);
            }
        }
    }
    return dpa__table_length() <= DPA__MAX_TABLE ? ring : NULL;
}

/* Folds a thread's number onto the lanes without dividing. */
DPA__INLINE uint32_t dpa__preferred_lane(uint32_t thread, uint32_t lanes) {
    if (thread < lanes) return thread;
    uint32_t mask = 0;
    while (mask < lanes - 1) mask = mask << 1 | 1;
    thread &= mask;
    return thread < lanes ? thread : thread - lanes;
}

DPA__OUTLINE struct dpa__writer *dpa__claim(struct dpa__ring *ring, uint32_t thread) {
    uint32_t lanes = ring->lanes, lane = dpa__preferred_lane(thread, lanes);
    for (uint32_t probe = 0; probe < lanes && probe < DPA__PROBES; probe++) {
        if (dpa__swap(&ring->claims[lane], 1)) {
            lane = lane + 1 == lanes ? 0 : lane + 1;
            continue;
        }
        /* The last holder may have run on another execution unit. */
        dpa__invalidate();
        struct dpa__status *statuses = (struct dpa__status *)&ring->claims[(lanes + 7) & ~7u];
        struct dpa__writer *writers = (struct dpa__writer *)(statuses + lanes), *w = writers + lane;
        if (!w->ring) {
            w->ring = ring;
            w->claim = &ring->claims[lane];
            w->status = statuses + lane;
            w->slots =
                (uintptr_t)(writers + lanes) + (uint64_t)ring->chunks * ring->chunk_size * lane;
        }
        dpa__begin(w, thread);
        void **current = dpa__current();
        if (current) *current = w;
        return w;
    }
    dpa__increment(&ring->failed_claims);
    return NULL;
}

#endif
