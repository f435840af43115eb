#include "broker/replication/verdict.h"

#include "store/copy.h"

/* A follower's log can go on after its last record, with a blank marker or a damaged range. A
 * master that lost its tail may since have put a record there. */
static int judge_remainder(struct store *store, const struct wire_hello *hello,
                           enum verdict *verdict, crk_error *err) {
    int64_t after = hello->last.offset + hello->last.size;
    struct log_probe next = {.offset = -1};
    if (after < hello->end && store_probe_from(store, after, &next, err) != CRK_OK)
        return err->code;
    if (next.offset >= 0 && next.offset < hello->end) *verdict = VERDICT_DIVERGED;
    return CRK_OK;
}

static int judge_records(struct store *store, const struct wire_hello *hello,
                         struct wire_verdict *v, crk_error *err) {
    enum probe_verdict found;
    if (store_probe_compare(store, &hello->last, &found, err) != CRK_OK) return err->code;
    if (found == PROBE_EXPIRED)
        v->verdict = VERDICT_EXPIRED;
    else if (found == PROBE_DIFFERENT)
        v->verdict = VERDICT_DIVERGED;
    else if (found == PROBE_BEYOND_END || hello->end > v->end)
        v->verdict = v->writing ? VERDICT_DIVERGED : VERDICT_AHEAD;
    else
        return judge_remainder(store, hello, &v->verdict, err);
    return CRK_OK;
}

/* It has taken a seed and no record yet, so it loses nothing by starting again. */
static enum verdict judge_without_records(const struct wire_hello *hello, int64_t min) {
    if (hello->min < hello->end) return VERDICT_DIVERGED; /* Bytes that nothing can vouch for. */
    return hello->end == min ? VERDICT_ACCEPTED : VERDICT_EXPIRED;
}

int verdict_reach(struct store *store, const struct wire_hello *hello, struct wire_verdict *verdict,
                  crk_error *err) {
    *verdict = (struct wire_verdict){.verdict = VERDICT_ACCEPTED,
                                     .writing = !store_is_copy(store),
                                     .complete = store_has_reached_seed(store),
                                     .min = store_min_offset(store),
                                     .lineage = store_lineage(store)};
    verdict->end = store_appended_offset(store); /* After `min`, which must not pass it. */
    if (!hello->empty && hello->last.offset < 0)
        verdict->verdict = judge_without_records(hello, verdict->min);
    else if (!hello->empty && judge_records(store, hello, verdict, err) != CRK_OK)
        return err->code;
    if (verdict->verdict != VERDICT_ACCEPTED) return CRK_OK;
    /* A seed from a copy that is no further would only replace good metadata with older. */
    bool nothing_new = hello->empty ? store_is_empty(store) : hello->end == verdict->end;
    if (nothing_new && !verdict->writing && hello->intent == INTENT_FETCH)
        verdict->verdict = VERDICT_AHEAD;
    else
        verdict->seeding =
            hello->intent != INTENT_INSPECT && (hello->empty || hello->lineage != verdict->lineage);
    return CRK_OK;
}
