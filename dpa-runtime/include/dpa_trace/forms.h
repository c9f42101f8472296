/* The fields and effects of the built-in events. Part of dpa_trace.h, and the twin of forms.rs in
 * the crate dpa-macros. */
#ifndef DPA_TRACE_FORMS_H
#define DPA_TRACE_FORMS_H

#define DPA__STR(name, text, max) \
    DPA__FIELD(DPA__BOUNDED, name, "str", "", dpa__text(&(struct dpa__bounded){0}, text, max))
#define DPA__BYTES(name, bytes, length, max)    \
    DPA__FIELD(DPA__BOUNDED, name, "bytes", "", \
               dpa__bytes(&(struct dpa__bounded){0}, bytes, length, max))
#define DPA__NAMED(name, value, names) \
    DPA__FIELD(DPA__BYTE, name, "u8", "enum" names, DPA__AS(uint8_t, value))
#define DPA__TYPE(value) DPA__FIELD(DPA__BYTE, "type", "u8", "hex", DPA__AS(uint8_t, value))
#define DPA__HEX32(name, value) \
    DPA__FIELD(DPA__VARINT32, name, "u32", "hex", DPA__WORD(value))
#define DPA__HOW(value) DPA__NAMED("how", value, "\t0\treturn\t1\treschedule\t2\tfinish")

/* An event with no effect on its lane. */
#define DPA__PLAIN(class, kind, ...) \
    DPA__EVENT_AT(dpa__cycles(), class, kind, dpa__nothing, dpa__nothing, __VA_ARGS__)

#define DPA__COUNTER(category, lane, name, v, ...) \
    DPA__PLAIN(DPA__USER(category), "counter", lane, name, DPA_I64(value, v), __VA_ARGS__)
#define DPA__FLOW(kind, category, lane, name, i, ...) \
    DPA__PLAIN(DPA__USER(category), kind, lane, name, DPA_U64(id, i), __VA_ARGS__)

#define DPA__COMPLETION_ERROR(lane, q, t, i, s, ...)                                     \
    DPA__EVENT(DPA__FAULT, "completion_error", dpa__nothing, dpa__faulting, lane,        \
               "completion_error", DPA_FIX64(queue, q), DPA__TYPE(t), DPA_U32(index, i), \
               DPA__HEX32("syndrome", s), __VA_ARGS__)

#define DPA__KERNEL_ENTER(lane, name, r, t, ...) \
    DPA__KERNEL_ENTER_LAUNCH(lane, name, r, t, 0, __VA_ARGS__)
#define DPA__KERNEL_ENTER_LAUNCH(lane, name, r, t, l, ...)                           \
    DPA__EVENT(DPA__KERNEL, "kernel_enter", dpa__entering, dpa__nothing, lane, name, \
               DPA_U32(rank, r), DPA_U32(threads, t), DPA_U64(launch, l), __VA_ARGS__)
#define DPA__KERNEL_EXIT(lane, h, ...)                                                            \
    DPA__EVENT(DPA__KERNEL, "kernel_exit", dpa__nothing, dpa__exiting, lane, "exit", DPA__HOW(h), \
               __VA_ARGS__)
#define DPA__KERNEL_YIELD(lane, ...) \
    DPA__EVENT(DPA__KERNEL, "kernel_yield", dpa__nothing, dpa__pausing, lane, "yield", __VA_ARGS__)
#define DPA__NOTIFY(lane, t, ...) \
    DPA__PLAIN(DPA__KERNEL, "notify", lane, "notify", DPA_FIX64(target, t), __VA_ARGS__)
#define DPA__DECLARE(lane, name, h, o, k, ...)                                                      \
    DPA__PLAIN(DPA__KERNEL, "declare", lane, name, DPA_FIX64(handle, h),                            \
               DPA__NAMED("object", o,                                                              \
                          "\t0\tsync_event\t1\tqueue\t2\tcompletion_queue\t3\tchannel\t4\tthread"), \
               DPA_U64(key, k), __VA_ARGS__)

#define DPA__WAIT_BEGIN(lane, o, t, m, ...)                                       \
    DPA__EVENT(DPA__SYNC, "wait_begin", dpa__nothing, dpa__pausing, lane, "wait", \
               DPA_FIX64(object, o), DPA_U64(threshold, t), DPA_FIX64(mask, m), __VA_ARGS__)
#define DPA__WAIT_END(lane, o, ...)                                              \
    DPA__EVENT(DPA__SYNC, "wait_end", dpa__resuming, dpa__nothing, lane, "wait", \
               DPA_FIX64(object, o), __VA_ARGS__)
#define DPA__SIGNAL(kind, lane, o, v, u, ...)                                        \
    DPA__PLAIN(DPA__SYNC, kind, lane, kind, DPA_FIX64(object, o), DPA_U64(value, v), \
               DPA__NAMED("update", u, "\t0\tset\t1\tadd"), __VA_ARGS__)

#define DPA__CHANNEL_SEND(lane, c, b, ...)                                            \
    DPA__SPAN(DPA__COMM, "channel_send", lane, "channel_send", DPA_FIX64(channel, c), \
              DPA_U64(bytes, b), __VA_ARGS__)
#define DPA__CHANNEL_RECEIVE(clock, lane, c, ...)                              \
    DPA__SPAN_AT(clock, DPA__COMM, "channel_receive", lane, "channel_receive", \
                 DPA_FIX64(channel, c), __VA_ARGS__)

#define DPA__RDMA_POST(lane, q, c, o, b, f, n, ...)                                            \
    DPA__PLAIN(DPA__RDMA, "rdma_post", lane, "rdma_post", DPA_FIX64(queue, q),                 \
               DPA_U32(connection, c),                                                         \
               DPA__NAMED("opcode", o, "\t0\twrite\t1\tread\t2\tsend\t3\treceive\t4\tsignal"), \
               DPA_U64(bytes, b), DPA__HEX32("flags", f), DPA_U64(ordinal, n), __VA_ARGS__)

#define DPA__POLL_BEGIN(lane, q, ...)                                                    \
    DPA__EVENT(DPA__COMPLETION, "poll_begin", dpa__nothing, dpa__flushing, lane, "poll", \
               DPA_FIX64(queue, q), __VA_ARGS__)
#define DPA__POLL_END(clock, lane, q, m, ...)                                                   \
    DPA__EVENT_AT(clock, DPA__COMPLETION, "poll_end", dpa__nothing, dpa__nothing, lane, "poll", \
                  DPA_FIX64(queue, q), DPA_U64(misses, m), __VA_ARGS__)
#define DPA__COMPLETION_(lane, q, t, i, ...)                                                         \
    DPA__PLAIN(DPA__COMPLETION, "completion", lane, "completion", DPA_FIX64(queue, q), DPA__TYPE(t), \
               DPA_U32(index, i), __VA_ARGS__)
#define DPA__ACKNOWLEDGE(lane, q, c, ...)                                                \
    DPA__PLAIN(DPA__COMPLETION, "acknowledge", lane, "acknowledge", DPA_FIX64(queue, q), \
               DPA_U64(count, c), __VA_ARGS__)
#define DPA__REARM(lane, q, ...) \
    DPA__PLAIN(DPA__COMPLETION, "rearm", lane, "rearm", DPA_FIX64(queue, q), __VA_ARGS__)

#endif
