#include "broker/delay/levels.h"

enum { SECOND_MS = 1000, MINUTE_MS = 60 * SECOND_MS, HOUR_MS = 60 * MINUTE_MS };
enum { DAY_MS = 24 * HOUR_MS };

static int64_t unit_ms_of(uint8_t letter) {
    switch (letter) {
    case 's': return SECOND_MS;
    case 'm': return MINUTE_MS;
    case 'h': return HOUR_MS;
    case 'd': return DAY_MS;
    default: return 0;
    }
}

static int parse_delay(struct slice word, int64_t *delay_ms, crk_error *err) {
    int64_t count, unit_ms = unit_ms_of(word.data[word.size - 1]);
    if (unit_ms == 0 || !slice_to_i64(slice_of(word.data, word.size - 1), &count) || count < 0)
        return crk_fail(err, CRK_EINVAL, "\"%.*s\" is not a whole number followed by s, m, h or d",
                        SLICE_ARG(word));
    if (count > (int64_t)DELAY_DAYS_MAX * DAY_MS / unit_ms)
        return crk_fail(err, CRK_EINVAL, "\"%.*s\" is longer than %d days", SLICE_ARG(word),
                        DELAY_DAYS_MAX);
    *delay_ms = count * unit_ms;
    return CRK_OK;
}

int delay_levels_parse(struct slice text, struct delay_levels *levels, crk_error *err) {
    levels->count = 0;
    for (struct slice word; slice_split(&text, ' ', &word);) {
        if (word.size == 0) continue;
        if (levels->count == DELAY_LEVELS_MAX)
            return crk_fail(err, CRK_EINVAL, "there can be at most %d levels", DELAY_LEVELS_MAX);
        if (parse_delay(word, &levels->delay_ms[levels->count], err) != CRK_OK) return err->code;
        levels->count++;
    }
    return levels->count > 0 ? CRK_OK : crk_fail(err, CRK_EINVAL, "give at least one level");
}

struct delay_levels delay_levels_of(const char *setting) {
    struct delay_levels levels = {0};
    crk_error err;
    int status = delay_levels_parse(slice_text(setting), &levels, &err);
    CRK_ASSERT(status == CRK_OK);
    return levels;
}

int32_t delay_levels_queue(const struct delay_levels *levels, int64_t level) {
    CRK_ASSERT(level > 0);
    return (int32_t)MIN(level, (int64_t)levels->count) - 1;
}

int32_t delay_levels_covering(const struct delay_levels *levels, int64_t delay_ms) {
    int32_t best = 0;
    for (int32_t i = 1; i < levels->count; i++) {
        int64_t best_ms = levels->delay_ms[best], other_ms = levels->delay_ms[i];
        if (best_ms < delay_ms ? other_ms > best_ms : other_ms >= delay_ms && other_ms < best_ms)
            best = i;
    }
    return best + 1;
}
