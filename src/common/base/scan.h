/* scan.h: finds a byte that is expected soon, where a call of memchr would cost more than the
 * search. Takes 16 bytes at a time with SSE2, and 8 elsewhere. Reads nothing outside its range. */
#ifndef CROCKET_COMMON_BASE_SCAN_H
#define CROCKET_COMMON_BASE_SCAN_H

#include "common/base/slice.h"

#ifdef __SSE2__
#include <emmintrin.h>

/* A bit for each of the 16 bytes at `at` that is `a` or `b`. */
static inline unsigned scan_block(const uint8_t *at, uint8_t a, uint8_t b) {
    __m128i bytes = _mm_loadu_si128((const void *)at);
    return (unsigned)_mm_movemask_epi8(_mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8((char)a)),
                                                    _mm_cmpeq_epi8(bytes, _mm_set1_epi8((char)b))));
}
#endif

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* Sets the top bit of the word's lowest byte that is under `limit`, which is at most 0x80, and
 * perhaps those of higher bytes. 0 if there is none. */
static inline uint64_t scan_word_under(uint64_t word, uint8_t limit) {
    return (word - EACH_BYTE(limit)) & ~word & EACH_BYTE(0x80);
}

/* Likewise for a byte that is `a` or `b`. */
static inline uint64_t scan_word(uint64_t word, uint8_t a, uint8_t b) {
    return scan_word_under(word ^ EACH_BYTE(a), 1) | scan_word_under(word ^ EACH_BYTE(b), 1);
}

/* The first byte that is `a` or `b`, or `end`. */
static CRK_INLINE const uint8_t *scan_for(const uint8_t *at, const uint8_t *end, uint8_t a,
                                          uint8_t b) {
#ifdef __SSE2__
    for (; end - at >= 16; at += 16) {
        unsigned found = scan_block(at, a, b);
        if (found != 0) return at + __builtin_ctz(found);
    }
#endif
    for (; end - at >= 8; at += 8) {
        uint64_t found = scan_word(load_le64(at), a, b);
        if (found != 0) return at + __builtin_ctzll(found) / 8;
    }
    while (at < end && *at != a && *at != b) at++;
    return at;
}

#endif
