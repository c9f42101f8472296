#ifndef STAND_IN_DOCA_DPA_DEV_H
#define STAND_IN_DOCA_DPA_DEV_H

#include <stddef.h>
#include <stdint.h>

#define __dpa_global__

typedef uint64_t doca_dpa_dev_completion_t;
typedef uint64_t doca_dpa_dev_completion_element_t;
typedef uint64_t doca_dpa_dev_notification_completion_t;

unsigned int doca_dpa_dev_thread_rank(void);
unsigned int doca_dpa_dev_num_threads(void);
void doca_dpa_dev_yield(void);
void doca_dpa_dev_thread_finish(void);
void doca_dpa_dev_thread_reschedule(void);
void doca_dpa_dev_thread_notify(doca_dpa_dev_notification_completion_t target);

int doca_dpa_dev_get_completion(doca_dpa_dev_completion_t queue,
                                doca_dpa_dev_completion_element_t *element);
int doca_dpa_dev_get_completion_type(doca_dpa_dev_completion_element_t element);
uint32_t doca_dpa_dev_completion_element_get_wqe_counter(doca_dpa_dev_completion_element_t element);
uint32_t
doca_dpa_dev_completion_element_get_error_syndrome(doca_dpa_dev_completion_element_t element);
void doca_dpa_dev_completion_ack(doca_dpa_dev_completion_t queue, uint64_t count);
void doca_dpa_dev_completion_request_notification(doca_dpa_dev_completion_t queue);

#endif
