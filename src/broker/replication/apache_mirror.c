#include "broker/replication/apache_mirror.h"

#include "broker/offsets/offsets.h"
#include "broker/timers/apache_files.h"
#include "broker/topics/topics.h"
#include "broker/transactions/transactions.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/protocol/codes.h"
#include "store/copy.h"

/* Apache's checkpoint of its timers trails their delivery by about a second. */
enum { TIMERS_SETTLE_MS = 15000 };

void mirror_init(struct mirror *mirror, struct store *store, const struct document_owners *owners) {
    *mirror = (struct mirror){.store = store, .owners = owners, .timers_log_end = -1};
}

void mirror_free(struct mirror *mirror) {
    table_free(&mirror->unlisted, NULL);
    table_free(&mirror->doomed, NULL);
}

static int put(struct mirror *mirror, struct meta_batch *changes, crk_error *err) {
    return changes->changes.size > 0 ? store_put_local_meta(mirror->store, changes, err) : CRK_OK;
}

typedef int tree_reader(struct mirror *mirror, const struct json *root, struct meta_batch *changes,
                        crk_error *err);

static const struct document *document_listed_by(int32_t code) {
    const struct document *document = documents;
    while (document->request_code != code) document++;
    return document;
}

/* With no `read`, as the document's file is imported. */
static int take(struct mirror *mirror, int32_t code, struct slice body, tree_reader *read,
                crk_error *err) {
    const struct document *document = document_listed_by(code);
    struct meta_batch changes = {0};
    struct json *root = NULL;
    int status = json_parse(body, &root, err);
    const struct json *table = status == CRK_OK ? json_get(root, document->table_key) : NULL;
    /* Taken for an empty table, it would delete everything. */
    if (status == CRK_OK && (table == NULL || table->type != JSON_OBJECT))
        status = crk_fail(err, CRK_EPROTO, "it has no %s", document->table_key);
    if (status == CRK_OK)
        status = read != NULL ? read(mirror, root, &changes, err)
                              : document->read(mirror->owners, root, &changes, err);
    if (status == CRK_OK) status = put(mirror, &changes, err);
    buf_free(&changes.changes);
    json_free(root);
    return status == CRK_OK ? CRK_OK : error_wrap(err, "its %s", document->content);
}

static int take_if_changed(struct mirror *mirror, int32_t code, struct slice body,
                           tree_reader *read, struct file_hash *last, crk_error *err) {
    if (body.size > 0 && file_hash_matches(*last, body)) return CRK_OK;
    int status = take(mirror, code, body, read, err);
    *last = status == CRK_OK ? file_hash_of(body) : (struct file_hash){0};
    return status;
}

static void note_unlisted(void *context, struct slice name) {
    struct mirror *mirror = context;
    struct topic_config held;
    if (topics_find(mirror->owners->topics, name, &held) &&
        held.generation != TOPIC_GENERATION_BUILT_IN && !held.internal)
        table_put(&mirror->unlisted, name, mirror);
}

static int read_topics(struct mirror *mirror, const struct json *root, struct meta_batch *changes,
                       crk_error *err) {
    mirror->offsets = (struct file_hash){0}; /* They are stored with their topic's generation. */
    table_free(&mirror->unlisted, NULL);
    int status = topics_mirror(mirror->owners->topics, root, changes, note_unlisted, mirror, err);
    TABLE_FOR_EACH (entry, &mirror->doomed)
        if (table_get(&mirror->unlisted, entry->key) == NULL)
            table_remove(&mirror->doomed, entry->key);
    return status;
}

int mirror_topics(struct mirror *mirror, struct slice body, crk_error *err) {
    return take_if_changed(mirror, REQ_GET_ALL_TOPIC_CONFIG, body, read_topics, &mirror->topics,
                           err);
}

void mirror_doom_unlisted(struct mirror *mirror) {
    TABLE_FOR_EACH (entry, &mirror->unlisted) table_put(&mirror->doomed, entry->key, mirror);
}

int mirror_delete_doomed(struct mirror *mirror, crk_error *err) {
    struct meta_batch changes = {0};
    TABLE_FOR_EACH (entry, &mirror->doomed)
        meta_batch_add(&changes, META_DELETE, META_TOPIC, entry->key, SLICE_NONE);
    if (put(mirror, &changes, err) != CRK_OK) return err->code;
    TABLE_FOR_EACH (entry, &mirror->doomed) {
        log_info("deleted topic %.*s, as the master has", SLICE_ARG(entry->key));
        table_remove(&mirror->unlisted, entry->key);
    }
    table_free(&mirror->doomed, NULL);
    return CRK_OK;
}

int mirror_groups(struct mirror *mirror, struct slice body, crk_error *err) {
    return take_if_changed(mirror, REQ_GET_ALL_SUBSCRIPTIONGROUP_CONFIG, body, NULL,
                           &mirror->groups, err);
}

int mirror_modes(struct mirror *mirror, struct slice body, crk_error *err) {
    return take_if_changed(mirror, REQ_GET_ALL_MESSAGE_REQUEST_MODE, body, NULL, &mirror->modes,
                           err);
}

/* Apache keeps the cursors of its transactions among the offsets. */
static int read_offsets(struct mirror *mirror, const struct json *root, struct meta_batch *changes,
                        crk_error *err) {
    transactions_forget_cursors(changes);
    return offsets_import(mirror->owners->offsets, root, changes, err);
}

int mirror_offsets(struct mirror *mirror, struct slice body, crk_error *err) {
    return take_if_changed(mirror, REQ_GET_ALL_CONSUMER_OFFSET, body, read_offsets,
                           &mirror->offsets, err);
}

int mirror_delays(struct mirror *mirror, struct slice body, crk_error *err) {
    return take(mirror, REQ_GET_ALL_DELAY_OFFSET, body, NULL, err);
}

/* The checkpoint holds the time, so it always differs. That matters only when a timer has fired,
 * which makes the log grow. */
int mirror_timers(struct mirror *mirror, struct slice body, crk_error *err) {
    int64_t log_end = store_readable_offset(mirror->store);
    uint64_t now_ms = clock_monotonic_ms();
    if (log_end != mirror->timers_log_end) mirror->timers_due_until_ms = now_ms + TIMERS_SETTLE_MS;
    mirror->timers_log_end = log_end;
    if (now_ms > mirror->timers_due_until_ms) return CRK_OK;
    struct meta_batch changes = {0};
    timers_mirror(mirror->store, body, &changes);
    return put(mirror, &changes, err);
}
