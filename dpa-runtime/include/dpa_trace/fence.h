/* Records the application's own fences. Part of dpa_trace_auto.h.
 *
 * <dpaintrin.h> defines its write-backs, invalidates and other fences through the macro
 * __dpa_thread_fence, so redefining that one traces them all. The runtime's own fences were expanded
 * before this point, and are not recorded. */
#ifndef DPA_TRACE_FENCE_H
#define DPA_TRACE_FENCE_H

#include "thread.h"

#if defined(__dpa_thread_fence) && DPA__TRACE && !defined(DPA_TRACE_NO_FENCES)

/* A macro that has been redefined cannot be expanded any more, and the SDK's needs constants. So this
 * function keeps each of its 36 forms, and the optimiser keeps the one that a caller asks for. */
#define DPA__FENCE_IF(s, b, a)                                          \
    if (space == (int)(s) && before == (int)(b) && after == (int)(a)) { \
        __dpa_thread_fence(s, b, a);                                    \
    }
#define DPA__FENCES_AFTER(s, b) \
    DPA__FENCE_IF(s, b, __DPA_R) DPA__FENCE_IF(s, b, __DPA_W) DPA__FENCE_IF(s, b, __DPA_RW)
#define DPA__FENCES_OF(s) \
    DPA__FENCES_AFTER(s, __DPA_R) DPA__FENCES_AFTER(s, __DPA_W) DPA__FENCES_AFTER(s, __DPA_RW)

DPA__INLINE void dpa__sdk_fence(int space, int before, int after) {
    DPA__FENCES_OF(__DPA_HEAP)
    DPA__FENCES_OF(__DPA_MEMORY)
    DPA__FENCES_OF(__DPA_MMIO)
    DPA__FENCES_OF(__DPA_SYSTEM)
}

DPA__INLINE uint8_t dpa__space_of(int space) {
    return space == (int)__DPA_HEAP     ? DPA__SPACE_HEAP
           : space == (int)__DPA_MEMORY ? DPA__SPACE_MEMORY
           : space == (int)__DPA_MMIO   ? DPA__SPACE_MMIO
                                        : DPA__SPACE_SYSTEM;
}

DPA__INLINE uint8_t dpa__access_of(int access) {
    return access == (int)__DPA_R   ? DPA__ACCESS_R
           : access == (int)__DPA_W ? DPA__ACCESS_W
                                    : DPA__ACCESS_RW;
}

/* A loop that waits on memory makes a fence in each turn, which would flood the ring. So a fence is
 * left out if it repeats one of the last few, with no other event since. `place` is an address that
 * stands for this fence in the source. Says whether the fence is to be recorded. */
DPA__OUTLINE int dpa__is_new_fence(dpa_lane *lane, const char *place) {
    if (!dpa__records(lane, DPA__BIT_OF(DPA__CLASS_COMM))) return 0;
    struct dpa__thread *thread = dpa__thread_of(lane);
    uint32_t events = (uint32_t)dpa__events(lane->writer), newer = (uint32_t)(uintptr_t)place;
    int follows_fence = events && thread->events_after_fence == events;
    for (int at = 0; follows_fence && at < DPA__RECENT_FENCES; at++)
        if (thread->recent_fences[at] == newer) return 0;
    for (int at = 0; at < DPA__RECENT_FENCES; at++) {
        uint32_t older = follows_fence ? thread->recent_fences[at] : 0;
        thread->recent_fences[at] = newer;
        newer = older;
    }
    thread->events_after_fence = events + 1;
    return 1;
}

#undef __dpa_thread_fence
#define __dpa_thread_fence(space, before, after)                                         \
    __extension__({                                                                      \
        dpa__sdk_fence((int)(space), (int)(before), (int)(after));                       \
        static char dpa__place;                                                          \
        dpa_lane *dpa__here = DPA__HERE;                                                 \
        if (dpa__is_new_fence(dpa__here, &dpa__place))                                   \
            DPA__FORM_FENCE(dpa__cycles(), 0, dpa__here, dpa__space_of((int)(space)),    \
                            dpa__access_of((int)(before)), dpa__access_of((int)(after)), \
                            DPA__END);                                                   \
    })

#endif

#endif
