#ifndef STAND_IN_DOCA_SYNC_EVENT_H
#define STAND_IN_DOCA_SYNC_EVENT_H

#include "doca_dpa.h"

doca_error_t doca_sync_event_create(struct doca_sync_event **event);
doca_error_t doca_sync_event_add_publisher_location_dpa(struct doca_sync_event *event,
                                                        struct doca_dpa *dpa);
doca_error_t doca_sync_event_add_subscriber_location_dpa(struct doca_sync_event *event,
                                                         struct doca_dpa *dpa);
doca_error_t doca_sync_event_add_subscriber_location_cpu(struct doca_sync_event *event,
                                                         struct doca_dev *device);
doca_error_t doca_sync_event_start(struct doca_sync_event *event);
doca_error_t doca_sync_event_get_dpa_handle(struct doca_sync_event *event, struct doca_dpa *dpa,
                                            uint64_t *handle);
doca_error_t doca_sync_event_get(struct doca_sync_event *event, uint64_t *value);

#endif
