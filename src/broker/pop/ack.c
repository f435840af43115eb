/* ack.c: acks, batch acks and changes of invisible time. A receipt says all that its record needs,
 * so none of them looks at what is in flight, and a receipt outlives a restart or a switch. */
#include <stdlib.h>

#include "broker/metrics/series.h"
#include "broker/pop/pop_internal.h"
#include "common/base/clock.h"

enum {
    BATCH_ENTRIES_MAX = 4096,
    BITMAP_TEXT_MAX = 16 * KIB,
    POP_TIME_LEAD_MAX_MS = 1000, /* How far a new receipt's time may run ahead of the clock. */
    BASE64_BITS = 6,
    BYTE_BITS = 8,
    CHANGE_LOAD_MULTIPLE = 2, /* A change replaces a checkpoint, so it outlasts the pops' limit. */
};

/* Some messages of one pop from one queue. */
struct receipt {
    struct note ack;
    struct offset_key key;
    const struct queue *queue;
    bool ordered;
};

static struct journal *journal_of(struct pops *pops, const struct request *request) {
    return &pops->on_loop[loop_index(request->loop)].journal;
}

enum { RECEIPT_START, RECEIPT_POP_TIME, RECEIPT_INVISIBLE, RECEIPT_REVIVE_QUEUE, RECEIPT_NUMBERS };

static int receipt_make(struct pops *pops, struct receipt *r, struct offset_key key,
                        const int64_t numbers[RECEIPT_NUMBERS], crk_error *err) {
    for (size_t i = 0; i < RECEIPT_NUMBERS; i++)
        if (numbers[i] < 0 || (i != RECEIPT_START && numbers[i] > POP_TIME_MAX_MS))
            return crk_fail(err, CRK_EINVAL, "the receipt is not one that a pop has given");
    if (name_check_group(key.group, err) != CRK_OK) return CRK_EINVAL;
    struct topic_config topic;
    if (!topics_find(pops->needs.topics, key.topic, &topic))
        return crk_fail(err, RESULT_TOPIC_NOT_EXIST, "topic[%.*s] not exist on this broker",
                        SLICE_ARG(key.topic));
    if (key.queue_id < 0 || key.queue_id >= topic.read_queues)
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL,
                        "queueId[%d] is illegal: topic[%.*s] has %d queues to read", key.queue_id,
                        SLICE_ARG(key.topic), topic.read_queues);
    key.topic_generation = topic.generation;
    int64_t revive_queue = numbers[RECEIPT_REVIVE_QUEUE];
    *r = (struct receipt){
        .ack = {.type = NOTE_ACK,
                .group = key.group,
                .topic = key.topic,
                .queue_id = key.queue_id,
                .revive_queue = (int32_t)(revive_queue % reviver_queue_count(pops->reviver)),
                .start = numbers[RECEIPT_START],
                .pop_ms = numbers[RECEIPT_POP_TIME],
                .deadline_ms = numbers[RECEIPT_POP_TIME] + numbers[RECEIPT_INVISIBLE]},
        .key = key,
        .queue = store_find_queue(pops->needs.store, key.topic, key.queue_id),
        .ordered = revive_queue == REVIVE_QUEUE_ORDERED};
    return CRK_OK;
}

static bool receipt_add(struct receipt *r, int64_t offset) {
    if (offset < queue_min_offset(r->queue) || offset >= queue_max_offset(r->queue)) return false;
    r->ack.offsets[r->ack.count++] = offset;
    return true;
}

static int receipt_parse(struct pops *pops, const struct frame *frame, struct receipt *r,
                         crk_error *err) {
    struct args a = {frame, err, CRK_OK};
    struct offset_key key = {0};
    key.group = args_text(&a, "consumerGroup");
    key.topic = args_text(&a, "topic");
    key.queue_id = (int32_t)args_int(&a, "queueId", INT32_MIN, INT32_MAX);
    int64_t offset = args_int(&a, "offset", INT64_MIN, INT64_MAX);
    struct slice rest = args_text(&a, "extraInfo"), part;
    if (a.status != CRK_OK) return a.status;
    int64_t numbers[RECEIPT_NUMBERS];
    for (size_t i = 0; i < RECEIPT_NUMBERS; i++)
        if (!slice_split(&rest, ' ', &part) || !slice_to_i64(part, &numbers[i])) numbers[i] = -1;
    int status = receipt_make(pops, r, key, numbers, err);
    if (status != CRK_OK || receipt_add(r, offset)) return status;
    return crk_fail(err, RESULT_NO_MESSAGE, "queue %d of topic %.*s holds no offset %jd",
                    key.queue_id, SLICE_ARG(key.topic), (intmax_t)offset);
}

