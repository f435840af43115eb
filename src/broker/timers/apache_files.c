#include "broker/timers/apache_files.h"

#include <stdlib.h>

#include "broker/config.h"
#include "broker/import/import.h"
#include "broker/timers/apache_log.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "store/read.h"

#define CHECK_NAME "config/timercheck"

enum {
    CHECK_SIZE = 4096,
    CHECK_READ_TIME_AT = 0,
    CHECK_OFFSET_AT = 16,
    CHECK_MASTER_OFFSET_AT = 24
};

enum {
    SLOTS_AHEAD = 172800,  /* The default timerRollWindowSlot. */
    SLOTS_BEHIND = 302400, /* Half of the age at which Apache skips a slot unread. */
    /* Apache carries a timer forward after 48 of the 72 hours that it keeps a record. */
    CARRY_MS_PER_RESERVED_HOUR = 40 * 60 * 1000,
};

static int64_t check_field(const struct buf *check, size_t at) {
    return MAX((int64_t)load_be64(check->data + at), 0);
}

static int import_check(struct store *store, const struct buf *check, crk_error *err) {
    struct meta_batch batch = {0};
    timers_add_imported_cursor(
        &batch, check_field(check, CHECK_READ_TIME_AT),
        MIN(check_field(check, CHECK_OFFSET_AT), check_field(check, CHECK_MASTER_OFFSET_AT)));
    return import_changes(store, &batch, err);
}

static struct queue *timer_queue(struct store *store) {
    return store_find_queue(store, SLICE(TIMER_TOPIC), 0);
}

void timers_mirror(struct store *store, struct slice check, struct meta_batch *changes) {
    if (check.size < CHECK_MASTER_OFFSET_AT + sizeof(int64_t)) return;
    int64_t read_time_ms = (int64_t)load_be64(check.data + CHECK_READ_TIME_AT);
    int64_t offset = MIN((int64_t)load_be64(check.data + CHECK_OFFSET_AT),
                         (int64_t)load_be64(check.data + CHECK_MASTER_OFFSET_AT));
    offset = MIN(offset, queue_max_offset(timer_queue(store)));
    if (read_time_ms > 0 && offset > 0) timers_add_imported_cursor(changes, read_time_ms, offset);
}

int timers_import(struct store *store, const char *store_root, crk_error *err) {
    if (!store_needs_import(store) || queue_max_offset(timer_queue(store)) == 0) return CRK_OK;
    char *path = mem_printf("%s/" CHECK_NAME, store_root);
    struct buf check = {0};
    int status = file_load(path, MIB, &check, err);
    if (status == CRK_ENOTFOUND) status = CRK_OK;
    if (status == CRK_OK && check.size >= CHECK_MASTER_OFFSET_AT + sizeof(int64_t) &&
        check_field(&check, CHECK_READ_TIME_AT) > 0)
        status = import_check(store, &check, err);
    else if (status == CRK_OK)
        log_warn("%s is missing or blank: every timer message in the store counts as pending, so "
                 "those that were delivered will be repeated",
                 path);
    if (status != CRK_OK) error_wrap(err, "cannot import %s", path);
    buf_free(&check);
    free(path);
    return status;
}

/* Slots are counted from the epoch here. */
struct hand_back {
    struct timer_log log;
    int64_t precision_ms, carry_ms;
    int64_t present_slot;
    int64_t read_slot;   /* No pending timer is earlier. */
    int64_t *chain_ends; /* By slot, from SLOTS_BEHIND on: the last unit's position, plus one. */
    int64_t covered_to;  /* The queue offset after the last pending timer's. */
};

static int add_timer(void *context, const struct pending_timer *timer, crk_error *err) {
    struct hand_back *h = context;
    int64_t first = h->present_slot - SLOTS_BEHIND;
    /* Apache fires a slot once it has passed. */
    int64_t slot = MAX(MAX(timer->slot_ms, timer->due_ms - 1) / h->precision_ms, first);
    int64_t last = (timer->store_ms + h->carry_ms) / h->precision_ms;
    last = MIN(MAX(last, h->present_slot), h->present_slot + SLOTS_AHEAD);
    int64_t *chain_end = &h->chain_ends[MIN(slot, last) - first];
    struct timer_unit unit = {
        .kind = slot > last ? TIMER_UNIT_ROLL : TIMER_UNIT_FIRE,
        .previous = *chain_end - 1,
        .slot_ms = MIN(slot, last) * h->precision_ms,
        .log_offset = timer->log_offset,
        .size = timer->size,
        .real_topic = timer->real_topic,
    };
    int64_t position = 0;
    int status = timer_log_add(&h->log, &unit, &position, err);
    *chain_end = position + 1;
    h->read_slot = MIN(h->read_slot, MAX(timer->slot_ms / h->precision_ms, 1));
    h->covered_to = timer->queue_offset + 1;
    return status;
}

