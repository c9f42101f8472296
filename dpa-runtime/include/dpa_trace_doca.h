/* Traces a kernel's calls into DOCA, with no edit to each call.
 *
 *     #include <dpa_trace_doca.h>
 *
 *     __dpa_global__ void all_to_all(uint64_t ring, ...) {
 *         DPA_TRACE_KERNEL(ring, "all_to_all");
 *         ...
 *     }
 *
 * Each call below becomes a macro that records and then makes the call. It records into the lane
 * `dpa_trace_lane`, which DPA_TRACE_KERNEL declares, so another function that makes such a call
 * takes a parameter `dpa_lane *dpa_trace_lane`. With DPA_TRACE_CURRENT_LANE defined, the port's
 * current lane serves instead. A name in parentheses is not traced: (doca_dpa_dev_yield)().
 *
 * This has been compiled only against dpa-trace's own declarations of these calls.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef DPA_TRACE_DOCA_H
#define DPA_TRACE_DOCA_H

/* First, since the macros would garble a declaration that came after them. */
#include <doca_dpa_dev.h>
#if __has_include(<doca_dpa_dev_sync_event.h>)
#include <doca_dpa_dev_sync_event.h>
#endif
#if __has_include(<doca_dpa_dev_rdma.h>)
#include <doca_dpa_dev_rdma.h>
#endif
#if __has_include(<doca_dpa_dev_comch_msgq.h>)
#include <doca_dpa_dev_comch_msgq.h>
#endif

#include "dpa_trace.h"

/* Begins a launched kernel's activation: claims a lane from the ring at this address, records the
 * entry and declares `dpa_trace_lane`. A return, a finish or a reschedule ends it. */
#define DPA_TRACE_KERNEL(ring, name) \
    DPA__ACTIVATION(ring, name, doca_dpa_dev_thread_rank(), doca_dpa_dev_num_threads())

/* The same for a DPA thread, which has no rank: give each its own number. */
#define DPA_TRACE_THREAD(ring, name, number) DPA__ACTIVATION(ring, name, number, 0)

#ifdef DPA_TRACE_OFF

#define DPA__ACTIVATION(ring, name, rank, threads)      \
    dpa_lane dpa__activation = dpa_lane_claim(ring, 0); \
    dpa_lane *const dpa_trace_lane = &dpa__activation;  \
    DPA_KERNEL_ENTER(dpa_trace_lane, name, rank, threads)
#define DPA_TRACE_POST(rdma, connection, opcode, bytes, flags) \
    DPA_RDMA_POST(NULL, rdma, connection, opcode, bytes, flags, 0)

#else

#ifdef DPA_TRACE_CURRENT_LANE
#define DPA__HERE DPA__CURRENT
#else
#define DPA__HERE dpa_trace_lane
#endif

/* What a completion's event takes from its element. Define these first for a DOCA release that
 * lacks the calls. */
#ifndef DPA_TRACE_COMPLETION_INDEX
#define DPA_TRACE_COMPLETION_INDEX(element, type)                                    \
    ((type) >= 1 && (type) <= 3 ? doca_dpa_dev_rdma_completion_get_wr_index(element) \
                                : doca_dpa_dev_completion_element_get_wqe_counter(element))
#endif
#ifndef DPA_TRACE_COMPLETION_SYNDROME
#define DPA_TRACE_COMPLETION_SYNDROME(element) \
    doca_dpa_dev_completion_element_get_error_syndrome(element)
#endif

#include "dpa_trace/spin.h"

/* The queue 0 says that no completion ended it. */
DPA__OUTLINE void dpa__give_up_spin(dpa_lane *lane) {
    uint32_t misses = dpa__take_misses(lane);
    if (misses) DPA_POLL_END(lane, 0, misses);
}

DPA__INLINE dpa_lane *dpa__not_polling(dpa_lane *lane) {
    if (lane->writer->misses) dpa__give_up_spin(lane);
    return lane;
}

/* Runs statements with `dpa__here` as the lane. Each wrapper evaluates its arguments before, once. */
#define DPA__TRACED(...)                               \
    dpa_lane *dpa__here = dpa__not_polling(DPA__HERE); \
    __VA_ARGS__

struct dpa__activation {
    dpa_lane lane;
    const void *exit;
};

