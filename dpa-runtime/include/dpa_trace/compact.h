/* The compact encoding: bytes and varints. Part of dpa_trace.h, and the twin of compact.rs in the
 * crate dpa-runtime. fast.h has the same functions, and says what each is for. */
#ifndef DPA_TRACE_COMPACT_H
#define DPA_TRACE_COMPACT_H

#include "encode.h"
#include "site.h"

#define DPA__BITS16 "\3"
#define DPA__BITS32 "\5"
#define DPA__BITS64 "\12"
#define DPA__TOKEN DPA__BITS32

struct dpa__frames {
    /* The site's address. */
    uintptr_t head;
    /* The cycle counter at the last frame. */
    uint64_t cycles;
    uint64_t tally;
    uint8_t *out;
    dpa__compared one_byte;
    /* An anchor leaves its timer in the status, for the next anchor to count from. */
    int has_anchor;
    volatile struct dpa__status *status;
    uint64_t timer;
};

DPA__INLINE uint64_t dpa__signed(int64_t value) { return dpa__zigzag(value); }

DPA__INLINE uint64_t dpa__token_of(const struct dpa__frames *frames, uint32_t number) {
    (void)frames;
    return (uint64_t)(int32_t)number;
}

/* 1 names the span that began last. */
DPA__INLINE uint64_t dpa__name_span(const struct dpa__writer *w, uint64_t token) {
    return (uint64_t)(int32_t)(w->begun - (uint32_t)token + 1);
}

DPA__INLINE uint64_t dpa__events(const struct dpa__writer *w) { return w->count + (uint32_t)w->tally; }

DPA__INLINE void dpa__count_event(struct dpa__writer *w) { w->count++; }

DPA__INLINE size_t dpa__reserve(size_t length, char form, uint64_t value) {
    return length + (dpa__is_number(form) ? (size_t)form : dpa__bytes_length(form, value));
}

/* A delta below DPA__LONG_DELTA takes two bytes more than the 0 after an anchor. */
DPA__INLINE size_t dpa__event_length(size_t fields) { return DPA__HEAD + 2 + fields; }

DPA__INLINE void dpa__set_head(struct dpa__frames *frames, uintptr_t site, uint64_t cycles) {
    (void)cycles;
    frames->head = site;
}

DPA__INLINE void dpa__open_frames(struct dpa__frames *frames, const struct dpa__writer *w) {
    frames->out = (uint8_t *)w->cursor;
    frames->cycles = w->cycles;
    frames->tally = w->tally;
    frames->one_byte = dpa__one_byte();
    frames->status = NULL;
    frames->timer = 0;
    frames->has_anchor = 0;
}

/* Only the low half of the result counts. */
DPA__INLINE uint64_t dpa__mix(uint64_t hash, uint64_t value) {
    return (hash + value + (value >> 32)) * DPA__SUM_MULTIPLIER;
}

DPA__INLINE void dpa__add_anchor(struct dpa__frames *frames, const struct dpa__writer *w,
                                 const struct dpa__reading *now) {
    uint64_t ticks = now->timer - w->status->timer;
    uint32_t window = (uint32_t)now->window;
    frames->has_anchor = 1;
    frames->status = w->status;
    frames->timer = now->timer;
    *frames->out = DPA__ANCHOR_TAG;
    uint8_t *out = dpa__varint64(dpa__varint64(frames->out + 1, now->cycles - frames->cycles), ticks);
    frames->out = dpa__varint32_by(out, window, frames->one_byte);
    frames->cycles = now->cycles;
    frames->tally += (dpa__mix(0, now->timer) + now->window) * DPA__SUM_MULTIPLIER << 32;
}

DPA__INLINE void dpa__add_values(struct dpa__frames *frames, uint8_t tag, const uint32_t *values,
                                 size_t count) {
    uint64_t hash = 0;
    *frames->out++ = tag;
    for (size_t at = 0; at < count; at++) {
        frames->out = dpa__varint32(frames->out, values[at]);
        hash = dpa__mix(hash, values[at]);
    }
    frames->tally += hash << 32;
}

DPA__INLINE int dpa__add_head(struct dpa__frames *frames, uint64_t cycles) {
    uint64_t delta = cycles - frames->cycles;
    uint8_t *start = frames->out;
    if (DPA__LIKELY(delta <= DPA__ONE_BYTE_64(frames->one_byte))) {
        start[2] = (uint8_t)delta;
        frames->out = start + 3;
    } else if (DPA__LIKELY(delta < DPA__LONG_DELTA)) {
        frames->out = dpa__varint64(start + 2, delta);
    } else {
        return 0;
    }
    start[0] = (uint8_t)(frames->head >> DPA__ID_SHIFT);
    start[1] = (uint8_t)(frames->head >> (DPA__ID_SHIFT + 8));
    frames->cycles = cycles;
    frames->tally += (frames->head << (32 - DPA__ID_SHIFT)) + 1;
    return 1;
}

DPA__INLINE uint8_t *dpa__fixed32(uint8_t *out, uint64_t value) {
    out[0] = (uint8_t)value;
    out[1] = (uint8_t)(value >> 8);
    out[2] = (uint8_t)(value >> 16);
    out[3] = (uint8_t)(value >> 24);
    return out + 4;
}

DPA__INLINE void dpa__put(struct dpa__frames *frames, char form, uint64_t value) {
    uint8_t *out = frames->out;
    if (!dpa__is_number(form)) {
        out = dpa__put_bytes(out, form, value);
    } else if (form == DPA__BYTE[0]) {
        *out++ = (uint8_t)value;
    } else if (form & 1) {
        out = dpa__varint32_by(out, (uint32_t)value, frames->one_byte);
    } else if (form == DPA__BITS64[0]) {
        out = dpa__varint64(out, value);
    } else if (form == DPA__FIXED64[0]) {
        /* Keeps the shifts of one field after the stores of the last: done all at once, they spill
         * registers. */
        if (!__builtin_constant_p(value)) DPA__OPAQUE_IN_ORDER(value);
        out = dpa__fixed32(dpa__fixed32(out, value), value >> 32);
    } else if (form) {
        out = dpa__fixed32(out, value);
    }
    frames->out = out;
}

DPA__INLINE void dpa__end_fields(struct dpa__frames *frames) { (void)frames; }

DPA__INLINE void dpa__add_seal(struct dpa__frames *frames) {
    *frames->out = DPA__SEAL_TAG;
    uint64_t seal = (frames->tally >> 32) * DPA__SUM_MULTIPLIER + frames->cycles;
    frames->out = dpa__fixed32(frames->out + 1, seal);
}

/* The host reads a dead thread's chunk up to the cursor. The frames' bytes may alias the cursor, so
 * the compiler stores them first. */
DPA__INLINE uintptr_t dpa__commit(const struct dpa__frames *frames, volatile struct dpa__writer *w) {
    if (frames->has_anchor) frames->status->timer = frames->timer;
    w->cycles = frames->cycles;
    w->tally = frames->tally;
    w->cursor = (uintptr_t)frames->out;
    return (uintptr_t)frames->out;
}

DPA__INLINE void dpa__start_chunk(struct dpa__writer *w, uintptr_t cursor, uint64_t events,
                                  uint64_t check, const struct dpa__reading *now) {
    (void)cursor;
    w->cycles = now->cycles;
    w->status->timer = now->timer;
    w->tally = check << 32;
    w->count = events;
}

#endif
