/* Tells a spin from other empty polls. Part of dpa_trace/doca.h.
 *
 * A loop that drains a queue ends with one empty poll, and may go on to the next queue. So a spin
 * begins only when the same queue is empty again, with no event in between. */
#ifndef DPA_TRACE_SPIN_H
#define DPA_TRACE_SPIN_H

#include "lane.h"

/* In a spin, the lane's word `misses` has these two flags above the count of empty polls. */
#define DPA__SPINNING (1u << 31)
#define DPA__YIELDED (1u << 30)
#define DPA__MISSES (DPA__YIELDED - 1)

/* Before one, it has a byte for the count, the low byte of the lane's events, and a queue's hash.
 * The queue is replaced at each power of two, which finds a round of up to 127 queues. */
DPA__OUTLINE int dpa__begins_spin(struct dpa__writer *w, uint64_t queue) {
    uint32_t events = (uint8_t)dpa__events(w), hash = (uint32_t)(queue * 0x9e3779b97f4a7c15u >> 50);
    uint32_t count = (uint8_t)(w->misses >> 8) == events ? (uint8_t)w->misses + 1u : 1;
    uint32_t remembered = w->misses >> 16;
    dpa__touch(w);
    if ((count > 1 && hash == remembered) || count == UINT8_MAX) {
        w->misses = DPA__SPINNING | count;
        return 1;
    }
    w->misses = (count & (count - 1) ? remembered : hash) << 16 | events << 8 | count;
    return 0;
}

/* Counts an empty poll, and says whether a spin begins with it. */
DPA__INLINE int dpa__missed(dpa_lane *lane, uint64_t queue) {
    struct dpa__writer *w = lane->writer;
    if (!(w->misses & DPA__SPINNING)) return w->ring && dpa__begins_spin(w, queue);
    uint32_t count = w->misses & DPA__MISSES;
    w->misses = DPA__SPINNING | (count + (count != DPA__MISSES));
    return 0;
}

/* Whether a yield is the first since a spin's last poll. */
DPA__INLINE int dpa__yields_in_spin(dpa_lane *lane) {
    if ((lane->writer->misses & ~DPA__MISSES) != DPA__SPINNING) return 0;
    lane->writer->misses |= DPA__YIELDED;
    return 1;
}

/* A loop that yields after each poll is a spin too, so the event of its first yield does not count
 * as one in between. `before` is the lane's word before that event. */
DPA__INLINE void dpa__keep_counting(dpa_lane *lane, uint32_t before) {
    struct dpa__writer *w = lane->writer;
    if (before && !(before & DPA__SPINNING) && (uint8_t)(dpa__events(w) - (before >> 8)) <= 1)
        w->misses = (before & ~0xff00u) | (uint32_t)(uint8_t)dpa__events(w) << 8;
}

/* The empty polls of the spin that ends here, or 0 if there was none. */
DPA__INLINE uint32_t dpa__take_misses(dpa_lane *lane) {
    uint32_t misses = lane->writer->misses;
    if (misses) lane->writer->misses = 0;
    return misses & DPA__SPINNING ? misses & DPA__MISSES : 0;
}

#endif
