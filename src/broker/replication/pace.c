#include "broker/replication/pace.h"

enum { ROUND_MS = 10 };

struct pace pace_begin(int64_t gap, int64_t offset, int64_t end, uint64_t now_ms) {
    return (struct pace){.gap = gap, .offset = offset, .end = end, .resumed_ms = now_ms};
}

uint64_t pace_step(struct pace *pace, int64_t offset, int64_t end, uint64_t now_ms) {
    if (now_ms < pace->resumed_ms + ROUND_MS) return 0;
    int64_t copied = offset - pace->offset, produced = end - pace->end;
    bool yields = end - offset >= pace->gap && produced > 0 && produced < copied / 2;
    uint64_t pause_ms = yields ? MIN(now_ms - pace->resumed_ms, PACE_PAUSE_MAX_MS) : 0;
    *pace = pace_begin(pace->gap, offset, end, now_ms + pause_ms);
    return pause_ms;
}
