/* Pulls as Java's push consumer does: the queues are dealt among the clients, each has one pull of
 * 32 messages under way, and a pull relies on the heartbeat's subscription and commits the offset
 * reached. Every offset that a queue held at the start must arrive once, in order and intact.
 * With a filter, the broker may pass over any, and only the digest shows if it chose rightly. */
#include <stdlib.h>

#include "client/pull.h"
#include "common/base/clock.h"
#include "common/protocol/properties.h"
#include "payload.h"
#include "run.h"

enum { PULL_WAIT_MS = 15000, SCHEDULE_SLIP_MAX_MS = 24 * 3600 * 1000 };

struct reader {
    struct consumer *consumer;
    const struct route_queue *queue;
    size_t client;
    int64_t offset, end;
    uint64_t pulled_ns, advanced_ns;
};

struct consumer {
    struct run *run;
    struct reader *readers; /* One for each queue. */
    size_t active;
    struct buf noise;
};

static reply_callback on_reply;

static void reader_stop(struct reader *r) {
    if (--r->consumer->active == 0) run_finish(r->consumer->run, clock_monotonic_ns());
}

/* Whether the messages are yet to come, and it is they that are timed rather than the pulls. */
static bool awaits_arrivals(const struct options *o) {
    return o->timers || o->follow;
}

static uint64_t wait_ms(const struct options *o) {
    if (o->sql != NULL) return 0; /* A queue's last messages may hold no match to wait for. */
    return (uint64_t)(awaits_arrivals(o) ? MIN(PULL_WAIT_MS, o->timeout_ms / 2) : PULL_WAIT_MS);
}

static void pull_next(struct reader *r) {
    struct run *run = r->consumer->run;
    r->pulled_ns = clock_monotonic_ns();
    if (r->offset >= r->end || run_is_over(run, r->pulled_ns)) {
        reader_stop(r);
        return;
    }
    struct pull_request request = {
        .group = slice_text(run->options->group),
        .topic = slice_text(run->options->topic),
        .queue = r->queue,
        .offset = r->offset,
        .count_max = (int32_t)MIN(r->end - r->offset, PULL_BATCH_DEFAULT),
        .version = run->subscription_version,
        .commit_offset = r->offset,
        .is_sql = run->options->sql != NULL,
        .wait_ms = wait_ms(run->options),
    };
    struct pull_call storage;
    const struct call *call = pull_build(&storage, &request);
    struct frame_writer w;
    run_call(run, r->client, r->queue, &w, call->code, on_reply, r);
    call_write_fields(call, &w);
    frame_end(&w, 0);
}

static void reader_fail(const struct reader *r, const char *cause, int64_t count,
                        const char *what) {
    crk_error err;
    error_set(&err, CRK_ECORRUPT, "%s, queue %d, offset %jd: %s", r->queue->broker->name,
              r->queue->id, (intmax_t)r->offset, what);
    tally_fail(&r->consumer->run->tally, cause, (uint64_t)count, &err);
}

static void skip_to(struct reader *r, int64_t offset) {
    offset = MIN(offset, r->end);
    if (offset <= r->offset) return;
    reader_fail(r, "MISSING", offset - r->offset, "the broker did not deliver it");
    r->offset = offset;
}

static void pass_to(struct reader *r, int64_t offset) {
    if (r->consumer->run->options->sql == NULL)
        skip_to(r, offset);
    else
        r->offset = MAX(r->offset, MIN(offset, r->end));
}

/* When the timer was due, or with --follow the send. Negative if the message does not say. */
static int64_t due_time_ns(const struct options *o, const struct record *record, uint64_t number) {
    if (o->follow) {
        /* Any other number is random, and so all but never close to the time of birth. */
        uint64_t apart_ms = number / NS_PER_MS - (uint64_t)record->born_ms + SCHEDULE_SLIP_MAX_MS;
        return apart_ms <= 2 * (uint64_t)SCHEDULE_SLIP_MAX_MS ? (int64_t)number : -1;
    }
    int64_t due_ms;
    bool says = slice_to_i64(properties_get(record->properties, PAYLOAD_PROPERTY_DUE), &due_ms);
    return says && due_ms >= 0 && due_ms <= INT64_MAX / NS_PER_MS ? due_ms * NS_PER_MS : -1;
}

/* False if the message has no due time, or came early. */
static bool verify_time(struct reader *r, const struct record *record, uint64_t number) {
    const struct options *o = r->consumer->run->options;
    int64_t due_ns = due_time_ns(o, record, number);
    if (due_ns < 0) {
        reader_fail(r, "FOREIGN", 1,
                    o->follow ? "it was not sent with --rate" : "it was not sent with --delay");
        return false;
    }
    int64_t late_ns = payload_clock_ns() - due_ns;
    if (late_ns < 0)
        reader_fail(r, "EARLY", 1, "it came before its time");
    else
        histogram_add(&r->consumer->run->tally.latency_ns, (uint64_t)late_ns);
    return late_ns >= 0;
}

