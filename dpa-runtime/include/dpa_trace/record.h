/* Turns a list of fields into a descriptor and the fast path. Part of dpa_trace.h.
 *
 * A field is a tuple of its encoding, its descriptor text and its value. Each public macro ends its
 * list with DPA__END, since C11 has no empty `...`. */
#ifndef DPA_TRACE_RECORD_H
#define DPA_TRACE_RECORD_H

#include "lane.h"

#define DPA__END ("", "", 0)
#define DPA__FIELD(encoding, name, type, hint, value) \
    (encoding, "\0" name "\0" type "\0" hint, value)
/* Converts as an assignment does, so that a pointer given for an integer is diagnosed. */
#define DPA__AS(type, value) ((type){(type)0} = (value))
/* Only the low 32 bits count. Each compiler gets the upper half that costs it no instruction. */
#ifdef __clang__
#define DPA__WORD(value) (uint64_t)(int32_t)DPA__AS(uint32_t, value)
#else
#define DPA__WORD(value) DPA__AS(uint32_t, value)
#endif

#define DPA__PASTE(a, b) DPA__PASTE_(a, b)
#define DPA__PASTE_(a, b) a##b
#define DPA__STRING(text) DPA__STRING_(text)
#define DPA__STRING_(text) #text
#define DPA__APPLY(macro, ...) macro(__VA_ARGS__)
#define DPA__UNWRAP(...) __VA_ARGS__

#define DPA__COUNT(...) \
    DPA__COUNT_(__VA_ARGS__, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define DPA__COUNT_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, count, ...) count

/* Calls `m(variable, encoding, text, value)` for each of up to 16 fields and the end. */
#define DPA__EACH(m, ...) DPA__PASTE(DPA__EACH_, DPA__COUNT(__VA_ARGS__))(m, __VA_ARGS__)
#define DPA__ONE(m, n, field) DPA__APPLY(m, dpa__value_##n, DPA__UNWRAP field)
#define DPA__EACH_1(m, f) DPA__ONE(m, 1, f)
#define DPA__EACH_2(m, f, ...) DPA__ONE(m, 2, f) DPA__EACH_1(m, __VA_ARGS__)
#define DPA__EACH_3(m, f, ...) DPA__ONE(m, 3, f) DPA__EACH_2(m, __VA_ARGS__)
#define DPA__EACH_4(m, f, ...) DPA__ONE(m, 4, f) DPA__EACH_3(m, __VA_ARGS__)
#define DPA__EACH_5(m, f, ...) DPA__ONE(m, 5, f) DPA__EACH_4(m, __VA_ARGS__)
#define DPA__EACH_6(m, f, ...) DPA__ONE(m, 6, f) DPA__EACH_5(m, __VA_ARGS__)
#define DPA__EACH_7(m, f, ...) DPA__ONE(m, 7, f) DPA__EACH_6(m, __VA_ARGS__)
#define DPA__EACH_8(m, f, ...) DPA__ONE(m, 8, f) DPA__EACH_7(m, __VA_ARGS__)
#define DPA__EACH_9(m, f, ...) DPA__ONE(m, 9, f) DPA__EACH_8(m, __VA_ARGS__)
#define DPA__EACH_10(m, f, ...) DPA__ONE(m, 10, f) DPA__EACH_9(m, __VA_ARGS__)
#define DPA__EACH_11(m, f, ...) DPA__ONE(m, 11, f) DPA__EACH_10(m, __VA_ARGS__)
#define DPA__EACH_12(m, f, ...) DPA__ONE(m, 12, f) DPA__EACH_11(m, __VA_ARGS__)
#define DPA__EACH_13(m, f, ...) DPA__ONE(m, 13, f) DPA__EACH_12(m, __VA_ARGS__)
#define DPA__EACH_14(m, f, ...) DPA__ONE(m, 14, f) DPA__EACH_13(m, __VA_ARGS__)
#define DPA__EACH_15(m, f, ...) DPA__ONE(m, 15, f) DPA__EACH_14(m, __VA_ARGS__)
#define DPA__EACH_16(m, f, ...) DPA__ONE(m, 16, f) DPA__EACH_15(m, __VA_ARGS__)
#define DPA__EACH_17(m, f, ...) DPA__ONE(m, 17, f) DPA__EACH_16(m, __VA_ARGS__)

