/* Keeps the table and the store's metadata in step. */
#include <inttypes.h>
#include <stdlib.h>

#include "broker/commit_wait.h"
#include "broker/config.h"
#include "broker/groups/groups.h"
#include "broker/offsets/internal.h"
#include "broker/topics/topics.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "store/office.h"

enum { SAVE_DELAY_MAX_MS = 1000, SAVE_RETRY_MS = 1000, PERCENT = 100 };

/* Under `save_mutex`. */
static int save(struct offsets *offsets, crk_error *err) {
    struct meta_batch batch = {0};
    offset_table_collect(offsets->table, &batch);
    if (batch.changes.size == 0) return CRK_OK;
    int status = store_append_meta(offsets->store, &batch, NULL, err);
    offset_table_settle(offsets->table, status == CRK_OK);
    return status == CRK_OK ? CRK_OK : error_wrap(err, "cannot save consumer offsets");
}

static int save_if_started(struct offsets *offsets, crk_error *err) {
    uv_mutex_lock(&offsets->save_mutex);
    int status = offsets->started ? save(offsets, err) : CRK_OK;
    uv_mutex_unlock(&offsets->save_mutex);
    return status;
}

/* Running out of office is no fault. */
static void report(const crk_error *err) {
    if (err->code != CRK_EREADONLY) log_limited(LOG_LEVEL_ERROR, "%s", err->message);
}

static int await_stored(struct offsets *offsets, uint64_t office, crk_error *err) {
    int64_t end = store_appended_offset(offsets->store);
    if (store_flush(offsets->store, err) != CRK_OK) return err->code;
    return store_await_readable(offsets->store, office, end, COMMIT_BLOCK_MS_MAX, err);
}

static uint64_t save_when_due(void *context) {
    struct offsets *offsets = context;
    uv_mutex_lock(&offsets->save_mutex);
    uint64_t delay_ms = offsets->following ? offsets_tend_tally(offsets) : CHORE_IDLE;
    uv_mutex_unlock(&offsets->save_mutex);
    crk_error err;
    if (save_if_started(offsets, &err) == CRK_OK) return delay_ms;
    report(&err);
    return SAVE_RETRY_MS;
}

static bool clear_row(void *context, struct slice topic, struct slice group,
                      struct offset_row *row) {
    (void)context, (void)topic, (void)group;
    offset_row_clear(row);
    return true;
}

static void drop_topic(void *context, struct slice topic) {
    struct offsets *offsets = context;
    offset_table_visit(offsets->table, topic, SLICE_NONE, clear_row, NULL);
    chore_request(offsets->saver, 0);
}

static int drop_group(void *context, struct slice group, crk_error *err) {
    struct offsets *offsets = context;
    offset_table_visit(offsets->table, SLICE_NONE, group, clear_row, NULL);
    int status = save_if_started(offsets, err);
    if (status != CRK_OK) chore_request(offsets->saver, SAVE_RETRY_MS);
    return status;
}

struct load {
    struct offsets *offsets;
    size_t lowered;
};

static bool lower_to_queue_ends(struct load *load, struct slice topic, struct slice group,
                                struct offset_row *row) {
    size_t lowered_before = load->lowered;
    for (int32_t id = 0; (size_t)id < row->count; id++) {
        int64_t offset = offset_row_get(row, id);
        if (offset <= 0) continue;
        int64_t end = queue_max_offset(store_find_queue(load->offsets->store, topic, id));
        if (offset <= end) continue;
        log_limited(LOG_LEVEL_WARN,
                    "group %.*s was at offset %" PRId64 " in queue %d of topic %.*s, past its end: "
                    "lowered to %" PRId64,
                    SLICE_ARG(group), offset, id, SLICE_ARG(topic), end);
        const struct fence *fence = offset_row_fence(row, id);
        (fence != NULL && fence_is_waiting(fence) ? offset_row_reset : offset_row_set)(row, id,
                                                                                       end);
        load->lowered++;
    }
    return load->lowered > lowered_before;
}

/* Settings decide which topics are built in, so a topic can gain or lose that standing, or be
 * absent for a while, and still keep its messages. Its offsets must then stay too. */