/* Leaves the receipt without offsets, and any record in the journal. */
static int acknowledge(struct pops *pops, struct journal *journal, struct receipt *r,
                       crk_error *err) {
    int status = CRK_OK;
    if (!r->ordered && r->ack.count > 0) status = journal_add(journal, &r->ack, err);
    for (size_t i = 0; r->ordered && i < r->ack.count && status == CRK_OK; i++)
        status = ordered_ack(pops->ordered, &r->key,
                             &(struct ordered_receipt){r->ack.offsets[i], r->ack.pop_ms}, err);
    struct series_key key = {.kind = SERIES_ACKED, .topic = r->key.topic, .group = r->key.group};
    if (status == CRK_OK) series_add(&key, &(struct amounts){.volume = {r->ack.count, 0, 1}});
    r->ack.count = 0;
    return status;
}

static int append_and_reply(struct pops *pops, struct request *request, crk_error *err) {
    int64_t end;
    if (journal_append(journal_of(pops, request), &end, err) != CRK_OK) return err->code;
    commit_wait_reply(pops->needs.commit_wait, request->loop, &request->reply_to, end);
    return CRK_OK;
}

int pops_handle_ack(void *service, struct request *request, crk_error *err) {
    struct receipt receipt;
    int status = receipt_parse(service, request->frame, &receipt, err);
    if (status == CRK_OK)
        status = acknowledge(service, journal_of(service, request), &receipt, err);
    return status == CRK_OK ? append_and_reply(service, request, err) : status;
}

/* The bitmap is Base64 of bytes whose low bit comes first. Offsets that have gone are passed over.
 */
static int acknowledge_bitmap(struct pops *pops, struct journal *journal, struct receipt *r,
                              struct slice text, crk_error *err) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    if (text.size > BITMAP_TEXT_MAX)
        return crk_fail(err, CRK_EINVAL, "a bitmap is over %d bytes long", BITMAP_TEXT_MAX);
    if (r->ack.start >= queue_max_offset(r->queue)) return CRK_OK;
    for (size_t i = 0; i < text.size && text.data[i] != '='; i++) {
        const char *digit = memchr(digits, text.data[i], sizeof digits - 1);
        if (digit == NULL) return crk_fail(err, CRK_EINVAL, "a bitmap is not Base64");
        for (size_t bit = 0; bit < BASE64_BITS; bit++) {
            if (!((digit - digits) >> (BASE64_BITS - 1 - bit) & 1)) continue;
            size_t index = (i * BASE64_BITS + bit) ^ (BYTE_BITS - 1);
            if (r->ack.count == POP_COUNT_MAX)
                return crk_fail(err, CRK_EINVAL, "a bitmap names over %d messages", POP_COUNT_MAX);
            receipt_add(r, r->ack.start + (int64_t)index);
        }
    }
    return acknowledge(pops, journal, r, err);
}

static int acknowledge_entry(struct pops *pops, struct journal *journal, const struct json *entry,
                             crk_error *err) {
    int64_t kind = json_int(json_get(entry, "r"), 0), queue = json_int(json_get(entry, "q"), -1);
    if (kind < POP_KIND_TOPIC || kind > POP_KIND_RETRY_V2 || queue < 0 || queue > INT32_MAX)
        return crk_fail(err, CRK_EINVAL, "an entry of acks has no valid r and q");
    const int64_t numbers[RECEIPT_NUMBERS] = {
        json_int(json_get(entry, "so"), -1), json_int(json_get(entry, "pt"), -1),
        json_int(json_get(entry, "it"), -1), json_int(json_get(entry, "rq"), -1)};
    struct offset_key key = {.group = json_text(json_get(entry, "c")), .queue_id = (int32_t)queue};
    struct buf topic = {0};
    pop_topic_name(&topic, (enum pop_kind)kind, key.group, json_text(json_get(entry, "t")));
    key.topic = buf_slice(&topic);
    struct receipt receipt;
    int status = receipt_make(pops, &receipt, key, numbers, err);
    if (status == CRK_OK)
        status = acknowledge_bitmap(pops, journal, &receipt, json_text(json_get(entry, "b")), err);
    buf_free(&topic);
    return status == RESULT_TOPIC_NOT_EXIST ? CRK_OK : status; /* Nothing is left to come again. */
}

