/* Finds a unit's histogram. It is the twin of histogram.rs in the crate dpa-runtime. */
#ifndef DPA_TRACE_SHARED_HISTOGRAM_H
#define DPA_TRACE_SHARED_HISTOGRAM_H

#include "../unit.h"

DPA__SHARED struct dpa__histogram *dpa__find_histogram(struct dpa__writer *w, uint64_t key);

struct dpa__histogram *DPA__DEFINE(dpa__find_histogram)(struct dpa__writer *w, uint64_t key) {
    struct dpa__histogram *first = (struct dpa__histogram *)dpa__units(w)->histograms;
    struct dpa__histogram *fallback = first;
    uint32_t count = w->ring->header.histograms;
    for (uint32_t index = 1; index < count; index++) {
        struct dpa__histogram *histogram = first + index;
        uint64_t found = dpa__load(&histogram->key);
        if (found == key) return histogram;
        if (!found && fallback != first && index >= count >> 1) break;
        if (!found && !dpa__swap(&histogram->is_taken, 1)) {
            dpa__swap(&histogram->key, key);
            return histogram;
        }
        if (!((found ^ key) & ~(uint64_t)DPA__KEY_LANE)) fallback = histogram;
    }
    return fallback;
}

/* Makes `unit` count in the histogram for the site whose address has these low 20 bits. */
DPA__INLINE void dpa__choose_histogram(struct dpa__writer *w, struct dpa__unit *unit, uint64_t site,
                                       uint32_t function) {
    uint64_t stripe = dpa__lane_number(w) & DPA__STRIPE_BITS;
    uint64_t key = (dpa__site_id(site) + 1u) | stripe << 16 | (uint64_t)function << 32;
    if (unit->key == key) return;
    unit->key = key;
    unit->buckets = (uintptr_t)dpa__find_histogram(w, key)->buckets;
}

#endif
