/* A holding's pulls, one at a time. Each carries the subscription, so that what it returns never
 * depends on which member's heartbeat a broker heard last. */
#include <stdlib.h>

#include "client/consumer/base.h"
#include "client/core/message.h"
#include "client/pull.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/protocol/properties.h"

enum {
    WAIT_MS = 15000,
    IDLE_PAUSE_MS = 50, /* Between pulls that a broker answers at once, with nothing. */
    SHUN_MS = 5000,     /* For which a member that failed is passed over, if there is another. */
    BATCH_MAX = 1024,
};

struct pull {
    struct reader *reader;
    int64_t member_id;
    uint64_t sent_ms;
    char address[];
};

/* The usable part of a reply. */
struct haul {
    struct window_slot slots[BATCH_MAX];
    size_t count, bytes;
    int64_t next_offset;
};

static void on_due(struct timer *timer) {
    fetch_next(CONTAINER_OF(timer, struct reader, timer));
}

static const struct route_member *choose_member(const struct reader *r,
                                                const struct route_broker *broker) {
    bool shuns = loop_now_ms(r->holding.consumer->loop) < r->shunned_until_ms;
    const struct route_member *chosen = NULL;
    for (size_t i = 0; i < broker->member_count; i++) {
        const struct route_member *member = &broker->members[i];
        if (shuns && member->id == r->shunned_id) continue;
        if (chosen == NULL || member->id == r->suggested_id) chosen = member;
    }
    return chosen != NULL ? chosen : &broker->members[0];
}

static const struct subscription *subscription_of(const struct reader *r) {
    return table_get(&r->holding.consumer->subscriptions, r->holding.name.topic);
}

static int add_record(const struct reader *r, const struct record *record, int64_t offset,
                      struct haul *haul, crk_error *err) {
    const crk_consumer *c = r->holding.consumer;
    struct message_source source = {session_namespace(c->session), r->holding.name.broker_name,
                                    (size_t)c->options->unpacked_size_max};
    crk_message *message;
    if (message_from_record(record, &source, &message, err) != CRK_OK) return err->code;
    haul->slots[haul->count++] =
        (struct window_slot){message, offset, (uint32_t)message->body.size, false};
    haul->bytes += message->body.size;
    return CRK_OK;
}

static bool is_wanted(const struct subscription *s, const struct record *record) {
    return s == NULL || s->tag_count == 0 ||
           subscription_matches(s, properties_get(record->properties, PROPERTY_TAGS));
}

/* Stops before a record that cannot be read, and once decompression has filled the holding. */
static int read_records(const struct reader *r, struct pull_result *result, struct haul *haul,
                        crk_error *err) {
    const struct subscription *s = subscription_of(r);
    size_t bytes_max = (size_t)r->holding.consumer->options->queue_size_max_mib * MIB;
    while (result->records.size > 0) {
        if (haul->count == BATCH_MAX || haul->bytes >= bytes_max) return CRK_OK;
        struct record record;
        if (pull_result_next(result, &record, err) != CRK_OK) return err->code;
        int64_t offset = record.queue_offset;
        if (offset < haul->next_offset || offset >= result->next_offset)
            return crk_fail(err, CRK_EPROTO, "a pull from offset %jd to %jd returned %jd",
                            (intmax_t)haul->next_offset, (intmax_t)result->next_offset,
                            (intmax_t)offset);
        haul->next_offset = offset;
        if (is_wanted(s, &record) && add_record(r, &record, offset, haul, err) != CRK_OK)
            return err->code;
        haul->next_offset = offset + 1;
    }
    haul->next_offset = MAX(haul->next_offset, result->next_offset);
    return CRK_OK;
}

static int deliver(struct reader *r, struct pull_result *result, crk_error *err) {
    crk_consumer *c = r->holding.consumer;
    struct haul haul;
    haul.count = haul.bytes = 0;
    haul.next_offset = r->next_offset;
    int status = read_records(r, result, &haul, err);
    pthread_mutex_lock(&c->lock);
    for (size_t i = 0; i < haul.count; i++) window_add(&r->window, haul.slots[i]);
    r->next_offset = haul.next_offset;
    if (haul.count > 0 && !r->holding.paused && c->kind->ready != NULL) c->kind->ready(&r->holding);
    pthread_mutex_unlock(&c->lock);
    if (status == CRK_OK) return CRK_OK;
    error_wrap(err, "stuck at offset %jd", (intmax_t)haul.next_offset);
    return err->code = CRK_ECORRUPT;
}

/* The queue has lost its tail, in a crash or a failover. What it still has and was not consumed is
 * still owed, so neither the reading nor the commit may jump ahead to its new end. */
static void fall_back(struct reader *r, int64_t end) {
    crk_consumer *c = r->holding.consumer;
    pthread_mutex_lock(&c->lock);
    int64_t offset = MIN(holding_position(&r->holding), end);
    bool awaits_mark = c->kind->marks && r->window.end > 0 && r->mark < offset;
    pthread_mutex_unlock(&c->lock);
    reader_move(r, offset, !awaits_mark);
}

