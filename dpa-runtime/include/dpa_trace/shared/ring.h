/* Attaching to a ring and leasing its lanes. It is the twin of ring.rs in the crate dpa-runtime, which
 * gives the reasons. */
#ifndef DPA_TRACE_SHARED_RING_H
#define DPA_TRACE_SHARED_RING_H

#include "selection.h"

#define DPA__PROBES 32u

DPA__INLINE int dpa__is_well_shaped(const struct dpa__header *header) {
    return header->lanes >= 1 && header->lanes <= DPA__MAX_LANES &&
           header->chunks >= DPA__MIN_CHUNKS && header->chunk_size >= DPA__MIN_CHUNK_SIZE &&
           header->chunk_size <= DPA__MAX_CHUNK_SIZE &&
           (header->chunk_size & (DPA__LINE - 1)) == 0 &&
           (uint64_t)header->chunks * header->chunk_size * header->lanes <= DPA__MAX_RING_BYTES;
}

DPA__INLINE struct dpa__status *dpa__statuses(struct dpa__ring *ring) {
    return (struct dpa__status *)&ring->claims[(ring->header.lanes + 7) & ~7u];
}

DPA__INLINE struct dpa__writer *dpa__writers(struct dpa__ring *ring) {
    return (struct dpa__writer *)(dpa__statuses(ring) + ring->header.lanes);
}

DPA__INLINE uint32_t dpa__lane_bits(uint32_t lanes) {
    uint32_t bits = 0;
    while (bits < lanes - 1) bits = bits << 1 | 1;
    return bits;
}

DPA__INLINE void dpa__write_startup(struct dpa__ring *ring, uint64_t timer, uint64_t cycle_hz) {
    /* Without one site there is no section, and its bounds do not link. */
    DPA__OWN_SITE(dpa_site, DPA__BOOKKEEPING, "runtime", "kernel", "");
    ring->startup.table_address = dpa__table();
    ring->startup.table_length = dpa__table_length();
    ring->startup.table_checksum = dpa__table_checksum();
    ring->startup.timer = timer;
    ring->startup.cycle_hz = cycle_hz;
    ring->startup.writers = (uintptr_t)dpa__writers(ring) - (uintptr_t)ring;
    /* The site's address is used here so that the compiler keeps the site. */
    if (dpa__table_length() <= DPA__MAX_TABLE && (uintptr_t)&dpa_site >= dpa__table())
        ring->startup.attached = (uintptr_t)ring;
    uint64_t lanes = (uint64_t)ring->header.lanes << 8 * DPA__LANES_IN_READY;
    uint64_t lane_bits = (uint64_t)dpa__lane_bits(ring->header.lanes) << 8 * DPA__LANE_BITS_IN_READY;
    dpa__publish_word(&ring->startup.ready, lane_bits | lanes | DPA__ENCODING);
    /* No host has formatted a static ring. */
    if (!dpa__load(&ring->header.boot_id)) {
        uint64_t cycles = dpa__cycles();
        uint64_t boot_id = (timer ^ (cycles << 32 | cycles >> 32)) | 1;
        dpa__publish_word(&ring->header.boot_id, boot_id);
    }
}

DPA__SHARED struct dpa__ring *dpa__attach(uint64_t address, uint64_t cycle_hz);

/* Checks the header, and has the first thread to come write what only the device knows. */
struct dpa__ring *DPA__DEFINE(dpa__attach)(uint64_t address, uint64_t cycle_hz) {
    struct dpa__ring *ring = (struct dpa__ring *)(uintptr_t)address;
    if (!address || address & (DPA__LINE - 1)) return NULL;
    dpa__invalidate();
    if (dpa__load(&ring->header.magic) != DPA__RING_MAGIC ||
        ring->header.version != DPA__RING_VERSION || !dpa__is_well_shaped(&ring->header))
        return NULL;
    if (!dpa__load(&ring->atomics.started)) {
        uint64_t timer = dpa__timer();
        if (!dpa__swap(&ring->atomics.started, 1)) dpa__write_startup(ring, timer, cycle_hz);
    }
    return dpa__table_length() <= DPA__MAX_TABLE ? ring : NULL;
}

/* Folds a thread's number onto the lanes without dividing. */
DPA__INLINE size_t dpa__preferred_lane(uint32_t thread, size_t lanes, size_t lane_bits) {
    size_t lane = (size_t)(int32_t)thread & lane_bits;
    return DPA__LIKELY(lane < lanes) ? lane : lane - lanes;
}

