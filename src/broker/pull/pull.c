#include <stdlib.h>

#include "broker/bitmaps/bitmaps.h"
#include "broker/commit_wait.h"
#include "broker/config.h"
#include "broker/offsets/offsets.h"
#include "broker/pull/parking.h"
#include "broker/pull/pull_internal.h"
#include "broker/readers/readers.h"
#include "broker/scripts/scripts.h"
#include "broker/status/backlog.h"
#include "common/base/log.h"

enum {
    REPLY_BYTES_MAX = FRAME_SIZE_MAX - 4 * KIB, /* Leaves room for the header. */
    REPLAY_MESSAGES_MIN = 1024, /* A consumer with fewer left in its queue is never paced. */
};

/* A pull that outlives its handler, while it is parked or paced, waits for a script or a proof, or
 * has its read with another thread. It has its own copy of the names and its own reference to the
 * filter. */
struct held_pull {
    struct pull pull;
    struct parked parked;
    struct watch watch;
    struct script_wait undecided;
    struct commit_waiter proof;
    struct paced paced;

    struct cold_read cold;
    struct list cold_link;
    uint64_t cold_since_ms;
    int status;
    crk_error *error; /* Only if the cold read failed. */
    struct read_result result;
    struct buf bytes;
    struct slice *records; /* Within `bytes`. */

    uint8_t names[];
};

static void attempt(struct pull *pull);

struct pulls *pulls_create(const struct pull_needs *needs) {
    struct pulls *pulls = mem_alloc(sizeof *pulls);
    pulls->needs = *needs;
    pulls->recent_bytes = (int64_t)(uv_get_total_memory() / 100) * needs->config->in_memory_percent;
    for (size_t loop = 0; loop < LOOPS_MAX; loop++) {
        list_init(&pulls->cold[loop].pulls);
        pacer_init(&pulls->pacers[loop]);
    }
    const struct broker_config *config = needs->config;
    parking_limit(needs->parking, (size_t)config->parked_pulls_max, (size_t)config->parked_pops_max,
                  (size_t)config->connection_parked_max);
    return pulls;
}

void pulls_free(struct pulls *pulls) {
    if (pulls == NULL) return;
    for (size_t loop = 0; loop < LOOPS_MAX; loop++) filter_cache_clear(&pulls->filters[loop]);
    free(pulls);
}

static struct offset_key key_of(const struct pull *pull) {
    return (struct offset_key){.group = pull->group,
                               .topic = pull->topic,
                               .topic_generation = pull->topic_generation,
                               .queue_id = pull->queue_id};
}

static struct held_pull *hold(const struct pull *pull) {
    struct held_pull *held = mem_alloc(sizeof *held + pull->group.size);
    held->pull = *pull;
    held->pull.group =
        slice_of(memcpy(held->names, pull->group.data, pull->group.size), pull->group.size);
    held->pull.topic = queue_topic(pull->queue);
    filter_ref(pull->filter);
    return held;
}

static void held_free(struct held_pull *held) {
    filter_unref(held->pull.filter);
    buf_free(&held->bytes);
    free(held->records);
    free(held->error);
    free(held);
}

static int read_queue(const struct pull *pull, struct store_reader *reader, bool recent,
                      struct read_result *result, crk_error *err) {
    const struct broker_config *config = pull->pulls->needs.config;
    int64_t count = recent ? config->pull_count_in_memory : config->pull_count_on_disk;
    int64_t bytes = recent ? config->pull_bytes_in_memory : config->pull_bytes_on_disk;
    struct read_query query = {.queue = pull->queue,
                               .offset = pull->offset,
                               .count_max =
                                   MIN(pull->count_max, (size_t)MIN(count, READ_COUNT_MAX)),
                               .bytes_max = (size_t)MIN(bytes, REPLY_BYTES_MAX)};
    int status = filter_prepare(pull->filter, reader, &query, err);
    if (status != CRK_OK) return status;
    struct script_test test = {pull->pulls->needs.scripts, filter_sql(pull->filter)};
    scripts_add_test(&test, &query.filter);
    status = pull_filter_retries(pull, reader, &query, err);
    if (status != CRK_OK) return status;
    return bitmaps_read(pull->pulls->needs.bitmaps, pull->filter, reader, &query, result, err);
}

/* A connection stops taking requests when its peer stops reading, but that cannot hold back pulls
 * that it has already let through. These get a reply without messages, which asks to try again. */
static bool put_off_if_unread(const struct pull *pull) {
    struct conn *conn = conn_find(pull->loop, pull->reply_to.conn);
    if (conn == NULL) return true;
    if (conn_backlog(conn) <= CONN_BACKLOG_MAX) return false;
    pull_reply(pull, &(struct read_result){.outcome = READ_NO_MATCH,
                                           .next_offset = pull->offset,
                                           .min_offset = queue_min_offset(pull->queue),
                                           .max_offset = queue_max_offset(pull->queue)});
    return true;
}

