#ifndef STAND_IN_DOCA_CLOCK_H
#define STAND_IN_DOCA_CLOCK_H

#include <time.h>

#include "doca_dev.h"

enum { DOCA_CLOCK_HOST_REAL_TIME = 1, DOCA_CLOCK_NIC_DPA_TIMER = 2 };
struct doca_clock;
union doca_clock_timespec_t {
    struct timespec ts;
    uint64_t counter;
};

doca_error_t doca_clock_create(const struct doca_dev *device, struct doca_clock **clock);
doca_error_t doca_clock_get_crosstimestamp(const struct doca_clock *clock, uint64_t host_clock,
                                           uint64_t nic_clock, union doca_clock_timespec_t *host,
                                           union doca_clock_timespec_t *nic, uint64_t *error_ns);

#endif
