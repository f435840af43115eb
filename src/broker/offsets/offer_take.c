/* offer_take.c: a master takes the progress that consumers have made at one of its slaves. */
#include <stdlib.h>

#include "broker/config.h"
#include "broker/groups/groups.h"
#include "broker/offsets/internal.h"
#include "broker/offsets/progress.h"
#include "broker/topics/topics.h"
#include "store/office.h"

enum { OFFER_SIZE_MAX = 2 * MIB }; /* Room for a slave's batch and then the widest row. */

struct offer {
    struct cold_read cold;
    struct offsets *offsets;
    struct loop *loop;
    struct reply_to reply_to;
    struct buf rows;
    int status;
    crk_error err;
};

/* A group that the slave had from this broker, and that is missing now, was deleted since. */
static bool is_current(struct offsets *offsets, struct slice topic, struct slice group,
                       const struct offset_row *made) {
    struct topic_config topic_config;
    struct group_config group_config;
    crk_error err;
    if (!topics_find(offsets->topics, topic, &topic_config) ||
        topic_config.generation != made->generation)
        return false;
    if (made->epoch == PROGRESS_EPOCH_NEW_GROUP)
        return groups_ensure(offsets->groups, group, &group_config, &err) == CRK_OK;
    return made->epoch >= 0 || groups_find(offsets->groups, group, &group_config);
}

static int take_row(struct offsets *offsets, struct slice key, struct progress *progress,
                    crk_error *err) {
    struct slice topic, group;
    offset_row_split_key(key, &topic, &group);
    if (!is_current(offsets, topic, group, &progress->made)) return CRK_OK;
    for (int32_t id = 0; (size_t)id < progress->made.count; id++) {
        int64_t offset = offset_row_get(&progress->made, id);
        if (offset > 0 && offset > queue_max_offset(store_find_queue(offsets->store, topic, id)))
            progress_drop(progress, id);
    }
    if (offset_table_merge(offsets->table, topic, group, progress)) return CRK_OK;
    return offsets_fail_full(err);
}

static int take_rows(struct offsets *offsets, struct slice rows, crk_error *err) {
    struct cursor c = {rows, false};
    int status = CRK_OK;
    while (status == CRK_OK && c.rest.size > 0) {
        struct progress progress = {0};
        struct slice key;
        status = progress_decode(&c, &key, &progress)
                     ? take_row(offsets, key, &progress, err)
                     : crk_fail(err, CRK_EINVAL, "the offered offsets are malformed");
        progress_clear(&progress);
    }
    chore_request(offsets->saver, 0);
    return status;
}

/* The slave forgets what it has offered once it has the reply, so that waits for the disk. */
static void take(struct cold_read *cold, struct store_reader *reader) {
    (void)reader;
    struct offer *offer = CONTAINER_OF(cold, struct offer, cold);
    uint64_t office = store_office(offer->offsets->store);
    offer->status = take_rows(offer->offsets, buf_slice(&offer->rows), &offer->err);
    if (offer->status == CRK_OK) offer->status = offsets_flush(offer->offsets, office, &offer->err);
}

static void offer_free(struct offer *offer) {
    buf_free(&offer->rows);
    free(offer);
}

static void answer(struct cold_read *cold) {
    struct offer *offer = CONTAINER_OF(cold, struct offer, cold);
    if (offer->status == CRK_OK)
        reply_ok(offer->loop, &offer->reply_to, SLICE_NONE);
    else
        reply_error(offer->loop, &offer->reply_to, &offer->err);
    offer_free(offer);
}

int offsets_handle_offer(void *service, struct request *request, crk_error *err) {
    struct offsets *offsets = service;
    struct args args = {request->frame, err, CRK_OK};
    struct slice name = args_text(&args, "brokerName");
    if (args.status != CRK_OK) return args.status;
    if (!slice_is(name, offsets->config->broker_name))
        return crk_fail(err, CRK_EINVAL, "these offsets are not for %s",
                        offsets->config->broker_name);
    if (offsets->following) return crk_fail(err, CRK_EBUSY, "only a master takes offers");
    if (request->frame->body.size > OFFER_SIZE_MAX)
        return crk_fail(err, CRK_EINVAL, "an offer holds at most %d bytes", OFFER_SIZE_MAX);
    struct offer *offer = mem_alloc(sizeof *offer);
    offer->cold = (struct cold_read){.read = take, .done = answer};
    offer->offsets = offsets;
    offer->loop = request->loop;
    offer->reply_to = request->reply_to;
    buf_add(&offer->rows, request->frame->body);
    int status = readers_submit(offsets->readers, request->loop, &offer->cold, err);
    if (status != CRK_OK) offer_free(offer);
    return status;
}
