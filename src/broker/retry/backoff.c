#include "broker/retry/backoff.h"

enum {
    FIRST_RETRY_LEVEL = 3,
    /* Apache's defaults and limit for an exponential policy. */
    INITIAL_MS = 5000,
    LONGEST_MS = 2 * 3600 * 1000,
    MULTIPLIER = 2,
    EXPONENT_MAX = 32,
};

enum policy_type { POLICY_EXPONENTIAL, POLICY_CUSTOMIZED };

static int64_t exponential_delay_ms(const struct json *policy, int32_t retries) {
    int64_t delay_ms = json_int(json_get(policy, "initial"), INITIAL_MS);
    int64_t longest_ms = json_int(json_get(policy, "max"), LONGEST_MS);
    int64_t multiplier = json_int(json_get(policy, "multiplier"), MULTIPLIER);
    for (int32_t i = 0; i < retries && i < EXPONENT_MAX; i++)
        if (__builtin_mul_overflow(delay_ms, multiplier, &delay_ms)) return longest_ms;
    return MIN(delay_ms, longest_ms);
}

/* The list stands for the table of levels, so the first retry takes its third delay too. */
static int64_t listed_delay_ms(const struct json *list, int64_t level) {
    const struct json *item = json_first(list);
    for (; level > 1 && item->next != NULL; level--) item = item->next;
    return json_int(item, 0);
}

int32_t backoff_level(const struct json *policy, const struct delay_levels *levels,
                      int32_t retries) {
    static const char *const types[] = {"EXPONENTIAL", "CUSTOMIZED"};
    int type = json_enum(json_get(policy, "type"), types, ARRAY_SIZE(types), POLICY_CUSTOMIZED);
    const struct json *exponential = json_get(policy, "exponentialRetryPolicy");
    const struct json *list = json_get(json_get(policy, "customizedRetryPolicy"), "next");
    int64_t stepped = FIRST_RETRY_LEVEL + (int64_t)MAX(retries, 0);
    if (type == POLICY_EXPONENTIAL && exponential != NULL)
        return delay_levels_covering(levels, exponential_delay_ms(exponential, retries));
    if (type == POLICY_CUSTOMIZED && json_first(list) != NULL)
        return delay_levels_covering(levels, listed_delay_ms(list, stepped));
    return delay_levels_queue(levels, stepped) + 1;
}
