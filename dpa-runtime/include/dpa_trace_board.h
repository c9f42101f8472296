/* Runs one C kernel on both devices of `dpa-trace run`: as threads of a Linux process, and on the
 * harts of QEMU's RV64 `virt` machine. A DPA needs none of this.
 *
 * Compile dpa_trace_board.c with the kernel, and define dpa_board_kernel.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef DPA_TRACE_BOARD_H
#define DPA_TRACE_BOARD_H

#include "dpa_trace.h"

/* The kernel, which each thread runs. */
void dpa_board_kernel(void);

/* This thread's number, from 0. */
uint32_t dpa_board_rank(void);
/* How many threads the launch has: one for each lane. */
uint32_t dpa_board_count(void);
/* The value of --arg, or else `otherwise`. */
uint64_t dpa_board_arg(uint64_t otherwise);
/* The address of the ring, for dpa_lane_claim. */
uint64_t dpa_board_ring(void);
/* Whether the host has asked the kernel to end. One that goes on is killed shortly after. */
int dpa_board_stop_requested(void);
/* The device's timer, in microseconds from an arbitrary start. */
uint64_t dpa_board_now_us(void);
/* Gives up the processor for at least this long. Use it in any loop that waits for another thread,
 * since there may be far more threads than host cores. */
void dpa_board_sleep_us(uint32_t microseconds);
/* Ends this thread, as a return from the kernel does. */
_Noreturn void dpa_board_finish(void);
/* Ends this thread and fails the run, as any end does after a DPA_PANIC. */
_Noreturn void dpa_board_fail(void);

/* Panics unless the condition holds. */
#define DPA_BOARD_ASSERT(lane, condition) \
    ((condition) ? (void)0 : (DPA_PANIC(lane, "assertion failed: " #condition), dpa_board_fail()))

#endif
