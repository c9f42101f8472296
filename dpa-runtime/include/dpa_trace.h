/* Records events from DPA kernels into a shared ring, for `dpa-trace` to decode.
 *
 *     dpa_lane lane = dpa_lane_claim(ring, rank);
 *     DPA_KERNEL_ENTER(&lane, "hello", rank, threads);
 *     for (uint32_t peer = 0; peer < threads; peer++) {
 *         DPA_SPAN(&lane, "stage", DPA_U32(peer, peer));
 *         DPA_EVENT(&lane, "post", DPA_U32(qp, peer & 63), DPA_U32(len, 128));
 *     }
 *     DPA_KERNEL_EXIT(&lane, DPA_EXIT_FINISH);
 *
 * It is freestanding C11 for GCC or clang, and needs no library. Recording never waits, allocates or
 * divides. Names with two underscores in them are not part of the interface.
 *
 * Define DPA_TRACE_CRIT_ONLY to compile out all but the classes fault, kernel and sync, or
 * DPA_TRACE_OFF to compile out all tracing. dpa_trace/lane.h has the functions of a lane, and
 * dpa_trace/port.h what a platform supplies.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef DPA_TRACE_H
#define DPA_TRACE_H

#ifdef __cplusplus
#error "dpa_trace.h is for C: in a template, g++ would drop a site from its table without a word"
#endif

#include "dpa_trace/fault.h"
#include "dpa_trace/record.h"

/* Fields. Every recording macro takes them after its own arguments, up to 16 with its own. Values
 * are evaluated only if the event's class is being recorded. */

