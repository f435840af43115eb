/* Compares a recovered store with a writer's history. */
#include <unistd.h>

#include "ledger.h"
#include "store/index/index.h"

enum { REBUILD_POLL_US = 200, REBUILD_POLLS_MAX = 50000, INDEX_WAIT_MS = 10000 };

struct audit {
    struct store *store;
    struct store_reader *reader;
    const struct ledger *ledger;
    struct history *history;
    struct outcome found;
};

static struct queue *queue_of(const struct audit *a, int name, int queue) {
    char text[NAME_SIZE];
    return store_find_queue(a->store, name_text(a->history, name, text), queue);
}

static void note_value(void *context, const struct meta_entry *entry) {
    struct audit *a = context;
    char text[NAME_SIZE];
    for (int name = 0; name < NAMES_PER_WRITER; name++)
        if (slice_equal(entry->key, name_text(a->history, name, text)))
            a->found.values[name] = load_be64(entry->value.data);
}

static void observe(struct audit *a) {
    for (enum meta_kind kind = META_TOPIC; kind <= META_GROUP; kind++) {
        store_follow_meta(a->store, kind, note_value, a);
        store_follow_meta(a->store, kind, NULL, NULL);
    }
    for (int name = 0; name < TOPICS_PER_WRITER; name++)
        for (int queue = 0; queue < QUEUES_PER_TOPIC; queue++)
            a->found.ends[name][queue] = queue_max_offset(queue_of(a, name, queue));
}

/* The longest first part of the history that explains what was found. */
static int count_survivors(const struct audit *a, size_t *survivors, crk_error *err) {
    const struct history *h = a->history;
    struct outcome outcome = {0};
    bool explained = false;
    for (size_t count = 0; count <= h->count; count++) {
        if (count > 0) outcome_apply(&outcome, &h->deeds[count - 1]);
        if (memcmp(&outcome, &a->found, sizeof outcome) != 0) continue;
        explained = true;
        *survivors = count;
    }
    if (!explained)
        return crk_fail(err, CRK_EPROTO, "its topics, groups and queue ends never were as found");
    if (*survivors < h->acknowledged)
        return crk_fail(err, CRK_EPROTO, "%zu changes were acknowledged, but only %zu survive",
                        (size_t)h->acknowledged, *survivors);
    return CRK_OK;
}

/* A read that meets a damaged queue file has it rebuilt in the background. */
static int read_patiently(struct audit *a, struct queue *queue, int64_t offset,
                          struct record *record, crk_error *err) {
    for (int polls = 0;; polls++) {
        int status = store_read_one(a->reader, queue, offset, record, err);
        if (status != CRK_ECORRUPT || a->ledger->failures > 0 || polls == REBUILD_POLLS_MAX)
            return status;
        usleep(REBUILD_POLL_US);
    }
}

/* A failed call can leave either the queue's min or the log's behind the other for a round. */
static bool has_expired(const struct audit *a, const struct deed *deed, int64_t offset) {
    return deed->log_offset < a->ledger->may_expire_to &&
           (offset < queue_min_offset(queue_of(a, deed->name, deed->queue)) ||
            deed->log_offset < store_min_offset(a->store));
}

static int check_message(struct audit *a, struct deed *deed, int64_t offset, crk_error *err) {
    struct record record;
    uint8_t body[BODY_SIZE_MAX];
    int status = read_patiently(a, queue_of(a, deed->name, deed->queue), offset, &record, err);
    if (status == CRK_ENOTFOUND && has_expired(a, deed, offset)) return CRK_OK;
    if (status == CRK_ENOTFOUND) return crk_fail(err, CRK_EPROTO, "it is missing");
    if (status != CRK_OK) return status;
    if (!slice_equal(record.body, message_body(deed->id, body)))
        return crk_fail(err, CRK_EPROTO, "message %ju is in its place",
                        (uintmax_t)load_be64(record.body.data));
    if (deed->end == 0) { /* It was under way at the crash. */
        deed->log_offset = record.log_offset;
        deed->queue_offset = offset;
        deed->end = record.log_offset + (int64_t)record.bytes.size;
    }
    if (deed->log_offset != record.log_offset || deed->queue_offset != offset)
        return crk_fail(err, CRK_EPROTO, "it was given offset %jd, and %jd in the log",
                        (intmax_t)deed->queue_offset, (intmax_t)deed->log_offset);
    return CRK_OK;
}

static int check_key(struct audit *a, const struct deed *deed, bool present, crk_error *err) {
    char topic[NAME_SIZE], key[NAME_SIZE];
    struct index_query query = {name_text(a->history, deed->name, topic),
                                message_key(deed->id, key), .end_ms = INT64_MAX, .count_max = 2,
                                .bytes_max = MIB};
    struct index_result result = {0};
    int status = CRK_EBUSY;
    /* In short waits, since after a failed call the index is in no hurry to catch up. */
    for (query.wait_ms = 20; status == CRK_EBUSY && query.wait_ms < INDEX_WAIT_MS;
         query.wait_ms *= 2) {
        status = index_find(a->store, a->reader, &query, &result, err);
        buf_free(&result.records);
        if (a->ledger->failures > 0) break;
    }
    if (status == CRK_OK && result.count != (size_t)present)
        return crk_fail(err, CRK_EPROTO, "its key finds %zu messages", result.count);
    return status;
}

/* From the newest back, which is how a deletion is known to cover a message. */
static int check_messages(struct audit *a, size_t survivors, crk_error *err) {
    struct outcome left = a->found;
    for (size_t i = a->history->count; i-- > 0;) {
        struct deed *deed = &a->history->deeds[i];
        if (deed->action != ACTION_SEND) continue;
        int64_t *offset = &left.ends[deed->name][deed->queue];
        bool present = i < survivors && !deed->refused && *offset > 0;
        int status = present ? check_message(a, deed, --*offset, err) : CRK_OK;
        if (status == CRK_OK)
            status = check_key(a, deed, present && !has_expired(a, deed, *offset), err);
        if (status != CRK_OK)
            return error_wrap(err, "message %ju, at offset %jd of queue %d of topic %d",
                              (uintmax_t)deed->id, (intmax_t)*offset, deed->queue, deed->name);
    }
    return CRK_OK;
}

int oracle_check(struct store *store, const struct ledger *ledger, struct history *history,
                 struct outcome *outcome, crk_error *err) {
    struct audit a = {store, store_reader_create(store, true), ledger, .history = history};
    size_t survivors = 0;
    observe(&a);
    int status = count_survivors(&a, &survivors, err);
    if (status == CRK_OK) status = check_messages(&a, survivors, err);
    store_reader_free(a.reader);
    if (status != CRK_OK) return error_wrap(err, "writer %d", history->writer);
    history->count = survivors;
    history->acknowledged = survivors;
    history->durable = survivors;
    *outcome = a.found;
    return CRK_OK;
}
