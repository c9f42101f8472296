/* Times units of work, and takes back the events of the quick ones. It is the twin of unit.rs in the
 * crate dpa-runtime, which gives the reasons. */
#ifndef DPA_TRACE_SHARED_UNIT_H
#define DPA_TRACE_SHARED_UNIT_H

#include "histogram.h"
#include "publish.h"

#define DPA__STREAK_TO_PARK 16u

DPA__SHARED void dpa__stop_expecting(struct dpa__writer *w);
DPA__SHARED int dpa__begin_unit(struct dpa__writer *w, struct dpa__unit *unit);
DPA__SHARED int dpa__end_unit(struct dpa__writer *w, struct dpa__unit *unit, int is_whole);
DPA__SHARED void dpa__make_room_for_a_unit(struct dpa__writer *w);

DPA__INLINE void dpa__set_state(struct dpa__unit *unit, uint32_t state) {
    *(volatile uint32_t *)&unit->state = state;
}

DPA__INLINE void dpa__close_unit(struct dpa__unit *unit) {
    dpa__store(&unit->cursor, 0);
    dpa__set_state(unit, 0);
}

DPA__INLINE uint64_t dpa__at_least_one(uint64_t cycles) { return cycles ? cycles : 1; }

DPA__INLINE int dpa__is_power_of_two(uint32_t number) { return !(number & (number - 1)); }

/* Multiplies by a factor that has 32 bits of fraction. */
DPA__INLINE uint64_t dpa__scale(uint64_t value, uint64_t factor) {
    return (uint64_t)(__extension__(unsigned __int128) value * factor >> 32);
}

DPA__INLINE uint64_t dpa__cycles_in(const struct dpa__writer *w, uint64_t nanoseconds) {
    uint64_t hz = w->ring->startup.cycle_hz ? w->ring->startup.cycle_hz : w->ring->header.cycle_hz;
    /* The constant is 2^64 divided by 10^9. */
    return dpa__scale(nanoseconds, dpa__scale(hz, 18446744074u));
}

DPA__INLINE size_t dpa__room_for_a_unit(const struct dpa__writer *w) {
    return w->ring->header.chunk_size >> 2;
}

void DPA__DEFINE(dpa__make_room_for_a_unit)(struct dpa__writer *w) {
    dpa__make_room(w, dpa__room_for_a_unit(w));
}

DPA__INLINE void dpa__note_state(const struct dpa__writer *w, struct dpa__unit *unit) {
    unit->tally = w->tally;
    unit->count = w->count;
#ifndef DPA_TRACE_FAST
    unit->cycles = w->cycles;
    unit->timer = w->status->timer;
#endif
    unit->begun = w->begun;
    unit->ended = w->ended;
    unit->has_context = w->due & DPA__CONTEXT_DUE;
    dpa__store(&unit->cursor, w->cursor);
}

void DPA__DEFINE(dpa__expect_activation)(struct dpa__writer *w) {
    struct dpa__units *units = dpa__units(w);
    if (units->streak < DPA__STREAK_TO_PARK) units->streak++;
    w->open_limit = 0;
    if (units->streak != DPA__STREAK_TO_PARK || w->kernel || !units->keep_cycles || !units->kernel ||
        dpa__has_flag(w, DPA__MUTE | DPA__EAGER) || w->due & DPA__CONTEXT_DUE ||
        !dpa__has_room(w, dpa__room_for_a_unit(w)))
        return;
    dpa__note_state(w, &units->activation);
    dpa__set_state(&units->activation, DPA__EXPECTED);
    units->quick_below = units->keep_cycles;
    w->open_limit = dpa__usual_limit(w);
}

DPA__INLINE void dpa__choose_kernels_histogram(struct dpa__writer *w, struct dpa__units *units) {
    units->kernel = w->kernel;
    dpa__choose_histogram(w, &units->activation, w->kernel, units->function);
}

