/* The values that both encodings write alike: a byte at a time, since unaligned stores may trap.
 * Part of dpa_trace.h.
 *
 * Each value travels as a uint64_t, with a letter for its form. A number's letter is the most bytes
 * that it takes. The fast path's letters are constants, so there the tests of them fold away. */
#ifndef DPA_TRACE_ENCODE_H
#define DPA_TRACE_ENCODE_H

#include "port.h"

#define DPA__BYTE "\1"
#define DPA__FIXED32 "\4"
#define DPA__FIXED64 "\10"
/* The address of a struct dpa__bounded. */
#define DPA__BOUNDED "s"
/* The same, for bytes that are already encoded. */
#define DPA__RAW "r"

/* The timer, read at some point in the `window` cycles from `cycles`. */
struct dpa__reading {
    uint64_t cycles, timer, window;
};

/* The bytes that were kept of a string, and the number that were cut. */
struct dpa__bounded {
    const uint8_t *bytes;
    uint32_t kept, cut;
};

/* The most bytes that such a value takes beyond those that it keeps. */
#define DPA__BOUNDED_OVERHEAD 8u

DPA__INLINE uint64_t dpa__bytes(struct dpa__bounded *to, const void *bytes, size_t length,
                                size_t max) {
    if (!bytes) length = 0;
    if (max > UINT16_MAX) max = UINT16_MAX;
    to->bytes = (const uint8_t *)bytes;
    to->kept = (uint32_t)(length < max ? length : max);
    to->cut = length - to->kept < UINT32_MAX ? (uint32_t)(length - to->kept) : UINT32_MAX;
    return (uintptr_t)to;
}

DPA__INLINE size_t dpa__length(const char *text) {
    size_t length = 0;
    while (text && text[length]) length++;
    return length;
}

DPA__INLINE int dpa__is_inside_character(char byte) { return (byte & 0xc0) == 0x80; }

/* Keeps whole characters of UTF-8. */
DPA__OUTLINE uint64_t dpa__text(struct dpa__bounded *to, const char *text, size_t max) {
    size_t length = dpa__length(text);
    while (max > 0 && max < length && dpa__is_inside_character(text[max])) max--;
    return dpa__bytes(to, text, length, max);
}

DPA__INLINE uint64_t dpa__zigzag(int64_t value) {
    return ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0);
}

/* As bits: the DPA has no floating-point unit. */
DPA__INLINE uint64_t dpa__float_bits(float value) {
    union { float value; uint32_t bits; } both = {value};
    return both.bits;
}

DPA__INLINE uint64_t dpa__double_bits(double value) {
    union { double value; uint64_t bits; } both = {value};
    return both.bits;
}

/* 32 bits as each compiler compares them on RV64 without widening, which takes two instructions. */
#ifdef __clang__
typedef uint64_t dpa__compared;
#define DPA__ONE_BYTE_64(one_byte) (one_byte)
#else
typedef uint32_t dpa__compared;
#define DPA__ONE_BYTE_64(one_byte) 0x7f
#endif

/* The greatest value of one byte of a varint. RV64 compares only registers, and a compiler that
 * knew the number would load it anew for each comparison. */
DPA__INLINE dpa__compared dpa__one_byte(void) {
    dpa__compared greatest = 0x7f;
    DPA__OPAQUE(greatest);
    return greatest;
}

DPA__INLINE uint8_t *dpa__varint32_by(uint8_t *out, uint32_t value, dpa__compared one_byte) {
    for (; (dpa__compared)(int32_t)value > one_byte; value >>= 7) *out++ = (uint8_t)(value | 0x80);
    *out = (uint8_t)value;
    return out + 1;
}

DPA__INLINE uint8_t *dpa__varint32(uint8_t *out, uint32_t value) {
    return dpa__varint32_by(out, value, 0x7f);
}

DPA__INLINE uint8_t *dpa__varint64(uint8_t *out, uint64_t value) {
    for (; value > DPA__ONE_BYTE_64(dpa__one_byte()); value >>= 7) *out++ = (uint8_t)(value | 0x80);
    *out = (uint8_t)value;
    return out + 1;
}

/* Volatile, so that no compiler makes it a call to a memcpy that the image may lack. */
DPA__INLINE uint8_t *dpa__copy(uint8_t *out, const struct dpa__bounded *from) {
    const uint8_t *bytes = from->bytes;
    for (uint32_t left = from->kept; left > 0; left--) *(volatile uint8_t *)out++ = *bytes++;
    return out;
}

DPA__INLINE int dpa__is_number(char form) { return form < DPA__RAW[0]; }

/* The most bytes of a value that is no number. */
DPA__INLINE size_t dpa__bytes_length(char form, uint64_t value) {
    size_t kept = ((const struct dpa__bounded *)(uintptr_t)value)->kept;
    return form == DPA__RAW[0] ? kept : kept + DPA__BOUNDED_OVERHEAD;
}

/* Writes such a value, and returns its end. */
DPA__INLINE uint8_t *dpa__put_bytes(uint8_t *out, char form, uint64_t value) {
    const struct dpa__bounded *bounded = (const struct dpa__bounded *)(uintptr_t)value;
    if (form == DPA__RAW[0]) return dpa__copy(out, bounded);
    return dpa__varint32(dpa__copy(dpa__varint32(out, bounded->kept), bounded), bounded->cut);
}

#endif
