/* json_scan.h: the tokens of JSON text, for the frame parser and the JSON reader.
 * Each function reads from `at` up to `end`, and returns where it stopped. */
#ifndef CROCKET_COMMON_PROTOCOL_JSON_SCAN_H
#define CROCKET_COMMON_PROTOCOL_JSON_SCAN_H

#include "common/base/slice.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

static inline const uint8_t *json_skip_space(const uint8_t *at, const uint8_t *end) {
    while (at < end && *at <= ' ') at++;
    return at;
}

/* Passes over a number, true, false or null, without checking that it is one. */
static inline const uint8_t *json_skip_word(const uint8_t *at, const uint8_t *end) {
    while (at < end && ((*at >= '0' && *at <= '9') || (*at >= 'a' && *at <= 'z') || *at == '-' ||
                        *at == '+' || *at == '.' || *at == 'E'))
        at++;
    return at;
}

/* Inside a string, stops at the next quote or backslash. */
static inline const uint8_t *json_skip_plain(const uint8_t *at, const uint8_t *end) {
#ifdef __SSE2__
    for (; end - at >= (ptrdiff_t)sizeof(__m128i); at += sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const void *)at);
        int stops = _mm_movemask_epi8(_mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                                   _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'))));
        if (stops != 0) return at + __builtin_ctz((unsigned)stops);
    }
#endif
    while (at < end && *at != '"' && *at != '\\') at++;
    return at;
}

/* Decodes the rest of a string to `*to`, which it advances, and returns what follows the closing
 * quote; NULL for a bad escape or a missing quote. It never writes more than it has read, so `*to`
 * may be `at`. Half a surrogate pair becomes '?', as when Java encodes one. */
const uint8_t *json_unescape(const uint8_t *at, const uint8_t *end, uint8_t **to);

#endif