/* Permissions and the subscription may have changed meanwhile, and going on with an old filter
 * would pass over messages that the consumer now wants. */
static void wake(struct parked *parked, enum wake_reason reason) {
    struct held_pull *held = CONTAINER_OF(parked, struct held_pull, parked);
    struct pull *pull = &held->pull;
    pull->has_waited = true;
    if (reason == WAKE_DEADLINE) pull->deadline_ms = 0;
    crk_error err;
    if (reason != WAKE_CLOSED && !put_off_if_unread(pull)) {
        if (pull_admit(pull, &err) == CRK_OK)
            attempt(pull);
        else
            pull_refuse(pull, &err);
    }
    held_free(held);
}

/* Until the queue's end is no longer `end`. */
static void park(const struct pull *pull, int64_t offset, int64_t end) {
    struct held_pull *held = hold(pull);
    held->pull.offset = offset;
    held->pull.reply_to.has_waited = true;
    held->watch = (struct watch){.queue = pull->queue, .offset = end};
    held->parked = (struct parked){.wake = wake,
                                   .kind = PARKED_PULL,
                                   .conn = pull->reply_to.conn,
                                   .deadline_ms = pull->deadline_ms,
                                   .watches = &held->watch,
                                   .watch_count = 1};
    crk_error err;
    if (parking_park(pull->pulls->needs.parking, pull->loop, &held->parked, &err) == CRK_OK) return;
    pull_refuse(pull, &err);
    held_free(held);
}

static void resume(struct held_pull *held, const crk_error *err) {
    if (err == NULL) {
        wake(&held->parked, WAKE_CHANGED);
        return;
    }
    pull_refuse(&held->pull, err);
    held_free(held);
}

static void on_proven(struct commit_waiter *waiter, struct loop *loop, const crk_error *err) {
    (void)loop;
    struct held_pull *held = CONTAINER_OF(waiter, struct held_pull, proof);
    held->pull.office_proven = true;
    resume(held, err);
}

static void await_proof(const struct pull *pull) {
    struct held_pull *held = hold(pull);
    held->proof.done = on_proven;
    commit_wait_prove_office(pull->pulls->needs.commit_wait, pull->loop, &held->proof);
}

static void on_decided(struct script_wait *wait, const crk_error *err) {
    resume(CONTAINER_OF(wait, struct held_pull, undecided), err);
}

static void await_scripts(const struct pull *pull) {
    struct held_pull *held = hold(pull);
    held->undecided = (struct script_wait){.sql = filter_sql(pull->filter),
                                           .topic = held->pull.topic,
                                           .queue = pull->queue,
                                           .offset = pull->offset,
                                           .done = on_decided};
    scripts_decide(pull->pulls->needs.scripts, pull->loop, &held->undecided);
}

/* A waiting pull moves past what it does not want, so that a busy queue of other messages costs its
 * consumer no round trips. */
static void conclude(const struct pull *pull, const struct read_result *result) {
    bool may_wait = loop_now_ms(pull->loop) < pull->deadline_ms;
    if (pull_keeps_offset(pull, result)) {
        if (may_wait) /* Answered now, it would ask again at once. */
            park(pull, pull->offset, result->max_offset);
        else
            pull_reply_kept(pull, result);
        return;
    }
    if (pull_needs_proof(pull, result)) {
        await_proof(pull);
        return;
    }
    struct offset_key key = key_of(pull);
    offsets_note_served(pull->pulls->needs.offsets, &key, pull->offset, result->next_offset);
    bool nothing_yet =
        result->outcome == READ_AT_END || (result->outcome == READ_NO_MATCH && pull->has_waited);
    if (result->stopped && result->next_offset == pull->offset)
        await_scripts(pull);
    else if (nothing_yet && may_wait)
        park(pull, result->next_offset, result->next_offset);
    else
        pull_reply(pull, result);
}

static void copy_records(struct held_pull *held) {
    struct read_result *result = &held->result;
    held->records = mem_resize(NULL, result->count, sizeof *held->records);
    buf_reserve(&held->bytes, result->bytes);
    for (size_t i = 0; i < result->count; i++) {
        held->records[i] = slice_of(held->bytes.data + held->bytes.size, result->records[i].size);
        buf_add(&held->bytes, result->records[i]);
    }
    result->records = held->records;
}

static void read_cold(struct cold_read *cold, struct store_reader *reader) {
    struct held_pull *held = CONTAINER_OF(cold, struct held_pull, cold);
    struct read_result *result = &held->result;
    crk_error err;
    held->status = read_queue(&held->pull, reader, false, result, &err);
    /* Recent messages keep their larger limits even when a loop could not reach them. */
    if (held->status == CRK_OK && result->outcome == READ_FOUND &&
        result->next_offset < result->max_offset &&
        result->behind_bytes <= held->pull.pulls->recent_bytes)
        held->status = read_queue(&held->pull, reader, true, result, &err);
    if (held->status != CRK_OK)
        held->error = memcpy(mem_alloc(sizeof err), &err, sizeof err);
    else if (result->outcome == READ_FOUND)
        copy_records(held);
}

