#include "common/protocol/unique_key.h"

#include <time.h>
#include <uv.h>

/* Four bytes of address, six that tell its processes apart, the milliseconds into the month, and a
 * counter of two. Here the six and the two are the parts of one sequence. */
enum { ADDRESS_SIZE = 4, SEQUENCE_AT = 4, TIME_AT = 10, COUNTER_AT = 14 };

/* In local time, but not by mktime, which reads the zone's file again at every call. */
static int64_t month_begin_ms(const struct tm *today, int months_on) {
    struct tm first = {
        .tm_year = today->tm_year, .tm_mon = today->tm_mon + months_on, .tm_mday = 1};
    time_t utc = timegm(&first), roughly = utc - today->tm_gmtoff;
    localtime_r(&roughly, &first); /* Summer time may differ from today's. */
    return (int64_t)(utc - first.tm_gmtoff) * 1000;
}

static void enter_month(struct unique_keys *keys, int64_t wall_ms) {
    time_t now = (time_t)(wall_ms / 1000);
    struct tm today;
    localtime_r(&now, &today);
    keys->month_begin_ms = month_begin_ms(&today, 0);
    keys->month_end_ms = month_begin_ms(&today, 1);
    CRK_ASSERT(uv_random(NULL, NULL, &keys->sequence, sizeof keys->sequence, 0, NULL) == 0);
}

void unique_key_next(struct unique_keys *keys, const struct host *host, int64_t wall_ms,
                     char key[UNIQUE_KEY_SIZE]) {
    if (wall_ms < keys->month_begin_ms || wall_ms >= keys->month_end_ms) enter_month(keys, wall_ms);
    uint64_t sequence = keys->sequence++;
    uint8_t bytes[UNIQUE_KEY_SIZE / 2];
    memcpy(bytes, host->ip, ADDRESS_SIZE);
    store_be64(bytes + SEQUENCE_AT, sequence);
    store_be32(bytes + TIME_AT, (uint32_t)(wall_ms - keys->month_begin_ms));
    bytes[COUNTER_AT] = (uint8_t)(sequence >> 8);
    bytes[COUNTER_AT + 1] = (uint8_t)sequence;
    static const char digits[] = "0123456789ABCDEF";
    for (size_t i = 0; i < UNIQUE_KEY_SIZE; i++)
        key[i] = digits[i % 2 == 0 ? bytes[i / 2] >> 4 : bytes[i / 2] & 0xF];
}
