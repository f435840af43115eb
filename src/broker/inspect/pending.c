/* Pages of the messages that wait for their time or for a verdict. A cursor is "source:offset",
 * where the source is a delay level, or 0 for the timer queue and for the half queue. */
#include <stdlib.h>

#include "broker/delay/cursors.h"
#include "broker/delay/levels.h"
#include "broker/inspect/internal.h"
#include "broker/pop/revive.h"
#include "broker/timers/timers.h"
#include "broker/transactions/transactions.h"
#include "common/protocol/properties.h"

enum {
    PAGE_COUNT_DEFAULT = 100,
    PAGE_COUNT_MAX = 1024,
    PAGE_BYTES_MAX = 4 * MIB,
    PAGE_BATCHES_MAX = 16, /* Bounds the work for a page on which little matches. */
    BATCH_COUNT_MAX = 1024,
};

struct page {
    const struct inspector *in;
    struct store_reader *reader;
    struct json_writer w;
    struct slice topic; /* Empty for all. */
    int64_t room;
    int64_t source, offset;
    int64_t due_ms; /* Of the delayed message being looked at. */
};

static int page_begin(struct page *p, const struct lookup *l, crk_error *err) {
    struct args a = {l->frame, err, CRK_OK};
    *p = (struct page){l->service, l->reader, .topic = frame_field(l->frame, "topic"),
                       .room = args_int_or(&a, "maxCount", 1, PAGE_COUNT_MAX, PAGE_COUNT_DEFAULT)};
    if (a.status != CRK_OK) return a.status;
    struct slice cursor = frame_field(l->frame, "cursor"), source;
    if (slice_split(&cursor, ':', &source) &&
        (!slice_to_i64(source, &p->source) || !slice_to_i64(cursor, &p->offset) || p->source < 0 ||
         p->source > DELAY_LEVELS_MAX || p->offset < 0))
        return crk_fail(err, CRK_EINVAL, "cursor is not a nextCursor of this listing");
    p->w = inspect_begin(l);
    json_begin_array(&p->w, "messages");
    return CRK_OK;
}

static void page_end(struct page *p, bool more) {
    json_end_array(&p->w);
    if (more) {
        char *cursor = mem_printf("%jd:%jd", (intmax_t)p->source, (intmax_t)p->offset);
        json_add_text(&p->w, "nextCursor", cursor);
        free(cursor);
    }
    json_end_object(&p->w);
}

static bool page_is_full(const struct page *p) {
    return p->room == 0 || p->w.out->size > PAGE_BYTES_MAX;
}

static void add_property(struct page *p, const char *key, const struct record *record,
                         struct slice name) {
    struct slice value = properties_get(record->properties, name);
    if (value.size > 0) json_add(&p->w, key, value);
}

/* If the message is wanted, begins its object for the caller to end. */
static bool begin_message(struct page *p, const struct record *record) {
    struct slice topic = properties_get(record->properties, PROPERTY_REAL_TOPIC);
    if (p->topic.size > 0 ? !slice_equal(topic, p->topic)
                          : slice_starts_with(topic, SLICE(REVIVE_TOPIC_PREFIX)))
        return false;
    char text[MESSAGE_ID_SIZE_MAX];
    struct slice id =
        slice_of(text, message_id_format(text, &record->store_host, record->log_offset));
    struct slice unique_key = properties_get(record->properties, PROPERTY_UNIQUE_KEY);
    json_begin_object(&p->w, NULL);
    json_add(&p->w, "topic", topic);
    json_add(&p->w, "msgId", unique_key.size > 0 ? unique_key : id);
    json_add(&p->w, "offsetMsgId", id);
    add_property(p, "tags", record, PROPERTY_TAGS);
    add_property(p, "keys", record, PROPERTY_KEYS);
    json_add_int(&p->w, "bodySize", (int64_t)record->body.size);
    json_add_int(&p->w, "storeTimestamp", record->store_ms);
    p->room--;
    return true;
}

