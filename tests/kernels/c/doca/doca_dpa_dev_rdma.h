#ifndef STAND_IN_DOCA_DPA_DEV_RDMA_H
#define STAND_IN_DOCA_DPA_DEV_RDMA_H

#include "doca_dpa_dev.h"

enum { DOCA_DPA_DEV_SUBMIT_FLAG_FLUSH = 1, DOCA_DPA_DEV_SUBMIT_FLAG_OPTIMIZE_REPORTS = 2 };

#ifdef OLD_DOCA
#define STAND_IN_QUEUE uint64_t rdma
#else
#define STAND_IN_QUEUE uint64_t rdma, uint32_t connection __attribute__((unused))
#endif

void doca_dpa_dev_rdma_post_write(STAND_IN_QUEUE, uint32_t to_map, uint64_t to, uint32_t from_map,
                                  uint64_t from, size_t length, uint32_t flags);
void doca_dpa_dev_rdma_post_read(STAND_IN_QUEUE, uint32_t to_map, uint64_t to, uint32_t from_map,
                                 uint64_t from, size_t length, uint32_t flags);
void doca_dpa_dev_rdma_post_send(STAND_IN_QUEUE, uint32_t map, uint64_t from, size_t length,
                                 uint32_t flags);
void doca_dpa_dev_rdma_post_receive(uint64_t rdma, uint32_t map, uint64_t to, size_t length);
void doca_dpa_dev_rdma_signal_set(STAND_IN_QUEUE, uint64_t event, uint64_t count);
void doca_dpa_dev_rdma_signal_add(STAND_IN_QUEUE, uint64_t event, uint64_t count);
uint32_t doca_dpa_dev_rdma_completion_get_wr_index(doca_dpa_dev_completion_element_t element);

#endif
