#ifndef STAND_IN_DOCA_DEV_H
#define STAND_IN_DOCA_DEV_H

#include <stdint.h>

typedef enum { DOCA_SUCCESS, DOCA_ERROR_NO_MEMORY } doca_error_t;
struct doca_dev;
struct doca_devinfo;

doca_error_t doca_devinfo_create_list(struct doca_devinfo ***list, uint32_t *count);
doca_error_t doca_dev_open(struct doca_devinfo *info, struct doca_dev **device);

#endif
