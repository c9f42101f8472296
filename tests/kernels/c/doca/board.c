#define DPA_TRACE_PORT_LINKED
#include <dpa_trace_board.h>

#include "doca_dpa_dev.h"
#include "dpaintrin.h"

unsigned int doca_dpa_dev_thread_rank(void) { return dpa_board_rank(); }
unsigned int doca_dpa_dev_num_threads(void) { return dpa_board_count(); }
void doca_dpa_dev_yield(void) { dpa_board_sleep_us(20 * dpa_board_count()); }
void doca_dpa_dev_thread_finish(void) { dpa_board_finish(); }
/* Nothing here wakes a thread again. */
void doca_dpa_dev_thread_reschedule(void) { dpa_board_finish(); }

#ifndef __riscv
uint64_t stand_in_cycles(void) { return dpa__cycles(); }
uint64_t stand_in_time(void) { return dpa_trace_port_timer(); }
#endif