DPA__OUTLINE void dpa__return(struct dpa__activation *activation) {
    dpa_lane *lane = dpa__not_polling(&activation->lane);
    if (dpa__records(lane, 1))
        (void)DPA__WRITE(lane, activation->exit, 0, dpa__cycles(), DPA__HOW(DPA_EXIT_RETURN));
    dpa_lane_release(lane);
}

#define DPA__ACTIVATION(ring, name, rank, threads)                                   \
    DPA__USER_SITE(dpa_site_exit, 0, "kernel_exit", "kernel", "exit", DPA__HOW(0));  \
    const uint32_t dpa__rank = (rank);                                               \
    struct dpa__activation dpa__activation __attribute__((cleanup(dpa__return))) = { \
        dpa_lane_claim(ring, dpa__rank), &dpa_site_exit};                            \
    dpa_lane *const dpa_trace_lane = &dpa__activation.lane;                          \
    DPA_KERNEL_ENTER(dpa_trace_lane, name, dpa__rank, threads)

/* The life of a thread. */

#define DPA__LEAVE(call, how) \
    __extension__({ DPA__TRACED(DPA_KERNEL_EXIT(dpa__here, how); (call)();) })
#define doca_dpa_dev_thread_finish() DPA__LEAVE(doca_dpa_dev_thread_finish, DPA_EXIT_FINISH)
#define doca_dpa_dev_thread_reschedule() \
    DPA__LEAVE(doca_dpa_dev_thread_reschedule, DPA_EXIT_RESCHEDULE)
#define doca_dpa_dev_thread_retrigger() \
    DPA__LEAVE(doca_dpa_dev_thread_retrigger, DPA_EXIT_RESCHEDULE)

/* A yield between two polls is part of their spin, which only has to read the timer again. */
#define doca_dpa_dev_yield()                                 \
    __extension__({                                          \
        dpa_lane *dpa__here = DPA__HERE;                     \
        if (dpa__yields_in_spin(dpa__here)) {                \
            dpa__resuming(dpa__here, NULL);                  \
        } else {                                             \
            uint32_t dpa__polls = dpa__here->writer->misses; \
            DPA_KERNEL_YIELD(dpa__not_polling(dpa__here));   \
            dpa__keep_counting(dpa__here, dpa__polls);       \
        }                                                    \
        (doca_dpa_dev_yield)();                              \
    })

#define DPA__ON_HANDLE(call, record, handle)                              \
    __extension__({                                                       \
        uint64_t dpa__handle = (handle);                                  \
        DPA__TRACED(record(dpa__here, dpa__handle); (call)(dpa__handle);) \
    })
#define doca_dpa_dev_thread_notify(target) \
    DPA__ON_HANDLE(doca_dpa_dev_thread_notify, DPA_NOTIFY, target)

/* Sync events. */

#define doca_dpa_dev_sync_event_wait_gt(event, value, mask)                        \
    __extension__({                                                                \
        uint64_t dpa__event = (event), dpa__least = (value), dpa__mask = (mask);   \
        DPA__TRACED(DPA_WAIT_BEGIN(dpa__here, dpa__event, dpa__least, dpa__mask)); \
        (doca_dpa_dev_sync_event_wait_gt)(dpa__event, dpa__least, dpa__mask);      \
        DPA_WAIT_END(dpa__here, dpa__event);                                       \
    })

#define DPA__UPDATE(call, update, event, value)                              \
    __extension__({                                                          \
        uint64_t dpa__event = (event), dpa__number = (value);                \
        DPA__TRACED(DPA_SIGNAL(dpa__here, dpa__event, dpa__number, update)); \
        (call)(dpa__event, dpa__number);                                     \
    })
#define doca_dpa_dev_sync_event_update_set(event, value) \
    DPA__UPDATE(doca_dpa_dev_sync_event_update_set, DPA_UPDATE_SET, event, value)
#define doca_dpa_dev_sync_event_update_add(event, value) \
    DPA__UPDATE(doca_dpa_dev_sync_event_update_add, DPA_UPDATE_ADD, event, value)

/* Posts. The ordinal advances also while the class is masked. */

#ifdef DPA_TRACE_CRIT_ONLY
#define dpa__next_ordinal(handle, is_receive) 0
#else
#include "dpa_trace/ordinal.h"
#endif

#define DPA__POST(rdma, connection, opcode, bytes, flags)                            \
    uint64_t dpa__ordinal = dpa__next_ordinal(rdma, (opcode) == DPA_OPCODE_RECEIVE); \
    DPA__TRACED(DPA_RDMA_POST(dpa__here, rdma, connection, opcode, bytes, flags, dpa__ordinal))