void DPA__DEFINE(dpa__stop_expecting)(struct dpa__writer *w) {
    struct dpa__units *units = dpa__units(w);
    struct dpa__unit *unit = &units->activation;
    dpa__touch(w);
    if (unit->state != DPA__EXPECTED) return;
    units->quick_below = w->open_limit = 0;
    if (!w->kernel) {
        dpa__close_unit(unit);
        return;
    }
    units->has_spans = unit->paused_after = 0;
    dpa__store(&unit->start, dpa__at_least_one(w->anchored));
    dpa__set_state(unit, DPA__TIMED);
    dpa__choose_kernels_histogram(w, units);
}

DPA__INLINE void dpa__keep_unit(struct dpa__unit *unit) {
    dpa__store(&unit->cursor, 0);
    if (unit->state != DPA__TIMED || !unit->start || unit->paused_after) return;
    struct dpa__reading now = dpa__take_reading();
    unit->paused_after = dpa__at_least_one(now.cycles - unit->start);
    unit->paused_at = now.timer;
}

void DPA__DEFINE(dpa__keep_units)(struct dpa__writer *w) {
    struct dpa__units *units = dpa__units(w);
    dpa__stop_expecting(w);
    dpa__keep_unit(&units->activation);
    dpa__keep_unit(&units->span);
}

int DPA__DEFINE(dpa__begin_unit)(struct dpa__writer *w, struct dpa__unit *unit) {
    struct dpa__units *units = dpa__units(w);
    if (units->keep_cycles) {
        int keeps_context = w->due & DPA__CONTEXT_DUE && dpa__is_power_of_two(++units->contexts);
        if (keeps_context || !dpa__has_room(w, dpa__room_for_a_unit(w))) dpa__make_room_for_a_unit(w);
    }
    if (!dpa__has_flag(w, DPA__TIMING)) return 0;
    dpa__store(&unit->start, 0);
    unit->paused_after = 0;
    dpa__set_state(unit, DPA__TIMED);
    if (units->keep_cycles && dpa__has_room(w, DPA__SMALL_FRAME)) dpa__note_state(w, unit);
    return 1;
}

DPA__INLINE int dpa__begin_activation(struct dpa__writer *w, uint32_t kernel) {
    struct dpa__units *units = dpa__units(w);
    int is_within_unit = units->activation.state == DPA__TIMED || units->span.state;
    w->kernel = 0;
    if (is_within_unit)
        dpa__keep_units(w);
    else
        dpa__stop_expecting(w);
    int begins = !is_within_unit && dpa__has_flag(w, DPA__TIMING) && dpa__begin_unit(w, &units->activation);
    w->kernel = kernel;
    if (begins) {
        units->has_spans = 0;
        dpa__choose_kernels_histogram(w, units);
    }
    return begins;
}

DPA__INLINE uint64_t dpa__duration_of(const struct dpa__writer *w, const struct dpa__unit *unit,
                                      uint64_t now) {
    if (!unit->paused_after) return now - unit->start;
    struct dpa__reading reading = dpa__take_reading();
    uint64_t tick_ns = w->ring->host.tick_ns, by_cycles = reading.cycles - unit->start;
    uint64_t by_timer =
        unit->paused_after + dpa__cycles_in(w, dpa__scale(reading.timer - unit->paused_at, tick_ns));
    uint64_t slack = dpa__cycles_in(w, dpa__scale(2, tick_ns)) + (by_timer >> 10) + DPA__WIDE_WINDOW;
    int has_moved = (by_cycles > by_timer ? by_cycles - by_timer : by_timer - by_cycles) > slack;
    return has_moved ? by_timer : now - unit->start;
}

