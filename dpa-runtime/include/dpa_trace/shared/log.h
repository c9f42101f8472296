/* Encodes the arguments of a printf-style line. */
#ifndef DPA_TRACE_SHARED_LOG_H
#define DPA_TRACE_SHARED_LOG_H

#include "../log.h"

/* Reads a decimal number, and moves `*at` past it. */
DPA__INLINE uint32_t dpa__read_number(const char **at) {
    uint32_t number = 0;
    for (; **at >= '0' && **at <= '9'; ++*at) number = number * 10 + (uint32_t)(**at - '0');
    return number;
}

/* Reads a position such as `2$`, and moves `*at` past it. Gives 0 if there is none. */
DPA__INLINE uint32_t dpa__read_position(const char **at) {
    const char *end = *at;
    uint32_t position = dpa__read_number(&end);
    if (*end != '$') return 0;
    *at = end + 1;
    return position;
}

DPA__INLINE int dpa__is_one_of(char letter, const char *letters) {
    while (*letters && *letters != letter) letters++;
    return *letters != 0;
}

/* Sets bit N for each argument N, from 1, that the format prints with %s, and gives in `limits` how
 * many of its bytes printf may read. Only the format can say so: a `char *` may be there for %p, and
 * one for %.4s need not end with a NUL. */
DPA__INLINE uint32_t dpa__find_strings(const uint64_t *values, uint32_t count, uint32_t *limits) {
    uint32_t strings = 0, last = 0;
    for (const char *at = (const char *)(uintptr_t)values[0]; *at;) {
        if (*at++ != '%') continue;
        uint32_t position = dpa__read_position(&at), limit = UINT32_MAX;
        while (dpa__is_one_of(*at, "-+ #0'")) at++;
        if (*at != '*')
            dpa__read_number(&at);
        else if (at++, !dpa__read_position(&at))
            last++;
        if (*at == '.' && *++at != '*') {
            limit = dpa__read_number(&at);
        } else if (*at == '*') {
            at++;
            uint32_t given = dpa__read_position(&at);
            if (!given) given = ++last;
            if (given <= count && (int32_t)values[given] >= 0) limit = (uint32_t)values[given];
        }
        const char *size = at;
        while (dpa__is_one_of(*at, "hlLqjzt")) at++;
        if (dpa__is_one_of(*at, "diouxXcspnaAeEfFgG") && !position) position = ++last;
        if (*size == 's' && position <= count && values[position]) {
            if (!(strings >> position & 1) || limit > limits[position]) limits[position] = limit;
            strings |= 1u << position;
        }
        if (*at) at++;
    }
    return strings;
}

void DPA__DEFINE(dpa__write_log)(dpa_lane *lane, const void *site, uint8_t level,
                                 const uint64_t *values, uint32_t count, int options, uint8_t *staged,
                                 size_t size) {
    uint32_t limits[17], strings = 0, first = 1;
    if (options & DPA__LOG_HAS_POINTER && values[0])
        strings = dpa__find_strings(values, count, limits);
    if (options & DPA__LOG_SENDS_FORMAT) {
        first = 0;
        strings |= values[0] != 0;
        limits[0] = UINT32_MAX;
    }
    /* What the strings may share, once every argument has room for a number or for its lengths. */
    size_t room = size - DPA__LOG_MASK_BYTES - (count + 1 - first) * DPA__LOG_NUMBER_BYTES;
    uint8_t *out = dpa__varint32(staged, strings >> first);
    for (uint32_t at = first; at <= count; at++) {
        if (strings >> at & 1) {
            const char *text = (const char *)(uintptr_t)values[at];
            struct dpa__bounded kept;
            size_t length = 0;
            while (length < limits[at] && text[length]) length++;
            out = dpa__put_bytes(out, DPA__BOUNDED[0], dpa__bytes(&kept, text, length, room));
            room -= kept.kept;
        } else {
            out = dpa__varint64(out, dpa__zigzag((int64_t)values[at]));
        }
    }
    struct dpa__bounded message;
    DPA__WRITE(lane, site, DPA__EFFECT_NONE, dpa__cycles(), (DPA__BYTE, "", level),
               (DPA__BOUNDED, "", dpa__bytes(&message, staged, (size_t)(out - staged), size)));
    if (level >= DPA__LEVEL_ERROR) dpa_lane_flush(lane);
}

#endif