static bool add_timer(void *context, const struct record *record, int64_t due_ms) {
    struct page *p = context;
    if (page_is_full(p)) return false;
    if (!begin_message(p, record)) return true;
    json_add_int(&p->w, "deliverTimestamp", due_ms);
    if (p->source > 0) json_add_int(&p->w, "delayLevel", p->source);
    json_end_object(&p->w);
    return true;
}

static bool note_due_time(void *context, int64_t queue_offset, int64_t tags_code) {
    (void)queue_offset;
    ((struct page *)context)->due_ms = tags_code;
    return true;
}

static enum read_verdict add_delayed(void *context, const struct record *record) {
    struct page *p = context;
    return add_timer(p, record, p->due_ms) ? READ_SKIP : READ_STOP;
}

static int list_delayed(struct page *p, bool *done, crk_error *err) {
    int32_t id = (int32_t)p->source - 1;
    struct read_query query = {
        .queue = store_find_queue(p->in->store, SLICE(SCHEDULE_TOPIC), id),
        .offset = MAX(p->offset, delay_cursors_get(p->in->delay_cursors, id)),
        .count_max = BATCH_COUNT_MAX,
        .scan_max = BATCH_COUNT_MAX,
        .filter = {note_due_time, p, .record = add_delayed, .record_context = p}};
    struct read_result result;
    if (store_read(p->reader, &query, &result, err) != CRK_OK) return err->code;
    p->offset = result.next_offset;
    *done = result.next_offset >= result.max_offset;
    return CRK_OK;
}

static int report_timers(const struct lookup *l, crk_error *err) {
    struct page p;
    if (page_begin(&p, l, err) != CRK_OK) return err->code;
    for (int batches = 0; p.source <= DELAY_LEVELS_MAX && batches < PAGE_BATCHES_MAX;) {
        bool done = false;
        int status = p.source == 0 ? timers_list(p.in->timers, &p.offset, add_timer, &p, &done, err)
                                   : list_delayed(&p, &done, err);
        if (status != CRK_OK) return status;
        if (done) {
            p.source++;
            p.offset = 0;
        } else {
            batches = page_is_full(&p) ? PAGE_BATCHES_MAX : batches + 1;
        }
    }
    page_end(&p, p.source <= DELAY_LEVELS_MAX);
    return CRK_OK;
}

int inspect_handle_pending_timers(void *service, struct request *request, crk_error *err) {
    return inspect_run(service, request, report_timers, err);
}

static int add_half(struct page *p, const struct open_half *half, crk_error *err) {
    struct record record;
    int status = store_read_one(p->reader, store_find_queue(p->in->store, SLICE(HALF_TOPIC), 0),
                                half->offset, &record, err);
    p->offset = half->offset + 1;
    if (status != CRK_OK) return status == CRK_ENOTFOUND ? CRK_OK : status;
    if (!begin_message(p, &record)) return CRK_OK;
    add_property(p, "producerGroup", &record, SLICE("PGROUP"));
    json_add_int(&p->w, "checkTimes", half->checks);
    json_end_object(&p->w);
    return CRK_OK;
}

static int report_transactions(const struct lookup *l, crk_error *err) {
    struct page p;
    struct open_half halves[PAGE_COUNT_MAX + 1];
    size_t count = ARRAY_SIZE(halves), taken = 0;
    if (page_begin(&p, l, err) != CRK_OK ||
        transactions_list_open(p.in->transactions, p.offset, halves, &count, err) != CRK_OK)
        return err->code;
    for (; taken < MIN(count, PAGE_COUNT_MAX) && !page_is_full(&p); taken++)
        if (add_half(&p, &halves[taken], err) != CRK_OK) return err->code;
    page_end(&p, taken < count);
    return CRK_OK;
}

int inspect_handle_open_transactions(void *service, struct request *request, crk_error *err) {
    return inspect_run(service, request, report_transactions, err);
}