DPA__INLINE void dpa__freeze_for(struct dpa__writer *w, const struct dpa__unit *unit,
                                 uint64_t duration) {
    struct dpa__atomics *atomics = &w->ring->atomics;
    dpa__flush(w);
    if (!dpa__has_room(w, dpa__room_for_a_unit(w))) dpa__make_room_for_a_unit(w);
    uint64_t mark = dpa__freeze_mark(w->control, DPA__FREEZE_SLOW), lane = dpa__lane_number(w);
    if (!mark || dpa__swap(&atomics->frozen, mark) == mark) return;
    dpa__swap(&atomics->slow_key, (unit->key & ~(uint64_t)DPA__KEY_LANE) | lane << 16);
    dpa__swap(&atomics->slow_cycles, duration);
    dpa__swap(&atomics->slow_timer, dpa__timer());
    dpa__swap(&atomics->frozen_by_unit, mark);
}

/* Flips the sign of each recorded class but `fault` and `kernel`. */
DPA__INLINE void dpa__flip_classes(struct dpa__writer *w) {
    dpa__header_word *word = (dpa__header_word *)(void *)w->classes;
    word[0] ^= (word[0] & 0x0101010101010000u) << 7;
    word[1] ^= (word[1] & 0x0001010101010101u) << 7;
}

int DPA__DEFINE(dpa__end_unit)(struct dpa__writer *w, struct dpa__unit *unit, int is_whole) {
    if (unit->state != DPA__TIMED) {
        if (unit->state == DPA__SKIPPED) dpa__flip_classes(w);
        dpa__close_unit(unit);
        return DPA__ORDINARY;
    }
    uint64_t cursor = w->cursor, before = unit->cursor;
    if (before) dpa__store(&w->cursor, before);
    uint64_t duration = dpa__duration_of(w, unit, dpa__cycles());
    if (duration > DPA__MAX_CYCLES) duration = DPA__MAX_CYCLES;
    dpa__count_duration(unit, duration);
    struct dpa__units *units = dpa__units(w);
    int is_quick = duration < units->keep_cycles;
    if (is_quick && is_whole && before) {
        dpa__restore_sums(w, unit);
        w->begun = unit->begun;
        w->ended = unit->ended;
        dpa__expire_anchor(w);
        dpa__set_pending(w, unit->has_context ? DPA__CONTEXT_DUE : 0);
        dpa__add(&units->taken_back, DPA__ONE_MORE);
        dpa__close_unit(unit);
        return DPA__TAKEN_BACK;
    }
    dpa__store(&w->cursor, cursor);
    dpa__close_unit(unit);
    if (is_quick) {
        dpa__increment(&units->kept_though_quick);
    } else if ((unit == &units->span || !units->has_spans) && duration >= units->freeze_cycles) {
        dpa__freeze_for(w, unit, duration);
        return DPA__PUBLISH;
    }
    return dpa__has_flag(w, DPA__KEEP_SLOW) ? DPA__PUBLISH : DPA__ORDINARY;
}

int DPA__DEFINE(dpa__end_units)(struct dpa__writer *w) {
    struct dpa__units *units = dpa__units(w);
    dpa__stop_expecting(w);
    if (units->span.state) dpa__end_unit(w, &units->span, 1);
    if (!units->activation.state || dpa__end_unit(w, &units->activation, 1) != DPA__TAKEN_BACK) return 0;
    w->kernel = 0;
    return 1;
}

int DPA__DEFINE(dpa__end_span_unit)(struct dpa__writer *w, int is_recorded) {
    if (!dpa__selects(w)) return DPA__ORDINARY;
    struct dpa__units *units = dpa__units(w);
    struct dpa__unit *unit = &units->span, *outer = &units->activation;
    int is_whole = w->begun - w->ended == unit->begun - unit->ended + (uint32_t)is_recorded;
    int verdict = dpa__end_unit(w, unit, is_whole);
    if (outer->cursor && verdict == DPA__TAKEN_BACK && dpa__cycles() - outer->start >= units->keep_cycles)
        dpa__flush(w);
    return verdict;
}

#endif