#define DPA__TEXT_OF(variable, encoding, text, ...) text
#define DPA__ENCODING_OF(variable, encoding, ...) encoding
#define DPA__EVALUATE(variable, encoding, text, ...) \
    uint64_t variable __attribute__((unused)) = (__VA_ARGS__);
#define DPA__ADD_LENGTH(variable, encoding, ...) +dpa__max_length(encoding[0], variable)
#define DPA__PUT(variable, encoding, ...) \
    dpa__out = dpa__put(dpa__out, encoding[0], variable, dpa__most);
#define DPA__ARGUMENT(variable, ...) , variable

/* The fast path: an expression that says whether the frame was written. The values come first,
 * since evaluating them may itself record. `clock` gives the event's cycle count. */
#define DPA__WRITE(lane, site, depth_change, clock, ...)                                    \
    __extension__({                                                                         \
        DPA__EACH(DPA__EVALUATE, __VA_ARGS__)                                               \
        struct dpa__writer *dpa__w = (lane)->writer;                                        \
        size_t dpa__room = DPA__SHORT_HEAD DPA__EACH(DPA__ADD_LENGTH, __VA_ARGS__);         \
        uint8_t *dpa__out = (uint8_t *)dpa__w->cursor;                                      \
        uint64_t dpa__now;                                                                  \
        int dpa__written = 1;                                                               \
        if (__builtin_expect(dpa__has_room(dpa__w, dpa__out, dpa__room), 1) &&              \
            dpa__begin_short_frame(dpa__w, &dpa__out, site, dpa__now = (clock))) {          \
            dpa__compared dpa__most __attribute__((unused)) = dpa__one_byte();              \
            DPA__EACH(DPA__PUT, __VA_ARGS__)                                                \
            dpa__end_frame(dpa__w, dpa__out, dpa__now, 1);                                  \
            if ((depth_change) != 0) dpa__w->depth += (uint32_t)(depth_change);             \
        } else {                                                                            \
            dpa__written = dpa__record_slowly(dpa__w, site, depth_change,                   \
                                              DPA__EACH(DPA__ENCODING_OF, __VA_ARGS__)      \
                                                  DPA__EACH(DPA__ARGUMENT, __VA_ARGS__));   \
        }                                                                                   \
        dpa__written;                                                                       \
    })

/* An open span. Its end is recorded only if its begin was, and then whatever the mask. */
typedef struct {
    dpa_lane *lane;
    const void *end;
} dpa_span;

/* Ends a span. A second call does nothing. */
DPA__INLINE void dpa_span_end(dpa_span *span) {
#ifndef DPA_TRACE_OFF
    if (span->lane) (void)DPA__WRITE(span->lane, span->end, -1, dpa__cycles(), DPA__END);
#endif
    span->lane = NULL;
}

/* A class is a tuple of its name, its bit, and 1 if its sites are compiled in. */
#ifdef DPA_TRACE_OFF
#define DPA__CRIT 0
#else
#define DPA__CRIT 1
#endif
#if defined(DPA_TRACE_OFF) || defined(DPA_TRACE_CRIT_ONLY)
#define DPA__TRACE 0
#else
#define DPA__TRACE 1
#endif

#define DPA__FAULT "fault", 0, DPA__CRIT
#define DPA__KERNEL "kernel", 1, DPA__CRIT
#define DPA__SYNC "sync", 2, DPA__CRIT
#define DPA__COMM "comm", 3, DPA__TRACE
#define DPA__RDMA "rdma", 4, DPA__TRACE
#define DPA__COMPLETION "completion", 5, DPA__TRACE
#define DPA__USER(category) \
    "user" DPA__STRING(category), 7 + DPA__PASTE(DPA__CATEGORY_IS_0_TO_7_NOT_, category), DPA__TRACE