static void publish_cold(const struct pulls *pulls, const struct loop *loop) {
    const struct list *oldest = pulls->cold[loop_index(loop)].pulls.next;
    size_t count = pulls->cold[loop_index(loop)].count;
    uint64_t since_ms =
        count > 0 ? CONTAINER_OF(oldest, struct held_pull, cold_link)->cold_since_ms : 0;
    backlog_publish(loop, BACKLOG_PULLS, count, since_ms);
}

static void begin_cold(struct held_pull *held) {
    const struct pull *pull = &held->pull;
    held->cold_since_ms = loop_now_ms(pull->loop);
    list_append(&pull->pulls->cold[loop_index(pull->loop)].pulls, &held->cold_link);
    pull->pulls->cold[loop_index(pull->loop)].count++;
    publish_cold(pull->pulls, pull->loop);
}

static void end_cold(struct held_pull *held) {
    const struct pull *pull = &held->pull;
    list_remove(&held->cold_link);
    pull->pulls->cold[loop_index(pull->loop)].count--;
    publish_cold(pull->pulls, pull->loop);
}

static void finish_cold(struct cold_read *cold) {
    struct held_pull *held = CONTAINER_OF(cold, struct held_pull, cold);
    end_cold(held);
    if (held->status != CRK_OK)
        pull_refuse(&held->pull, held->error);
    else if (!put_off_if_unread(&held->pull))
        conclude(&held->pull, &held->result);
    held_free(held);
}

static int submit_cold(const struct pull *pull, crk_error *err) {
    struct held_pull *held = hold(pull);
    held->cold = (struct cold_read){.read = read_cold, .done = finish_cold};
    int status = readers_submit(pull->pulls->needs.readers, pull->loop, &held->cold, err);
    if (status == CRK_OK)
        begin_cold(held);
    else
        held_free(held);
    return status;
}

static bool redirect_if_reset(const struct pull *pull) {
    struct offset_key key = key_of(pull);
    struct fence_pull asked = {.conn = pull->reply_to.conn,
                               .now_ms = loop_now_ms(pull->loop),
                               .offset = pull->offset,
                               .has_waited = pull->has_waited};
    int64_t target;
    if (offsets_admit_pull(pull->pulls->needs.offsets, &key, &asked, &target)) return false;
    pull_redirect(pull, target);
    return true;
}

static void serve(const struct pull *pull) {
    struct store_reader *reader = readers_of_loop(pull->pulls->needs.readers, pull->loop);
    struct read_result result;
    crk_error err;
    int status = read_queue(pull, reader, true, &result, &err);
    if (status == CRK_OK) conclude(pull, &result);
    store_reader_release(reader);
    if (status == CRK_EBUSY) status = submit_cold(pull, &err);
    if (status != CRK_OK) pull_refuse(pull, &err);
}

static void serve_paced(struct paced *paced) {
    struct held_pull *held = CONTAINER_OF(paced, struct held_pull, paced);
    if (!put_off_if_unread(&held->pull)) serve(&held->pull);
    held_free(held);
}

static bool pace_if_replay(const struct pull *pull) {
    struct pacer *pacer = &pull->pulls->pacers[loop_index(pull->loop)];
    if (pull->offset > queue_max_offset(pull->queue) - REPLAY_MESSAGES_MIN ||
        !pacer_applies(pacer, store_appended_offset(pull->pulls->needs.store),
                       loop_now_ms(pull->loop)))
        return false;
    struct held_pull *held = hold(pull);
    held->paced.run = serve_paced;
    pacer_add(pacer, pull->loop, &held->paced);
    return true;
}

/* Answers an admitted pull, or holds a copy of it to answer later. */
static void attempt(struct pull *pull) {
    if (!redirect_if_reset(pull) && !pace_if_replay(pull)) serve(pull);
}

/* The consumer commits again within seconds, so a failure here need not cost it its messages. */
static void commit_offset(const struct pull *pull, const struct frame *frame) {
    int64_t offset;
    if (!slice_to_i64(frame_field(frame, "commitOffset"), &offset) || offset < 0) return;
    struct offset_key key = key_of(pull);
    crk_error err;
    if (offsets_commit(pull->pulls->needs.offsets, &key, offset, &err) != CRK_OK)
        log_limited(LOG_LEVEL_WARN, "cannot store the offset of group %.*s: %s",
                    SLICE_ARG(pull->group), err.message);
}

int pulls_handle_pull(void *service, struct request *request, crk_error *err) {
    struct pull pull = {.pulls = service, .loop = request->loop, .reply_to = request->reply_to};
    if (pull_parse(&pull, request->frame, err) != CRK_OK || pull_admit(&pull, err) != CRK_OK) {
        pull_refuse(&pull, err);
    } else {
        if (pull.flags & PULL_FLAG_COMMIT) commit_offset(&pull, request->frame);
        attempt(&pull);
    }
    filter_unref(pull.filter);
    return CRK_OK;
}
