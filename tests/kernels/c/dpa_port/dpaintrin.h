#ifndef STAND_IN_DPAINTRIN_H
#define STAND_IN_DPAINTRIN_H

#include <stdint.h>

#define __DPA_R "r"

#ifdef __riscv
#define STAND_IN_READ(instruction)                          \
    __extension__({                                         \
        uint64_t value_;                                    \
        __asm__ volatile(instruction " %0" : "=r"(value_)); \
        value_;                                             \
    })
#define __dpa_thread_cycles() STAND_IN_READ("rdcycle")
#define __dpa_thread_time() STAND_IN_READ("rdtime")
#define __dpa_thread_memory_writeback() __asm__ volatile("fence ow, ow" ::: "memory")
#define __dpa_thread_memory_fence(before, after) \
    __asm__ volatile("fence i" before ", i" after ::: "memory")
#else
uint64_t stand_in_cycles(void);
uint64_t stand_in_time(void);
#define __dpa_thread_cycles() stand_in_cycles()
#define __dpa_thread_time() stand_in_time()
#define __dpa_thread_memory_writeback() __atomic_thread_fence(__ATOMIC_ACQ_REL)
#define __dpa_thread_memory_fence(before, after) __atomic_thread_fence(__ATOMIC_ACQUIRE)
#endif

#endif
