#include "broker/pop/redeliver.h"

#include <stdio.h>

#include "broker/config.h"
#include "broker/groups/groups.h"
#include "broker/metrics/series.h"
#include "common/base/log.h"
#include "common/protocol/properties.h"

enum { NUMBER_SIZE_MAX = 24 };

/* Apache reads only the `_` form by default, so that is what a hand-back needs. Popping groups
 * that share such a topic skip each other's records, but a pulling group would not. */
static void name_retry_topic(const struct pop_needs *needs, const struct note *note,
                             struct buf *name) {
    if (pop_kind_of(note->topic) != POP_KIND_TOPIC) {
        buf_add(name, note->topic);
        return;
    }
    pop_topic_name(name, POP_KIND_RETRY_V1, note->group, note->topic);
    struct slice puller = slice_skip(buf_slice(name), strlen(RETRY_TOPIC_PREFIX));
    struct group_config group;
    if (!needs->config->retry_topic_v2 && !groups_find(needs->groups, puller, &group)) return;
    name->size = 0;
    pop_topic_name(name, POP_KIND_RETRY_V2, note->group, note->topic);
}

static int add_copy(const struct pop_needs *needs, struct relay *relay, const struct note *note,
                    const struct record *message, struct slice retry_topic, crk_error *err) {
    struct record copy = *message;
    copy.topic = retry_topic;
    copy.queue_id = 0;
    copy.sys_flag &= ~SYS_FLAG_TRANSACTION_MASK; /* The copy of a commit is not a verdict. */
    copy.prepared_offset = 0;
    if (!note->suspend && copy.reconsume_times < INT32_MAX) copy.reconsume_times++;
    char pop_time[NUMBER_SIZE_MAX];
    snprintf(pop_time, sizeof pop_time, "%jd", (intmax_t)note->pop_ms);
    struct slice first_pop = properties_get(message->properties, PROPERTY_FIRST_POP_TIME);
    if (first_pop.size == 0 || message->reconsume_times == 0) first_pop = slice_text(pop_time);
    const struct relay_edit edits[] = {{PROPERTY_FIRST_POP_TIME, first_pop},
                                       {PROPERTY_ORIGIN_GROUP, note->group}};
    struct topic_config config;
    int status = topics_ensure_for_group(needs->topics, retry_topic, 1, 0, &config, err);
    if (status != CRK_OK && status != CRK_EINVAL) return status;
    if (status != CRK_OK || relay_add(relay, &copy, edits, ARRAY_SIZE(edits), false, err) != CRK_OK)
        relay_set_aside(relay, message, err);
    return CRK_OK;
}

/* No pop gives a group such a message, so the receipt that was renewed was made up. */
static bool is_anothers(const struct pop_needs *needs, const struct note *note,
                        const struct record *message) {
    if (!pop_is_guarded_retry(needs, note->topic, note->group) ||
        pop_retry_is_for(message, note->group))
        return false;
    log_limited(LOG_LEVEL_WARN, "group %.*s is not given another group's retry in %.*s",
                SLICE_ARG(note->group), SLICE_ARG(note->topic));
    return true;
}

static int add_copies(const struct pop_needs *needs, struct store_reader *reader,
                      struct relay *relay, const struct flight *flight, struct slice retry_topic,
                      crk_error *err) {
    const struct note *note = &flight->note;
    struct queue *queue = store_find_queue(needs->store, note->topic, note->queue_id);
    for (size_t i = 0; i < note->count; i++) {
        if (note->acked >> i & 1) continue;
        struct record message;
        int status = store_read_one(reader, queue, note->offsets[i], &message, err);
        /* A message that is newer than its checkpoint is of a topic that was made again. */
        if (status == CRK_ENOTFOUND ||
            (status == CRK_OK && message.log_offset > flight->checkpoint_log_offset)) {
            log_limited(LOG_LEVEL_ERROR,
                        "cannot deliver offset %jd of %.*s:%d to group %.*s again: it was deleted "
                        "or is damaged",
                        (intmax_t)note->offsets[i], SLICE_ARG(note->topic), note->queue_id,
                        SLICE_ARG(note->group));
            continue;
        }
        if (status == CRK_OK && is_anothers(needs, note, &message)) continue;
        if (status == CRK_OK) status = add_copy(needs, relay, note, &message, retry_topic, err);
        if (status != CRK_OK) return status;
        series_add_one(&(struct series_key){SERIES_REVIVED, 0, note->topic, note->group},
                       message.bytes.size);
    }
    return CRK_OK;
}

int redeliver(const struct pop_needs *needs, struct store_reader *reader, struct journal *journal,
              const struct flight *flight, crk_error *err) {
    struct relay *relay = &journal->relay;
    size_t earlier = relay->appended ? 0 : relay->batch.count;
    struct buf retry_topic = {0};
    name_retry_topic(needs, &flight->note, &retry_topic);
    struct note ack = flight->note;
    ack.type = NOTE_ACK;
    ack.deadline_ms = 0;
    int status = add_copies(needs, reader, relay, flight, buf_slice(&retry_topic), err);
    if (status == CRK_OK) status = journal_add(journal, &ack, err);
    if (status != CRK_OK) append_batch_truncate(&relay->batch, earlier);
    buf_free(&retry_topic);
    return status;
}
