#define _GNU_SOURCE
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "doca_clock.h"
#include "doca_dpa_dev.h"
#include "doca_sync_event.h"
#include "dpaintrin.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define SUCCEED(...)         \
    {                        \
        __VA_ARGS__;         \
        return DOCA_SUCCESS; \
    }

struct doca_sync_event {
    uint64_t value;
};

/* dpacc would define it, under the name that it is given. */
struct doca_dpa_app *app;

static struct {
    void (*kernel)(uint64_t, uint64_t);
    uint64_t arguments[2], value;
    struct doca_sync_event *done;
    unsigned int threads, finished;
} launch;
static _Thread_local unsigned int rank;

static uint64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The DPA's rates: 1.8 GHz and 1 MHz. */
uint64_t stand_in_cycles(void) { return nanoseconds() * 9 / 5; }
uint64_t stand_in_time(void) { return nanoseconds() / 1000; }

unsigned int doca_dpa_dev_thread_rank(void) { return rank; }
unsigned int doca_dpa_dev_num_threads(void) { return launch.threads; }
void doca_dpa_dev_yield(void) { usleep(50); }

static void *run(void *number) {
    rank = (unsigned int)(uintptr_t)number;
    launch.kernel(launch.arguments[0], launch.arguments[1]);
    if (__atomic_add_fetch(&launch.finished, 1, __ATOMIC_ACQ_REL) == launch.threads)
        __atomic_store_n(&launch.done->value, launch.value, __ATOMIC_RELEASE);
    return NULL;
}

doca_error_t doca_dpa_kernel_launch_update_set(struct doca_dpa *dpa, struct doca_sync_event *wait,
                                               uint64_t threshold, struct doca_sync_event *done,
                                               uint64_t value, unsigned int threads,
                                               doca_dpa_func_t *kernel, ...) {
    va_list arguments;
    va_start(arguments, kernel);
    for (int at = 0; at < 2; at++) launch.arguments[at] = va_arg(arguments, uint64_t);
    va_end(arguments);
    launch.kernel = (void (*)(uint64_t, uint64_t))kernel;
    launch.done = done, launch.value = value, launch.threads = threads;
    for (uintptr_t number = 0; number < threads; number++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, run, (void *)number)) return DOCA_ERROR_NO_MEMORY;
    }
    return DOCA_SUCCESS;
}

static struct doca_devinfo *devices[1];
doca_error_t doca_devinfo_create_list(struct doca_devinfo ***list, uint32_t *count)
    SUCCEED(*list = devices, *count = 1)
doca_error_t doca_dev_open(struct doca_devinfo *info, struct doca_dev **device)
    SUCCEED(*device = NULL)
doca_error_t doca_dpa_create(struct doca_dev *device, struct doca_dpa **dpa) SUCCEED(*dpa = NULL)
doca_error_t doca_dpa_set_app(struct doca_dpa *dpa, struct doca_dpa_app *chosen) SUCCEED()
doca_error_t doca_dpa_start(struct doca_dpa *dpa) SUCCEED()
doca_error_t doca_dpa_peek_at_last_error(const struct doca_dpa *dpa) SUCCEED()

/* Neither zeroed nor aligned to a line. */
doca_error_t doca_dpa_mem_alloc(struct doca_dpa *dpa, size_t size, uint64_t *address)
    SUCCEED(*address = (uintptr_t)memset(malloc(size + 8), 0xa5, size + 8) + 8)
doca_error_t doca_dpa_mem_free(struct doca_dpa *dpa, uint64_t address)
    SUCCEED(free((void *)(uintptr_t)(address - 8)))
doca_error_t doca_dpa_d2h_memcpy(struct doca_dpa *dpa, void *to, uint64_t from, size_t size)
    SUCCEED(memcpy(to, (void *)(uintptr_t)from, size))
doca_error_t doca_dpa_h2d_memcpy(struct doca_dpa *dpa, uint64_t to, void *from, size_t size)
    SUCCEED(memcpy((void *)(uintptr_t)to, from, size))

doca_error_t doca_sync_event_create(struct doca_sync_event **event)
    SUCCEED(*event = calloc(1, sizeof **event))
doca_error_t doca_sync_event_add_publisher_location_dpa(struct doca_sync_event *event,
                                                        struct doca_dpa *dpa) SUCCEED()
doca_error_t doca_sync_event_add_subscriber_location_dpa(struct doca_sync_event *event,
                                                         struct doca_dpa *dpa) SUCCEED()
doca_error_t doca_sync_event_add_subscriber_location_cpu(struct doca_sync_event *event,
                                                         struct doca_dev *device) SUCCEED()
doca_error_t doca_sync_event_start(struct doca_sync_event *event) SUCCEED()
doca_error_t doca_sync_event_get_dpa_handle(struct doca_sync_event *event, struct doca_dpa *dpa,
                                            uint64_t *handle) SUCCEED(*handle = (uintptr_t)event)
doca_error_t doca_sync_event_get(struct doca_sync_event *event, uint64_t *value)
    SUCCEED(*value = __atomic_load_n(&event->value, __ATOMIC_ACQUIRE))

doca_error_t doca_clock_create(const struct doca_dev *device, struct doca_clock **clock)
    SUCCEED(*clock = NULL)
doca_error_t doca_clock_get_crosstimestamp(const struct doca_clock *clock, uint64_t host_clock,
                                           uint64_t nic_clock, union doca_clock_timespec_t *host,
                                           union doca_clock_timespec_t *nic, uint64_t *error_ns)
    SUCCEED(clock_gettime(CLOCK_REALTIME, &host->ts), clock_gettime(CLOCK_MONOTONIC, &nic->ts),
            *error_ns = 1000)
