#include "payload.h"

#include <time.h>

#include "common/base/checksum.h"

enum { WINDOW_STARTS = 16 * KIB }; /* Few enough that the noise stays in the first-level cache. */

/* SplitMix64's output function. */
static uint64_t mix(uint64_t x) {
    x += UINT64_C(0x9E3779B97F4A7C15);
    x = (x ^ x >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    x = (x ^ x >> 27) * UINT64_C(0x94D049BB133111EB);
    return x ^ x >> 31;
}

int64_t payload_clock_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

struct slice payload_body(struct buf *noise, uint64_t number, size_t size) {
    while (noise->size < WINDOW_STARTS + size) buf_add_be64(noise, mix(noise->size));
    return slice_of(noise->data + mix(number) % WINDOW_STARTS, size);
}

bool payload_is_marked(uint64_t number, int64_t percent) {
    return percent > 0 && mix(~number) % 100 < (uint64_t)percent;
}

struct slice payload_key(uint64_t number, char key[PAYLOAD_KEY_SIZE]) {
    for (size_t i = PAYLOAD_KEY_SIZE; i-- > 0; number >>= 4) key[i] = (char)('a' + (number & 0xF));
    return slice_of(key, PAYLOAD_KEY_SIZE);
}

bool payload_parse_key(struct slice key, uint64_t *number) {
    *number = 0;
    for (size_t i = 0; i < key.size; i++) {
        uint8_t digit = (uint8_t)(key.data[i] - 'a');
        if (digit > 0xF) return false;
        *number = *number << 4 | digit;
    }
    return key.size == PAYLOAD_KEY_SIZE;
}

uint64_t payload_digest(uint64_t number, size_t size, const struct route_broker *broker,
                        int32_t queue_id, int64_t queue_offset) {
    uint64_t queue = (uint64_t)checksum_crc32(slice_text(broker->name)) << 32 | (uint32_t)queue_id;
    return mix(mix(mix(mix(number) + size) + queue) + (uint64_t)queue_offset);
}