static bool reconcile_row(void *context, struct slice topic, struct slice group,
                          struct offset_row *row) {
    struct load *load = context;
    struct topic_config config;
    bool exists = topics_find(load->offsets->topics, topic, &config);
    bool current = exists && config.generation == row->generation;
    bool built_in = row->generation == TOPIC_GENERATION_BUILT_IN ||
                    (exists && config.generation == TOPIC_GENERATION_BUILT_IN);
    if (!current && !built_in) return clear_row(NULL, topic, group, row);
    bool adopted = exists && !current;
    if (adopted) row->generation = config.generation;
    return lower_to_queue_ends(load, topic, group, row) || adopted;
}

/* Under `save_mutex`. */
static int load_and_reconcile(struct offsets *offsets, crk_error *err) {
    struct load load = {.offsets = offsets};
    uint64_t office = store_office(offsets->store);
    /* Within one office the table may be ahead of the store, and is never behind it. */
    if (office == 0) return crk_fail(err, CRK_EREADONLY, "this broker is no longer the master");
    if (offsets->office != office && offsets_load(offsets, false, err) != CRK_OK) return err->code;
    offsets->office = office;
    offset_table_visit(offsets->table, SLICE_NONE, SLICE_NONE, reconcile_row, &load);
    /* Once new messages have passed the old offset, a later start could no longer tell it is wrong.
     * And the side file may go only once the log has what was in it. */
    bool urgent = load.lowered > 0 || !tally_is_empty(offsets->tally);
    if (urgent && (save(offsets, err) != CRK_OK || await_stored(offsets, office, err) != CRK_OK))
        return err->code;
    tally_clear(offsets->tally);
    return tally_save(offsets->tally, offsets->store, err);
}

struct offsets *offsets_create(const struct broker_config *config, struct store *store,
                               struct topics *topics, struct groups *groups,
                               struct clients *clients, struct readers *readers,
                               struct master *master) {
    struct offsets *offsets = mem_alloc(sizeof *offsets);
    *offsets = (struct offsets){
        .config = config,
        .store = store,
        .topics = topics,
        .groups = groups,
        .clients = clients,
        .readers = readers,
        .master = master,
        .table = offset_table_create((struct offset_limits){OFFSET_ROWS_MAX, OFFSET_QUEUES_MAX}),
        .created_ms = clock_wall_ms(),
        .young_bytes = (int64_t)(uv_get_total_memory() / PERCENT) * config->in_memory_percent,
    };
    offsets->tally = tally_create(config->store_root, offsets->table);
    CRK_ASSERT(uv_mutex_init(&offsets->save_mutex) == 0);
    offsets->saver = chore_start("offset-save", save_when_due, offsets);
    return offsets;
}

int offsets_start(struct offsets *offsets, crk_error *err) {
    offsets_stop(offsets);
    uv_mutex_lock(&offsets->save_mutex);
    int status = load_and_reconcile(offsets, err);
    offsets->started = status == CRK_OK;
    uv_mutex_unlock(&offsets->save_mutex);
    if (status != CRK_OK) return status;
    topics_on_delete(offsets->topics, drop_topic, offsets);
    groups_on_clean_offsets(offsets->groups, drop_group, offsets);
    chore_request(offsets->saver, 0);
    return CRK_OK;
}

void offsets_stop(struct offsets *offsets) {
    if (offsets->following) offsets_stop_following(offsets);
    if (!offsets->started) return;
    groups_on_clean_offsets(offsets->groups, NULL, NULL);
    topics_on_delete(offsets->topics, NULL, NULL);
    crk_error err;
    uv_mutex_lock(&offsets->save_mutex);
    if (save(offsets, &err) != CRK_OK) report(&err);
    offsets->started = false;
    uv_mutex_unlock(&offsets->save_mutex);
}

void offsets_free(struct offsets *offsets) {
    if (offsets == NULL) return;
    offsets_stop(offsets);
    chore_free(offsets->saver);
    uv_mutex_destroy(&offsets->save_mutex);
    tally_free(offsets->tally);
    offset_table_free(offsets->table);
    free(offsets);
}

int offsets_fail_full(crk_error *err) {
    return crk_fail(err, CRK_ELIMIT,
                    "the broker keeps offsets for at most %d pairs of a group and a topic, and "
                    "%d queues in all: delete unused groups with their offsets",
                    OFFSET_ROWS_MAX, OFFSET_QUEUES_MAX);
}

