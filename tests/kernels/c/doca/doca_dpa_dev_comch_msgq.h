#ifndef STAND_IN_DOCA_DPA_DEV_COMCH_MSGQ_H
#define STAND_IN_DOCA_DPA_DEV_COMCH_MSGQ_H

#include <stdint.h>

typedef uint64_t doca_dpa_dev_comch_consumer_completion_element_t;

void doca_dpa_dev_comch_producer_post_send_imm_only(uint64_t producer, uint32_t consumer,
                                                    const uint8_t *data, uint32_t length,
                                                    uint32_t flags);
int doca_dpa_dev_comch_consumer_get_completion(
    uint64_t queue, doca_dpa_dev_comch_consumer_completion_element_t *element);

#endif
