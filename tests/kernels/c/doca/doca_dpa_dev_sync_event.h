#ifndef STAND_IN_DOCA_DPA_DEV_SYNC_EVENT_H
#define STAND_IN_DOCA_DPA_DEV_SYNC_EVENT_H

#include <stdint.h>

void doca_dpa_dev_sync_event_wait_gt(uint64_t event, uint64_t value, uint64_t mask);
void doca_dpa_dev_sync_event_update_set(uint64_t event, uint64_t value);
void doca_dpa_dev_sync_event_update_add(uint64_t event, uint64_t value);

#endif