int pops_handle_batch_ack(void *service, struct request *request, crk_error *err) {
    struct journal *journal = journal_of(service, request);
    struct json *root = NULL;
    int status = CRK_OK;
    if (request->frame->body.size > 0 && json_parse(request->frame->body, &root, err) != CRK_OK)
        return error_wrap(err, "cannot read the acks");
    const struct json *acks = json_get(root, "acks");
    if (json_count(acks) == 0) status = crk_fail(err, RESULT_NO_MESSAGE, "the batch has no acks");
    if (json_count(acks) > BATCH_ENTRIES_MAX)
        status = crk_fail(err, CRK_EINVAL, "a batch has at most %d acks", BATCH_ENTRIES_MAX);
    JSON_FOR_EACH (entry, acks)
        if (status == CRK_OK) status = acknowledge_entry(service, journal, entry, err);
    json_free(root);
    if (status == CRK_OK) return append_and_reply(service, request, err);
    journal_discard(journal);
    return status;
}

struct renewal {
    struct reply_to reply_to;
    int64_t pop_ms, invisible_ms;
    int32_t revive_queue;
};

static void reply_renewed(void *context, struct loop *loop, const crk_error *err) {
    struct renewal *renewal = context;
    if (err != NULL) {
        reply_error(loop, &renewal->reply_to, err);
    } else {
        struct frame_writer w;
        reply_begin(&w, loop, &renewal->reply_to, RESULT_OK, NULL);
        frame_add_int(&w, "popTime", renewal->pop_ms);
        frame_add_int(&w, "invisibleTime", renewal->invisible_ms);
        frame_add_int(&w, "reviveQid", renewal->revive_queue);
        frame_end(&w, 0);
    }
    free(renewal);
}

/* The new checkpoint comes first, so that a crash between the two repeats the message. */
static int replace_checkpoint(struct journal *journal, const struct note *checkpoint,
                              const struct note *ack, int64_t *end, crk_error *err) {
    if (journal_add(journal, checkpoint, err) == CRK_OK && journal_add(journal, ack, err) == CRK_OK)
        return journal_append(journal, end, err);
    journal_discard(journal);
    return err->code;
}

int pops_handle_change_invisible_time(void *service, struct request *request, crk_error *err) {
    struct pops *pops = service;
    struct args a = {request->frame, err, CRK_OK};
    int64_t invisible_ms = args_int(&a, "invisibleTime", 0, POP_TIME_MAX_MS);
    bool suspend = args_bool_or(&a, "suspend", false);
    struct receipt r;
    int status = a.status == CRK_OK ? receipt_parse(pops, request->frame, &r, err) : a.status;
    if (status != CRK_OK) return status;
    int64_t now_ms = clock_wall_ms(), end = 0;
    struct note next = r.ack;
    if (r.ordered) {
        next.deadline_ms = MAX(now_ms + invisible_ms, next.pop_ms);
        next.revive_queue = REVIVE_QUEUE_ORDERED;
        ordered_set_visible_at(pops->ordered, &r.key,
                               &(struct ordered_receipt){next.offsets[0], next.pop_ms},
                               next.deadline_ms);
    } else {
        next.type = NOTE_CHECKPOINT;
        next.start = next.offsets[0];
        /* With the old pop time, the old receipt's ack would end the new checkpoint too. */
        next.pop_ms = MAX(now_ms, MIN(r.ack.pop_ms + 1, now_ms + POP_TIME_LEAD_MAX_MS));
        if (next.pop_ms == r.ack.pop_ms) next.pop_ms++;
        next.deadline_ms = next.pop_ms + invisible_ms;
        next.suspend = suspend;
        if (pops_check_load(pops, CHANGE_LOAD_MULTIPLE, err) != CRK_OK ||
            replace_checkpoint(journal_of(pops, request), &next, &r.ack, &end, err) != CRK_OK)
            return err->code;
    }
    struct renewal *renewal = mem_alloc(sizeof *renewal);
    *renewal = (struct renewal){request->reply_to, next.pop_ms, next.deadline_ms - next.pop_ms,
                                next.revive_queue};
    commit_wait_call(pops->needs.commit_wait, request->loop, end, reply_renewed, renewal);
    return CRK_OK;
}
