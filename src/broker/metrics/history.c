#include "broker/metrics/history.h"

enum { RING = HISTORY_SPANS + 1 };

static const uint64_t span_ms[PERIOD_LENGTHS] = {HISTORY_TICK_MS, UINT64_C(60) * HISTORY_TICK_MS,
                                                 UINT64_C(1440) * HISTORY_TICK_MS};

void volume_add(struct volume *to, const struct volume *more) {
    to->count += more->count;
    to->sum += more->sum;
    to->times += more->times;
}

void history_add(struct history *history, const struct volume *more, uint64_t at_ms) {
    for (size_t length = 0; length < PERIOD_LENGTHS; length++) {
        struct volume *ring = history->spans[length];
        uint64_t span = at_ms / span_ms[length], last = history->last_ms / span_ms[length];
        for (uint64_t stale = last + 1; stale <= MIN(span, last + RING); stale++)
            ring[stale % RING] = (struct volume){0};
        if (span + RING > last) volume_add(&ring[span % RING], more);
    }
    if (history->first_ms == 0 || at_ms < history->first_ms) history->first_ms = at_ms;
    history->last_ms = MAX(history->last_ms, at_ms);
}

static uint64_t share_of(uint64_t amount, double share) {
    return (uint64_t)((double)amount * share + 0.5);
}

struct recent history_recent(const struct history *history, enum period_length length,
                             uint64_t now_ms) {
    now_ms = MAX(now_ms, history->last_ms);
    uint64_t width = span_ms[length], now = now_ms / width, last = history->last_ms / width;
    uint64_t age_ms = MAX(now_ms - history->first_ms, (uint64_t)HISTORY_TICK_MS);
    struct recent recent = {.seconds = (double)MIN(age_ms, HISTORY_SPANS * width) / 1000};
    for (uint64_t span = now - MIN(now, (uint64_t)HISTORY_SPANS); span <= last; span++) {
        const struct volume *v = &history->spans[length][span % RING];
        bool is_leaving = now - span == HISTORY_SPANS && age_ms > HISTORY_SPANS * width;
        double share = is_leaving ? 1 - (double)(now_ms % width) / (double)width : 1;
        volume_add(&recent.volume,
                   &(struct volume){share_of(v->count, share), share_of(v->sum, share),
                                    share_of(v->times, share)});
    }
    return recent;
}