enum {
    DPA__CATEGORY_IS_0_TO_7_NOT_0, DPA__CATEGORY_IS_0_TO_7_NOT_1, DPA__CATEGORY_IS_0_TO_7_NOT_2,
    DPA__CATEGORY_IS_0_TO_7_NOT_3, DPA__CATEGORY_IS_0_TO_7_NOT_4, DPA__CATEGORY_IS_0_TO_7_NOT_5,
    DPA__CATEGORY_IS_0_TO_7_NOT_6, DPA__CATEGORY_IS_0_TO_7_NOT_7
};

/* C has no columns, so a count tells two spans on one line apart. */
#define DPA__USER_SITE(variable, count, kind, class, name, ...) \
    DPA__SITE(variable, 0, __LINE__, count,                     \
              kind "\0" class "\0" name "\0" __FILE__ "\0" DPA__EACH(DPA__TEXT_OF, __VA_ARGS__))

/* An expression of no value. `before` and `after` are the event's effects on the lane. */
#define DPA__EVENT(class, ...) DPA__EVENT_AT(dpa__cycles(), class, __VA_ARGS__)
#define DPA__EVENT_AT(...) DPA__EVENT_(__VA_ARGS__)
#define DPA__EVENT_(clock, class, bit, compiled, ...) \
    DPA__PASTE(DPA__EVENT_, compiled)(clock, class, bit, __VA_ARGS__)
#define DPA__EVENT_1(clock, class, bit, kind, before, after, lane, name, ...)  \
    __extension__({                                                            \
        DPA__USER_SITE(dpa_site, 0, kind, class, name, __VA_ARGS__);           \
        dpa_lane *dpa__lane = (lane);                                          \
        before(dpa__lane, &dpa_site);                                          \
        if (dpa__records(dpa__lane, bit))                                      \
            (void)DPA__WRITE(dpa__lane, &dpa_site, 0, clock, __VA_ARGS__);     \
        after(dpa__lane, &dpa_site);                                           \
    })
/* Keeps the arguments checked and their variables used, with no site and no code. */
#define DPA__EVENT_0(clock, class, bit, kind, before, after, lane, name, ...)   \
    __extension__({                                                             \
        if (0) {                                                                \
            DPA__EACH(DPA__EVALUATE, __VA_ARGS__)                               \
            dpa__nothing(lane, "" name);                                        \
            (void)(clock), (void)(bit);                                         \
        }                                                                       \
    })

/* An expression that gives a dpa_span. */
#define DPA__SPAN(class, ...) DPA__SPAN_AT(dpa__cycles(), class, __VA_ARGS__)
#define DPA__SPAN_AT(...) DPA__SPAN_(__COUNTER__, __VA_ARGS__)
#define DPA__SPAN_(count, clock, class, bit, compiled, ...) \
    DPA__PASTE(DPA__SPAN_, compiled)(count, clock, class, bit, __VA_ARGS__)
#define DPA__SPAN_1(count, clock, class, bit, kind, given, name, ...)           \
    __extension__({                                                             \
        DPA__USER_SITE(dpa_site, count, kind, class, name, __VA_ARGS__);        \
        DPA__USER_SITE(dpa_site_end, count, "span_end", class, name, DPA__END); \
        dpa_span dpa__span = {(given), &dpa_site_end};                          \
        if (!(dpa__records(dpa__span.lane, bit) &&                              \
              DPA__WRITE(dpa__span.lane, &dpa_site, 1, clock, __VA_ARGS__)))    \
            dpa__span.lane = NULL;                                              \
        dpa__span;                                                              \
    })
#define DPA__SPAN_0(count, clock, class, bit, kind, lane, name, ...) \
    (DPA__EVENT_0(clock, class, bit, kind, , , lane, name, __VA_ARGS__), (dpa_span){NULL, NULL})

#endif