static void verify_content(struct reader *r, const struct record *record) {
    struct consumer *c = r->consumer;
    size_t size = record->body.size;
    uint64_t number;
    if (!payload_parse_key(properties_get(record->properties, PROPERTY_KEYS), &number))
        reader_fail(r, "FOREIGN", 1, "its key is not one of mqbench's");
    else if (!slice_equal(record->body, payload_body(&c->noise, number, size)))
        reader_fail(r, "DAMAGED", 1, "its body is not the one that was sent");
    else if (!awaits_arrivals(c->run->options) || verify_time(r, record, number))
        tally_message(&c->run->tally, size,
                      payload_digest(number, size, r->queue->broker, r->queue->id, r->offset));
}

static int verify_records(struct reader *r, struct pull_result *result, crk_error *err) {
    while (result->records.size > 0) {
        struct record record;
        int status = pull_result_next(result, &record, err);
        if (status != CRK_OK) return status;
        if (record.queue_id != r->queue->id || record.queue_offset < r->offset) {
            reader_fail(r, "OUT_OF_ORDER", 1, "an earlier message or another queue's came instead");
            continue;
        }
        pass_to(r, record.queue_offset);
        if (r->offset == r->end) break;
        verify_content(r, &record);
        r->offset++;
    }
    return CRK_OK;
}

static int read_reply(struct reader *r, const struct frame *reply, crk_error *err) {
    const struct options *o = r->consumer->run->options;
    uint64_t now_ns = clock_monotonic_ns();
    int64_t asked = r->offset;
    struct pull_result result;
    int status = pull_result_read(reply, &result, err);
    if (status == CRK_OK) status = verify_records(r, &result, err);
    if (status != CRK_OK) return status;
    if (result.status == RESULT_OK && !awaits_arrivals(o))
        histogram_add(&r->consumer->run->tally.latency_ns, now_ns - r->pulled_ns);
    (result.status == RESULT_PULL_OFFSET_MOVED ? skip_to : pass_to)(r, result.next_offset);
    /* A broker that is ahead of its reader may put a pull off. */
    bool may_come = awaits_arrivals(o) || result.status == RESULT_PULL_RETRY_IMMEDIATELY;
    if (r->offset != asked)
        r->advanced_ns = now_ns;
    else if (!may_come || now_ns - r->advanced_ns >= (uint64_t)o->timeout_ms * NS_PER_MS)
        skip_to(r, r->end); /* The queue ends sooner than it should. */
    return CRK_OK;
}

static void on_reply(void *context, const struct frame *reply, const crk_error *err) {
    struct reader *r = context;
    crk_error cause;
    if (reply != NULL && read_reply(r, reply, &cause) == CRK_OK) {
        pull_next(r);
        return;
    }
    /* The failure costs every message that this queue had left. */
    uint64_t unread = (uint64_t)MAX(r->end - r->offset, 1);
    tally_fail(&r->consumer->run->tally, NULL, unread, reply != NULL ? &cause : err);
    reader_stop(r);
}

static void begin(void *context) {
    struct consumer *c = context;
    struct run *run = c->run;
    c->active = run->queue_count;
    for (size_t i = 0; i < run->queue_count; i++) {
        struct reader *r = &c->readers[i];
        r->client = i % (size_t)run->options->connections;
        r->advanced_ns = run->start_ns;
        pull_next(r);
    }
}

static int compare_backlogs(const void *left, const void *right) {
    const struct reader *a = left, *b = right;
    int64_t a_size = a->end - a->offset, b_size = b->end - b->offset;
    return (a_size > b_size) - (a_size < b_size);
}

/* Shares `count` evenly. The shortest queues go first, so that others make up what they lack. */
static void limit_backlog(struct reader *readers, size_t reader_count, int64_t count) {
    qsort(readers, reader_count, sizeof *readers, compare_backlogs);
    for (size_t i = 0; i < reader_count; i++) {
        struct reader *r = &readers[i];
        int64_t share = MIN(MAX(r->end - r->offset, 0), count / (int64_t)(reader_count - i));
        r->end = r->offset + share;
        count -= share;
    }
}

/* What produce would add to each queue, as it goes round them from the first. */
static void expect_new_messages(struct reader *readers, size_t reader_count, int64_t count) {
    int64_t queues = (int64_t)reader_count;
    for (int64_t i = 0; i < queues; i++) {
        struct reader *r = &readers[i];
        r->offset = MAX(r->end, 0);
        r->end = r->offset + MIN(count / queues + (i < count % queues), INT64_MAX - r->offset);
    }
}

int consume(struct run *run, crk_error *err) {
    struct consumer c = {.run = run, .readers = mem_alloc(run->queue_count * sizeof *c.readers)};
    int status = CRK_OK;
    for (size_t i = 0; i < run->queue_count && status == CRK_OK; i++) {
        struct reader *r = &c.readers[i];
        *r = (struct reader){.consumer = &c, .queue = &run->queues[i]};
        status = pull_queue_range(run->remoting, slice_text(run->options->topic), r->queue,
                                  &r->offset, &r->end, err);
        if (run->options->timers) r->end = INT64_MAX;
    }
    if (status == CRK_OK) {
        if (run->options->follow)
            expect_new_messages(c.readers, run->queue_count, run->options->count);
        else if (run->options->count > 0)
            limit_backlog(c.readers, run->queue_count, run->options->count);
        status = run_execute(run, begin, &c, err);
    }
    free(c.readers);
    buf_free(&c.noise);
    return status;
}