static enum commit_outcome commit_to_slave(struct offsets *offsets, const struct offset_key *key,
                                           int64_t offset) {
    struct group_config group;
    int64_t end = queue_max_offset(store_find_queue(offsets->store, key->topic, key->queue_id));
    enum commit_outcome outcome = tally_commit(offsets->tally, key, offset, end,
                                               groups_find(offsets->groups, key->group, &group));
    return outcome == COMMIT_MOVED ? COMMIT_UNSAVED : outcome; /* No save collects the table. */
}

int offsets_commit(struct offsets *offsets, const struct offset_key *key, int64_t offset,
                   crk_error *err) {
    if (offset < 0)
        return crk_fail(err, CRK_EINVAL, "commitOffset %" PRId64 " is negative", offset);
    if (key->queue_id < 0 || key->queue_id >= STORE_QUEUES_PER_TOPIC_MAX)
        return crk_fail(err, CRK_EINVAL, "queueId %d is not in 0..%d", key->queue_id,
                        STORE_QUEUES_PER_TOPIC_MAX - 1);
    /* Such a topic has no readable message yet, so there is no progress to record. */
    if (key->topic_generation == TOPIC_GENERATION_PENDING) return CRK_OK;
    enum commit_outcome outcome =
        offsets->following ? commit_to_slave(offsets, key, offset)
                           : offset_table_commit(offsets->table, key, offset, clock_monotonic_ms());
    if (outcome == COMMIT_TABLE_FULL) return offsets_fail_full(err);
    /* Losing a later offset repeats messages; losing the first restarts the group at the end. */
    if (outcome == COMMIT_FIRST) chore_request(offsets->saver, 0);
    if (outcome == COMMIT_UNSAVED)
        chore_request(offsets->saver,
                      (uint64_t)MIN(offsets->config->offsets_flush_interval_ms, SAVE_DELAY_MAX_MS));
    return CRK_OK;
}

bool offsets_find(struct offsets *offsets, const struct offset_key *key, int64_t *offset) {
    return offset_table_find(offsets->table, key, offset);
}

struct reading {
    offset_row_reader *reader;
    void *context;
};

static bool read_row(void *context, struct slice topic, struct slice group,
                     struct offset_row *row) {
    const struct reading *reading = context;
    reading->reader(reading->context, topic, group, row);
    return false;
}

void offsets_for_each(struct offsets *offsets, offset_row_reader *reader, void *context) {
    offset_table_visit(offsets->table, SLICE_NONE, SLICE_NONE, read_row,
                       &(struct reading){reader, context});
}

int offsets_reset(struct offsets *offsets, const struct offset_key *key, const int64_t *targets,
                  int32_t count, crk_error *err) {
    if (!offset_table_reset(offsets->table, key, targets, count)) return offsets_fail_full(err);
    chore_request(offsets->saver, SAVE_DELAY_MAX_MS);
    return CRK_OK;
}

int offsets_save(struct offsets *offsets, int64_t *end, crk_error *err) {
    uv_mutex_lock(&offsets->save_mutex);
    int status = offsets->started
                     ? save(offsets, err)
                     : crk_fail(err, CRK_EREADONLY, "this broker is no longer the master");
    *end = store_appended_offset(offsets->store);
    uv_mutex_unlock(&offsets->save_mutex);
    return status;
}

int offsets_flush(struct offsets *offsets, uint64_t office, crk_error *err) {
    int64_t end;
    if (offsets_save(offsets, &end, err) != CRK_OK) return err->code;
    return await_stored(offsets, office, err);
}

bool offsets_admit_pull(struct offsets *offsets, const struct offset_key *key,
                        const struct fence_pull *pull, int64_t *instead) {
    bool unsaved = false;
    *instead = offset_table_steer(offsets->table, key, pull, &unsaved);
    if (unsaved) chore_request(offsets->saver, 0);
    return *instead == OFFSET_NONE;
}

void offsets_note_served(struct offsets *offsets, const struct offset_key *key, int64_t from,
                         int64_t next) {
    offset_table_note_served(offsets->table, key, from, next);
}

uint64_t offsets_version(struct offsets *offsets) {
    return offset_table_version(offsets->table);
}
