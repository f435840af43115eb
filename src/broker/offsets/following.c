/* following.c: takes the stored offsets into the table: once to lead, or as they arrive to follow.
 */
#include "broker/offsets/internal.h"
#include "common/base/log.h"
#include "common/base/table.h"

enum { TEND_INTERVAL_MS = 500 };

#define UNREADABLE "the stored offsets of %.*s are in a form that this version cannot read"

struct load {
    struct tally *tally;
    struct table *stored; /* Takes the keys, unless it is NULL. */
    int status;
    crk_error *err;
};

static void load_row(void *context, const struct meta_entry *entry) {
    struct load *load = context;
    if (load->stored != NULL) table_put(load->stored, entry->key, load);
    if (load->status != CRK_OK || tally_take_row(load->tally, entry->key, entry->value)) return;
    /* Going on without them would restart the group from its default position. */
    load->status =
        crk_fail(load->err, CRK_ECORRUPT, UNREADABLE ": start the version that wrote them",
                 SLICE_ARG(entry->key));
}

static void follow_row(void *context, const struct meta_entry *entry) {
    struct offsets *offsets = context;
    bool had_progress = !tally_is_empty(offsets->tally);
    if (!tally_take_row(offsets->tally, entry->key, entry->value))
        log_limited(LOG_LEVEL_ERROR, UNREADABLE ": upgrade this slave", SLICE_ARG(entry->key));
    if (had_progress) chore_request(offsets->saver, TEND_INTERVAL_MS);
}

/* Rows are replaced one by one, since a consumer that found no offset could skip to the end. */
int offsets_load(struct offsets *offsets, bool follow, crk_error *err) {
    /* A leader counts a row as saved once it is appended, and a group may have cut it since. */
    struct table stored = {0};
    struct load load = {
        .tally = offsets->tally, .stored = offsets->office != 0 ? &stored : NULL, .err = err};
    bool from_file = tally_is_empty(offsets->tally);
    store_follow_meta(offsets->store, META_CONSUMER_OFFSETS, load_row, &load);
    store_follow_meta(offsets->store, META_CONSUMER_OFFSETS, NULL, NULL);
    if (load.status == CRK_OK && load.stored != NULL) tally_drop_others(offsets->tally, &stored);
    table_free(&stored, NULL);
    if (load.status != CRK_OK) return load.status;
    offsets->office = 0;
    if (follow && from_file) offset_table_drop_unsaved(offsets->table);
    if (from_file &&
        tally_load(offsets->tally, store_readable_offset(offsets->store), err) != CRK_OK)
        return err->code;
    if (follow) store_follow_meta(offsets->store, META_CONSUMER_OFFSETS, follow_row, offsets);
    return CRK_OK;
}

static bool save_tally(struct offsets *offsets) {
    crk_error err;
    if (tally_save(offsets->tally, offsets->store, &err) == CRK_OK) return true;
    log_limited(LOG_LEVEL_ERROR, "%s", err.message);
    return false;
}

uint64_t offsets_tend_tally(struct offsets *offsets) {
    bool saved = save_tally(offsets);
    if (tally_is_empty(offsets->tally) && saved) return CHORE_IDLE;
    while (offsets->following && offsets_offer(offsets)) continue;
    return TEND_INTERVAL_MS;
}

int offsets_follow(struct offsets *offsets, crk_error *err) {
    offsets_stop(offsets);
    uv_mutex_lock(&offsets->save_mutex);
    int status = offsets_load(offsets, true, err);
    offsets->following = status == CRK_OK;
    uv_mutex_unlock(&offsets->save_mutex);
    chore_request(offsets->saver, 0);
    return status;
}

void offsets_stop_following(struct offsets *offsets) {
    offsets->following = false; /* First, so that offers under way give up the lock soon. */
    uv_mutex_lock(&offsets->save_mutex);
    store_follow_meta(offsets->store, META_CONSUMER_OFFSETS, NULL, NULL);
    save_tally(offsets);
    uv_mutex_unlock(&offsets->save_mutex);
}