/* Apache takes up the queue after the record of its last unit, and fires all that is overdue there.
 * So the last unit has to name the newest record, even if that is not pending. */
static int cover_newest_record(struct hand_back *h, struct store *store, crk_error *err) {
    struct queue *queue = timer_queue(store);
    struct store_reader *reader = store_reader_create(store, true);
    struct record record;
    int status = CRK_ENOTFOUND;
    for (int64_t end = queue_max_offset(queue); status == CRK_ENOTFOUND && end > h->covered_to;
         end--)
        status = store_read_one(reader, queue, end - 1, &record, err);
    if (status == CRK_OK) {
        int64_t slot = MAX(h->read_slot, h->present_slot - SLOTS_BEHIND) - 1;
        struct timer_unit unit = {.kind = TIMER_UNIT_DELETE,
                                  .previous = TIMER_UNIT_NONE,
                                  .slot_ms = slot * h->precision_ms,
                                  .log_offset = record.log_offset,
                                  .size = (uint32_t)record.bytes.size};
        status = timer_log_add(&h->log, &unit, &(int64_t){0}, err);
    }
    store_reader_free(reader);
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}

void timer_check_encode(uint8_t *check, struct timer_position position) {
    memset(check, 0, TIMER_CHECK_USED_SIZE);
    store_be64(check + CHECK_READ_TIME_AT, (uint64_t)position.read_time_ms);
    store_be64(check + CHECK_OFFSET_AT, (uint64_t)position.queue_offset);
    store_be64(check + CHECK_MASTER_OFFSET_AT, (uint64_t)position.queue_offset);
}

static int write_check(const char *root, int64_t read_time_ms, int64_t queue_offset,
                       crk_error *err) {
    uint8_t check[CHECK_SIZE] = {0};
    timer_check_encode(check, (struct timer_position){read_time_ms, queue_offset});
    char *directory = mem_printf("%s/config", root), *path = mem_printf("%s/" CHECK_NAME, root);
    int status = file_make_directories(directory, err);
    if (status == CRK_OK) status = file_replace(path, slice_of(check, sizeof check), NULL, err);
    free(path);
    free(directory);
    return status != CRK_OK ? status : file_sync_directory(root, err);
}

static int write_files(struct timers *timers, struct store *store,
                       const struct broker_config *config, crk_error *err) {
    char *wheel = mem_printf("%s/timerwheel", config->store_root);
    char *directory = mem_printf("%s/timerlog", config->store_root);
    struct hand_back h = {
        .log.directory = directory,
        .precision_ms = config->timer_precision_ms,
        .carry_ms = config->reserved_hours * CARRY_MS_PER_RESERVED_HOUR,
        .present_slot = clock_wall_ms() / config->timer_precision_ms,
        .chain_ends = mem_alloc((SLOTS_BEHIND + SLOTS_AHEAD + 1) * sizeof *h.chain_ends),
    };
    h.read_slot = h.present_slot;
    int status = file_remove(wheel, err);
    if (status == CRK_OK) status = file_remove_tree(directory, err);
    if (status == CRK_OK) status = timers_walk_pending(timers, add_timer, &h, err);
    if (status == CRK_OK && h.covered_to > 0) status = cover_newest_record(&h, store, err);
    if (status == CRK_OK) status = timer_log_finish(&h.log, err);
    if (status == CRK_OK)
        status = write_check(config->store_root, h.read_slot * h.precision_ms,
                             queue_max_offset(timer_queue(store)), err);
    timer_log_free(&h.log);
    free(h.chain_ends);
    free(directory);
    free(wheel);
    return status;
}

int timers_hand_back(struct timers *timers, struct store *store, const struct broker_config *config,
                     crk_error *err) {
    int status = store_flush(store, err);
    if (status != CRK_OK || queue_max_offset(timer_queue(store)) == 0) return status;
    do status = write_files(timers, store, config, err);
    while (status == CRK_ENOSPC && store_release_reserve(store));
    return status == CRK_OK ? CRK_OK : error_wrap(err, "cannot write Apache's timer files");
}