/* The broker has reset the group, or the offset is outside the queue. */
static int follow_move(struct reader *r, const struct pull *pull, struct pull_result *result,
                       crk_error *err) {
    bool expired = r->next_offset < result->min_offset && result->next_offset == result->min_offset;
    /* A slave may lag behind its master, or begin later. */
    if (pull->member_id != BROKER_ID_MASTER)
        return crk_fail(err, CRK_EBUSY, "a slave does not have offset %jd",
                        (intmax_t)r->next_offset);
    log_warn("group %s moves from offset %jd to %jd in queue %d of %s on %s: %s",
             r->holding.consumer->group, (intmax_t)r->next_offset, (intmax_t)result->next_offset,
             r->queue.id, r->topic, r->queue.broker,
             expired ? "those messages have expired" : "the broker says so");
    /* What was pulled before it expired can still be consumed. */
    if (expired) return deliver(r, result, err);
    if (r->next_offset > result->max_offset && result->next_offset <= result->max_offset)
        fall_back(r, result->next_offset);
    else
        reader_move(r, result->next_offset, true);
    return CRK_OK;
}

static int read_reply(struct reader *r, const struct pull *pull, const struct frame *reply,
                      crk_error *err) {
    struct pull_result result;
    if (pull_result_read(reply, &result, err) != CRK_OK) return err->code;
    int status = result.status == RESULT_PULL_OFFSET_MOVED ? follow_move(r, pull, &result, err)
                                                           : deliver(r, &result, err);
    r->suggested_id = result.suggested_broker_id;
    return status;
}

static void conclude(struct reader *r, const struct pull *pull, const struct frame *reply,
                     const crk_error *err) {
    struct loop *loop = r->holding.consumer->loop;
    int64_t offset = r->next_offset;
    crk_error refusal;
    if (reply != NULL && read_reply(r, pull, reply, &refusal) != CRK_OK) err = &refusal;
    if (r->stage != READER_PULLING) return;
    if (r->next_offset != offset || err == NULL) r->failures = 0;
    if (err != NULL) {
        /* A master's refusal is the group's answer, which a slave must not get round. */
        if (err->code < 0 || pull->member_id != BROKER_ID_MASTER) {
            r->shunned_id = pull->member_id;
            r->shunned_until_ms = loop_now_ms(loop) + SHUN_MS;
        }
        reader_fail(r, "read", err, on_due);
    } else if (r->next_offset == offset && loop_now_ms(loop) < pull->sent_ms + IDLE_PAUSE_MS) {
        r->timer.fire = on_due;
        timer_start(&r->timer, loop, IDLE_PAUSE_MS);
    } else {
        fetch_next(r);
    }
}

static void on_reply(void *context, const struct frame *reply, const crk_error *err) {
    struct pull *pull = context;
    struct reader *r = pull->reader;
    if (r->pull == pull) {
        r->pull = NULL;
        conclude(r, pull, reply, err);
    }
    free(pull);
    holding_unref(&r->holding);
}

static struct pull *pull_new(struct reader *r, const struct route_member *member) {
    size_t size = strlen(member->address) + 1;
    struct pull *pull = mem_alloc(sizeof *pull + size);
    pull->reader = r;
    pull->member_id = member->id;
    pull->sent_ms = loop_now_ms(r->holding.consumer->loop);
    memcpy(pull->address, member->address, size);
    return pull;
}

/* A pull carries no commit: Apache's broker can run it after a later commit, which it would undo.
 */
static int send_pull(struct reader *r, crk_error *err) {
    crk_consumer *c = r->holding.consumer;
    const struct route_broker *broker;
    int status = reader_broker(r, &broker, err);
    if (status != CRK_OK) return status;
    struct pull *pull = pull_new(r, choose_member(r, broker));
    const struct subscription *s = subscription_of(r);
    struct pull_request request = {
        .group = session_group(c->session),
        .topic = r->holding.name.topic,
        .queue = &(struct route_queue){broker, pull->address, r->queue.id},
        .offset = r->next_offset,
        .count_max = (int32_t)c->options->pull_batch_count,
        .expression = s != NULL ? slice_text(s->expression) : SLICE("*"),
        .version = s != NULL ? s->version : 0,
        .is_sql = s != NULL && s->is_sql,
        .wait_ms = WAIT_MS,
    };
    struct pull_call storage;
    status = remoting_call(session_remoting(c->session), pull->address,
                           pull_build(&storage, &request), on_reply, pull, err);
    if (status != CRK_OK) {
        free(pull);
        return status;
    }
    holding_ref(&r->holding);
    r->pull = pull;
    return CRK_OK;
}

void fetch_next(struct reader *r) {
    crk_consumer *c = r->holding.consumer;
    r->pull = NULL;
    timer_stop(&r->timer);
    pthread_mutex_lock(&c->lock);
    bool full = reader_is_full(r);
    r->throttled = full;
    if (!full) r->last_pull_ms = clock_wall_ms();
    pthread_mutex_unlock(&c->lock);
    crk_error err;
    if (!full && send_pull(r, &err) != CRK_OK) reader_fail(r, "read", &err, on_due);
}

/* A pull may be waiting at a broker that has fallen silent and lost its place. */
void fetch_follow_route(struct reader *r) {
    const struct route_broker *broker;
    crk_error err;
    if (r->stage != READER_PULLING || reader_broker(r, &broker, &err) != CRK_OK) return;
    r->shunned_until_ms = 0;
    if (r->pull == NULL || strcmp(r->pull->address, choose_member(r, broker)->address) != 0)
        fetch_next(r);
}