#define DPA_BOOL(name, value) DPA__FIELD(DPA__BYTE, #name, "bool", "", (value) ? 1 : 0)
#define DPA_U8(name, value) DPA__FIELD(DPA__BYTE, #name, "u8", "", DPA__AS(uint8_t, value))
#define DPA_U16(name, value) DPA__FIELD(DPA__VARINT16, #name, "u16", "", DPA__AS(uint16_t, value))
#define DPA_U32(name, value) DPA__FIELD(DPA__VARINT32, #name, "u32", "", DPA__WORD(value))
#define DPA_U64(name, value) DPA__FIELD(DPA__VARINT64, #name, "u64", "", DPA__AS(uint64_t, value))
#define DPA_I8(name, value) DPA__FIELD(DPA__BYTE, #name, "i8", "", (uint8_t)DPA__AS(int8_t, value))
#define DPA_I16(name, value) \
    DPA__FIELD(DPA__VARINT16, #name, "i16", "", dpa__zigzag(DPA__AS(int16_t, value)))
#define DPA_I32(name, value) \
    DPA__FIELD(DPA__VARINT32, #name, "i32", "", dpa__zigzag(DPA__AS(int32_t, value)))
#define DPA_I64(name, value) DPA__FIELD(DPA__VARINT64, #name, "i64", "", dpa__zigzag(value))
#define DPA_F32(name, value) DPA__FIELD(DPA__FIXED32, #name, "f32", "", dpa__float_bits(value))
#define DPA_F64(name, value) DPA__FIELD(DPA__FIXED64, #name, "f64", "", dpa__double_bits(value))

/* Shown in hex. */
#define DPA_HEX(name, value) \
    DPA__FIELD(DPA__VARINT64, #name, "u64", "hex", DPA__AS(uint64_t, value))
/* Shown in hex, and written at full width: for addresses and hashes. FIX64 also takes a pointer. */
#define DPA_FIX32(name, value) \
    DPA__FIELD(DPA__FIXED32, #name, "fix32", "hex", DPA__AS(uint32_t, value))
#define DPA_FIX64(name, value) DPA__FIELD(DPA__FIXED64, #name, "fix64", "hex", (uint64_t)(value))

/* An int shown by name: DPA_ENUM(state, s, DPA_NAME(0, idle) DPA_NAME(7, done)). Each number is a
 * decimal literal, or a macro for one. */
#define DPA_ENUM(name, value, names) \
    DPA__FIELD(DPA__VARINT32, #name, "i32", "enum" names, dpa__zigzag((int32_t)(value)))
#define DPA_NAME(number, name) "\t" DPA__STRING(number) "\t" #name

/* At most 64 bytes, or `max`, and the number of bytes cut. NULL is recorded as empty. A text is
 * read to its NUL whatever the bound, so give an array that may lack one to DPA_BYTES. */
#define DPA_STR(name, text) DPA__STR(#name, text, 64)
#define DPA_STR_MAX(name, text, max) DPA__STR(#name, text, max)
#define DPA_BYTES(name, bytes, length) DPA__BYTES(#name, bytes, length, 64)
#define DPA_BYTES_MAX(name, bytes, length, max) DPA__BYTES(#name, bytes, length, max)

/* The class `user`. A name is a string literal. Each has a twin that ends in _IN and first takes a
 * category, a digit from 0 to 7, which the host can mask apart: DPA_EVENT_IN(2, &lane, "name"). */

/* (lane, name) */
#define DPA_EVENT(...) DPA_EVENT_IN(0, __VA_ARGS__)
#define DPA_EVENT_IN(category, ...) DPA__PLAIN(DPA__USER(category), "event", __VA_ARGS__, DPA__END)

/* (lane, name): a declaration. The span ends with the block that it stands in. */
#define DPA_SPAN(...) DPA_SPAN_IN(0, __VA_ARGS__)
#define DPA_SPAN_IN(...)                                                                           \
    dpa_span DPA__PASTE(dpa__scope_, __COUNTER__) __attribute__((cleanup(dpa_span_end), unused)) = \
        DPA_SPAN_BEGIN_IN(__VA_ARGS__)

/* (lane, name): gives a dpa_span, for dpa_span_end(&span). */
#define DPA_SPAN_BEGIN(...) DPA_SPAN_BEGIN_IN(0, __VA_ARGS__)
#define DPA_SPAN_BEGIN_IN(category, ...) \
    DPA__SPAN(DPA__USER(category), "span_begin", __VA_ARGS__, DPA__END)

/* (lane, name, int64_t value) */
#define DPA_COUNTER(...) DPA_COUNTER_IN(0, __VA_ARGS__)
#define DPA_COUNTER_IN(...) DPA__COUNTER(__VA_ARGS__, DPA__END)

/* (lane, name, uint64_t id): work that any lane may end under the same name and id. */
#define DPA_FLOW_BEGIN(...) DPA_FLOW_BEGIN_IN(0, __VA_ARGS__)
#define DPA_FLOW_BEGIN_IN(...) DPA__FLOW("flow_begin", __VA_ARGS__, DPA__END)
#define DPA_FLOW_END(...) DPA_FLOW_END_IN(0, __VA_ARGS__)
#define DPA_FLOW_END_IN(...) DPA__FLOW("flow_end", __VA_ARGS__, DPA__END)

/* The class `fault`. Each publishes. */

/* (lane, name) */
#define DPA_ERROR(...) \
    DPA__EVENT(DPA__FAULT, "error", dpa__nothing, dpa__faulting, __VA_ARGS__, DPA__END)
/* (lane, queue, uint8_t type, index, syndrome) */
#define DPA_COMPLETION_ERROR(...) DPA__COMPLETION_ERROR(__VA_ARGS__, DPA__END)
/* Records a message with a backtrace, whatever the mask. Ending the thread is up to the caller. */
#define DPA_PANIC(lane, message) dpa__panic(lane, message, __FILE__, __LINE__)

/* The class `kernel`. */

enum { DPA_EXIT_RETURN, DPA_EXIT_RESCHEDULE, DPA_EXIT_FINISH };
enum {
    DPA_OBJECT_SYNC_EVENT,
    DPA_OBJECT_QUEUE,
    DPA_OBJECT_COMPLETION_QUEUE,
    DPA_OBJECT_CHANNEL,
    DPA_OBJECT_THREAD
};

/* (lane, name, rank, threads) */
#define DPA_KERNEL_ENTER(...) DPA__KERNEL_ENTER(__VA_ARGS__, DPA__END)
/* (lane, name, rank, threads, launch): tells concurrent launches apart, whose ranks collide. */
#define DPA_KERNEL_ENTER_LAUNCH(...) DPA__KERNEL_ENTER_LAUNCH(__VA_ARGS__, DPA__END)
/* (lane, DPA_EXIT_…): closes open spans, publishes, releases the lane and disarms the handle. */
#define DPA_KERNEL_EXIT(...) DPA__KERNEL_EXIT(__VA_ARGS__, DPA__END)
/* (lane): before a yield. It publishes. */
#define DPA_KERNEL_YIELD(...) DPA__KERNEL_YIELD(__VA_ARGS__, DPA__END)
/* (lane, target): another thread is woken. */
#define DPA_NOTIFY(...) DPA__NOTIFY(__VA_ARGS__, DPA__END)
/* (lane, name, handle, DPA_OBJECT_…, key): the key is the same in every process. Give a queue and
 * its completion queue the same one. */
#define DPA_DECLARE(...) DPA__DECLARE(__VA_ARGS__, DPA__END)

/* The class `sync`. */

enum { DPA_UPDATE_SET, DPA_UPDATE_ADD };

/* (lane, object, threshold, mask): it publishes. */
#define DPA_WAIT_BEGIN(...) DPA__WAIT_BEGIN(__VA_ARGS__, DPA__END)
/* (lane, object) */
#define DPA_WAIT_END(...) DPA__WAIT_END(__VA_ARGS__, DPA__END)
/* (lane, object, value, DPA_UPDATE_…) */
#define DPA_SIGNAL(...) DPA__SIGNAL("signal", __VA_ARGS__, DPA__END)
#define DPA_REMOTE_SIGNAL(...) DPA__SIGNAL("remote_signal", __VA_ARGS__, DPA__END)

/* The class `comm`. Each gives a dpa_span, to end after the call. */

/* (lane, channel, bytes) */
#define DPA_CHANNEL_SEND(...) DPA__CHANNEL_SEND(__VA_ARGS__, DPA__END)
/* (lane, channel) */
#define DPA_CHANNEL_RECEIVE(...) DPA__CHANNEL_RECEIVE(dpa__cycles(), __VA_ARGS__, DPA__END)

/* The class `rdma`. */

enum { DPA_OPCODE_WRITE, DPA_OPCODE_READ, DPA_OPCODE_SEND, DPA_OPCODE_RECEIVE, DPA_OPCODE_SIGNAL };

/* (lane, queue, connection, DPA_OPCODE_…, bytes, flags, ordinal): the ordinal counts the queue's
 * posts from 0, its receives apart. */
#define DPA_RDMA_POST(...) DPA__RDMA_POST(__VA_ARGS__, DPA__END)

/* The class `completion`. */

/* (lane, queue): the start of a spin. It publishes. */
#define DPA_POLL_BEGIN(...) DPA__POLL_BEGIN(__VA_ARGS__, DPA__END)
/* (lane, queue, misses) */
#define DPA_POLL_END(...) DPA__POLL_END(dpa__cycles(), __VA_ARGS__, DPA__END)
/* (lane, queue, uint8_t type, index) */
#define DPA_COMPLETION(...) DPA__COMPLETION_(__VA_ARGS__, DPA__END)
/* (lane, queue, count) */
#define DPA_ACKNOWLEDGE(...) DPA__ACKNOWLEDGE(__VA_ARGS__, DPA__END)
/* (lane, queue) */
#define DPA_REARM(...) DPA__REARM(__VA_ARGS__, DPA__END)

#include "dpa_trace/forms.h"

#endif
