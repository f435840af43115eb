/* json_scan.h: the tokens of JSON text, for the frame parser and the JSON reader.
 * Each function reads from `at` up to `end`, and returns where it stopped. */
#ifndef CROCKET_COMMON_PROTOCOL_JSON_SCAN_H
#define CROCKET_COMMON_PROTOCOL_JSON_SCAN_H

#include "common/base/scan.h"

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
static CRK_INLINE const uint8_t *json_skip_plain(const uint8_t *at, const uint8_t *end) {
    return scan_for(at, end, '"', '\\');
}

/* Decodes the rest of a string to `*to`, which it advances, and returns what follows the closing
 * quote; NULL for a bad escape or a missing quote. It never writes more than it has read, so `*to`
 * may be `at`. Half a surrogate pair becomes '?', as when Java encodes one. */
const uint8_t *json_unescape(const uint8_t *at, const uint8_t *end, uint8_t **to);

#endif
