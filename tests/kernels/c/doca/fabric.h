/* What the stand-in's handles point to. A sync event's points to a uint64_t. */
#ifndef STAND_IN_FABRIC_H
#define STAND_IN_FABRIC_H

#include <stdint.h>

#define HANDLE(object) ((uint64_t)(uintptr_t)(object))

/* Also a channel. One thread uses it. */
struct completions {
    uint64_t entries[16], added, taken, acknowledged, armed;
    /* This many polls find nothing, whatever there is. */
    uint32_t delay;
};

/* A queue that is connected to itself. */
struct queue {
    struct completions completions;
    uint32_t sends, receives, delivered;
    uint64_t buffers[4];
};

#endif