/* Records a post that no wrapper below knows, so that its queue's ordinals stay right. */
#define DPA_TRACE_POST(rdma, connection, opcode, bytes, flags)       \
    __extension__({                                                  \
        uint64_t dpa__rdma = (rdma);                                 \
        int dpa__opcode = (opcode);                                  \
        DPA__POST(dpa__rdma, connection, dpa__opcode, bytes, flags); \
    })

/* Older releases have no connection id, so each post goes by its number of arguments. `pass` is
 * what the call gets of the connection. */
#define DPA__BY_COUNT(form, call, what, ...) \
    DPA__PASTE(form, DPA__COUNT(__VA_ARGS__))(call, what, __VA_ARGS__)
#define DPA__WITH_ID (dpa__rdma, dpa__connection)
#define DPA__WITHOUT_ID (dpa__rdma)
#define DPA__QUEUE(rdma, connection) \
    uint64_t dpa__rdma = (rdma);     \
    uint32_t dpa__connection = (connection)

#define DPA__TRANSFER(pass, call, opcode, rdma, connection, length, flags, ...) \
    __extension__({                                                             \
        DPA__QUEUE(rdma, connection);                                           \
        uint64_t dpa__size = (length);                                          \
        uint32_t dpa__flags = (flags);                                          \
        DPA__POST(dpa__rdma, dpa__connection, opcode, dpa__size, dpa__flags);   \
        (call)(DPA__UNWRAP pass, __VA_ARGS__, dpa__size, dpa__flags);           \
    })
#define DPA__COPY_8(call, opcode, rdma, id, a, b, c, d, length, flags) \
    DPA__TRANSFER(DPA__WITH_ID, call, opcode, rdma, id, length, flags, a, b, c, d)
#define DPA__COPY_7(call, opcode, rdma, a, b, c, d, length, flags) \
    DPA__TRANSFER(DPA__WITHOUT_ID, call, opcode, rdma, 0, length, flags, a, b, c, d)
#define DPA__SEND_6(call, opcode, rdma, id, a, b, length, flags) \
    DPA__TRANSFER(DPA__WITH_ID, call, opcode, rdma, id, length, flags, a, b)
#define DPA__SEND_5(call, opcode, rdma, a, b, length, flags) \
    DPA__TRANSFER(DPA__WITHOUT_ID, call, opcode, rdma, 0, length, flags, a, b)

#define doca_dpa_dev_rdma_post_write(...) \
    DPA__BY_COUNT(DPA__COPY_, doca_dpa_dev_rdma_post_write, DPA_OPCODE_WRITE, __VA_ARGS__)
#define doca_dpa_dev_rdma_post_read(...) \
    DPA__BY_COUNT(DPA__COPY_, doca_dpa_dev_rdma_post_read, DPA_OPCODE_READ, __VA_ARGS__)
#define doca_dpa_dev_rdma_post_send(...) \
    DPA__BY_COUNT(DPA__SEND_, doca_dpa_dev_rdma_post_send, DPA_OPCODE_SEND, __VA_ARGS__)

#define doca_dpa_dev_rdma_post_receive(rdma, mmap, address, length)            \
    __extension__({                                                            \
        uint64_t dpa__rdma = (rdma), dpa__size = (length);                     \
        DPA__POST(dpa__rdma, 0, DPA_OPCODE_RECEIVE, dpa__size, 0);             \
        (doca_dpa_dev_rdma_post_receive)(dpa__rdma, mmap, address, dpa__size); \
    })

/* A signal takes no flags. It is recorded as flushed and unreported, which promises no completion. */
#define DPA__REMOTE(pass, call, update, rdma, connection, event, count) \
    __extension__({                                                     \
        DPA__QUEUE(rdma, connection);                                   \
        uint64_t dpa__event = (event), dpa__number = (count);           \
        DPA__POST(dpa__rdma, dpa__connection, DPA_OPCODE_SIGNAL, 8, 3); \
        DPA_REMOTE_SIGNAL(dpa__here, dpa__event, dpa__number, update);  \
        (call)(DPA__UNWRAP pass, dpa__event, dpa__number);              \
    })
#define DPA__REMOTE_4(...) DPA__REMOTE(DPA__WITH_ID, __VA_ARGS__)
#define DPA__REMOTE_3(call, update, rdma, ...) \
    DPA__REMOTE(DPA__WITHOUT_ID, call, update, rdma, 0, __VA_ARGS__)