DPA__INLINE void dpa__begin(struct dpa__writer *w, uint32_t thread, int is_shared) {
    if (dpa__selects(w) && (is_shared || w->thread != thread)) {
        dpa__stop_expecting(w);
        dpa__units(w)->streak = 0;
    }
    if (w->thread != thread || w->kernel) {
        w->thread = thread;
        w->kernel = 0;
        dpa__set_pending(w, DPA__CONTEXT_DUE);
    }
    dpa__follow_control(w);
}

DPA__INLINE struct dpa__writer *dpa__try_lane(struct dpa__ring *ring, size_t lane, uint32_t thread,
                                              int is_preferred) {
    uint64_t before = dpa__swap(&ring->claims[lane], DPA__HELD);
    if (before == DPA__HELD) return NULL;
    /* The last holder may have run on another execution unit. */
    dpa__invalidate();
    struct dpa__writer *w = dpa__writers(ring) + lane;
    if (before != DPA__FREE && w->thread != thread) {
        dpa__swap(&ring->claims[lane], is_preferred ? DPA__WANTED : before);
        return NULL;
    }
    if (!w->ring) {
        w->ring = ring;
        w->due = DPA__CLOSED;
        w->status = dpa__statuses(ring) + lane;
        w->status->claim = &ring->claims[lane];
        w->status->slots = (uintptr_t)(dpa__writers(ring) + ring->header.lanes) +
                           (uint64_t)ring->header.chunks * ring->header.chunk_size * lane;
    }
    dpa__begin(w, thread, !is_preferred || before == DPA__WANTED);
    return w;
}

struct dpa__writer *DPA__DEFINE(dpa__claim_slowly)(uint64_t address, uint32_t thread) {
    struct dpa__ring *ring = dpa__attach(address, 0);
    if (!ring) return dpa__lane_of(NULL).writer;
    uint32_t lanes = ring->header.lanes;
    size_t lane = dpa__preferred_lane(thread, lanes, dpa__lane_bits(lanes));
    for (uint32_t probe = 0; probe < lanes && probe < DPA__PROBES; probe++) {
        struct dpa__writer *w = dpa__try_lane(ring, lane, thread, !probe);
        if (w) return dpa__make_current(w);
        lane = lane + 1 == lanes ? 0 : lane + 1;
    }
    dpa__increment(&ring->atomics.failed_claims);
    return dpa__lane_of(NULL).writer;
}

DPA__INLINE struct dpa__writer *dpa__claim_at(uintptr_t writer, uint32_t thread, struct dpa__ring *ring,
                                              uint64_t *claim) {
    uint64_t before = dpa__swap(claim, DPA__HELD);
    if (DPA__LIKELY((int64_t)before <= 0)) {
        /* The last holder may have run on another execution unit. */
        dpa__invalidate();
        struct dpa__writer *w = (struct dpa__writer *)(writer + ring->startup.writers);
        if (DPA__LIKELY(w->control == dpa__load(&ring->host.control) && w->thread == thread))
            return dpa__make_current(w);
    }
    if (before != DPA__HELD) dpa__swap(claim, before);
    return dpa__claim_slowly((uintptr_t)ring, thread);
}

DPA__INLINE struct dpa__writer *dpa__claim_quickly(struct dpa__ring *ring, size_t lane, uint32_t thread) {
    uintptr_t writer = (uintptr_t)ring + lane * sizeof(struct dpa__writer);
    return dpa__claim_at(writer, thread, ring, &ring->claims[lane]);
}

struct dpa__writer *DPA__DEFINE(dpa__claim_directly)(uintptr_t writer, uint32_t thread,
                                                     struct dpa__ring *ring, uint64_t *claim) {
    return dpa__claim_at(writer, thread, ring, claim);
}

struct dpa__writer *DPA__DEFINE(dpa__claim_folded)(struct dpa__ring *ring, uint32_t thread,
                                                   int is_sampled) {
    if (is_sampled) dpa__note_sampled(ring, dpa__stand_in(ring, thread), thread);
    uint64_t ready = dpa__load(&ring->startup.ready);
    size_t lanes = (uint16_t)(ready >> 8 * DPA__LANES_IN_READY);
    if (DPA__UNLIKELY(!lanes)) return dpa__claim_slowly((uintptr_t)ring, thread);
    size_t lane = dpa__preferred_lane(thread, lanes, ready >> 8 * DPA__LANE_BITS_IN_READY);
    return dpa__claim_quickly(ring, lane, thread);
}

struct dpa__writer *DPA__DEFINE(dpa__claim_first)(uint64_t address, uint32_t thread) {
    struct dpa__ring *ring = dpa__attach(address, 0);
    return ring ? dpa__claim_or_skip(ring, thread) : dpa__lane_of(NULL).writer;
}

#endif
