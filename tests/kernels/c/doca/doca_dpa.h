#ifndef STAND_IN_DOCA_DPA_H
#define STAND_IN_DOCA_DPA_H

#include <stddef.h>
#include <stdint.h>

#include "doca_dev.h"

struct doca_dpa;
struct doca_dpa_app;
struct doca_sync_event;
typedef void doca_dpa_func_t(void);
typedef uint64_t doca_dpa_dev_uintptr_t;

doca_error_t doca_dpa_create(struct doca_dev *device, struct doca_dpa **dpa);
doca_error_t doca_dpa_set_app(struct doca_dpa *dpa, struct doca_dpa_app *app);
doca_error_t doca_dpa_start(struct doca_dpa *dpa);
doca_error_t doca_dpa_peek_at_last_error(const struct doca_dpa *dpa);
doca_error_t doca_dpa_mem_alloc(struct doca_dpa *dpa, size_t size, doca_dpa_dev_uintptr_t *address);
doca_error_t doca_dpa_mem_free(struct doca_dpa *dpa, doca_dpa_dev_uintptr_t address);
doca_error_t doca_dpa_d2h_memcpy(struct doca_dpa *dpa, void *to, doca_dpa_dev_uintptr_t from,
                                 size_t size);
doca_error_t doca_dpa_h2d_memcpy(struct doca_dpa *dpa, doca_dpa_dev_uintptr_t to, void *from,
                                 size_t size);
/* The stand-in passes the kernel two uint64_t. */
doca_error_t doca_dpa_kernel_launch_update_set(struct doca_dpa *dpa, struct doca_sync_event *wait,
                                               uint64_t threshold, struct doca_sync_event *done,
                                               uint64_t value, unsigned int threads,
                                               doca_dpa_func_t *kernel, ...);

#endif