#define doca_dpa_dev_rdma_signal_set(...) \
    DPA__BY_COUNT(DPA__REMOTE_, doca_dpa_dev_rdma_signal_set, DPA_UPDATE_SET, __VA_ARGS__)
#define doca_dpa_dev_rdma_signal_add(...) \
    DPA__BY_COUNT(DPA__REMOTE_, doca_dpa_dev_rdma_signal_add, DPA_UPDATE_ADD, __VA_ARGS__)

/* Completions. */

/* Polls, and runs the statements if it got an element. `clock` dates the end of a spin. */
#define DPA__POLL(call, queue, element, clock, ...)                                          \
    uint64_t dpa__queue = (queue);                                                           \
    __typeof__(*(element)) *dpa__element = (element);                                        \
    dpa_lane *dpa__here = DPA__HERE;                                                         \
    int dpa__got = (call)(dpa__queue, dpa__element);                                         \
    if (dpa__got) {                                                                          \
        uint32_t dpa__misses = dpa__take_misses(dpa__here);                                  \
        if (dpa__misses) DPA__POLL_END(clock, dpa__here, dpa__queue, dpa__misses, DPA__END); \
        __VA_ARGS__                                                                          \
    } else if (dpa__missed(dpa__here, dpa__queue)) {                                         \
        DPA_POLL_BEGIN(dpa__here, dpa__queue);                                               \
    }                                                                                        \
    dpa__got

#define doca_dpa_dev_get_completion(queue, element)                                        \
    __extension__({                                                                        \
        DPA__POLL(doca_dpa_dev_get_completion, queue, element, dpa__cycles(),              \
            uint8_t dpa__type = (uint8_t)doca_dpa_dev_get_completion_type(*dpa__element);  \
            if (dpa__type == 0xd || dpa__type == 0xe)                                      \
                DPA_COMPLETION_ERROR(dpa__here, dpa__queue, dpa__type,                     \
                                     DPA_TRACE_COMPLETION_INDEX(*dpa__element, dpa__type), \
                                     DPA_TRACE_COMPLETION_SYNDROME(*dpa__element));        \
            else                                                                           \
                DPA_COMPLETION(dpa__here, dpa__queue, dpa__type,                           \
                               DPA_TRACE_COMPLETION_INDEX(*dpa__element, dpa__type)););    \
    })

#define doca_dpa_dev_completion_ack(queue, count)                         \
    __extension__({                                                       \
        uint64_t dpa__queue = (queue), dpa__number = (count);             \
        DPA__TRACED(DPA_ACKNOWLEDGE(dpa__here, dpa__queue, dpa__number)); \
        (doca_dpa_dev_completion_ack)(dpa__queue, dpa__number);           \
    })

#define doca_dpa_dev_completion_request_notification(queue) \
    DPA__ON_HANDLE(doca_dpa_dev_completion_request_notification, DPA_REARM, queue)

/* Channels. */

#define doca_dpa_dev_comch_producer_post_send_imm_only(producer, consumer, data, length, flags)  \
    __extension__({                                                                              \
        uint64_t dpa__channel = (producer);                                                      \
        uint32_t dpa__consumer = (consumer), dpa__size = (length), dpa__flags = (flags);         \
        const uint8_t *dpa__data = (data);                                                       \
        DPA__TRACED(dpa_span dpa__call = DPA_CHANNEL_SEND(dpa__here, dpa__channel, dpa__size));  \
        (doca_dpa_dev_comch_producer_post_send_imm_only)(dpa__channel, dpa__consumer, dpa__data, \
                                                         dpa__size, dpa__flags);                 \
        dpa_span_end(&dpa__call);                                                                \
    })

/* Only a call that got a message is a span, so its begin is recorded afterwards and dated back. */
#define doca_dpa_dev_comch_consumer_get_completion(queue, element)                         \
    __extension__({                                                                        \
        uint64_t dpa__before = dpa__cycles();                                              \
        DPA__POLL(doca_dpa_dev_comch_consumer_get_completion, queue, element, dpa__before, \
            dpa_span dpa__call =                                                           \
                DPA__CHANNEL_RECEIVE(dpa__before, dpa__here, dpa__queue, DPA__END);        \
            dpa_span_end(&dpa__call););                                                    \
    })

#endif

#endif
