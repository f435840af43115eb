/* Gives one group the offsets of another. It is a reset, so live consumers follow it. */
#include "broker/clients/clients.h"
#include "broker/groups/groups.h"
#include "broker/offsets/offsets.h"
#include "broker/pull/parking.h"
#include "broker/readers/readers.h"
#include "broker/reset/internal.h"
#include "broker/topics/topics.h"
#include "common/base/log.h"
#include "store/office.h"

static int clone_topic(const struct reset_needs *needs, struct offset_key from, struct slice group,
                       crk_error *err) {
    struct topic_config topic;
    if (!topics_find(needs->topics, from.topic, &topic)) return CRK_OK;
    for (; from.queue_id < MAX(topic.read_queues, topic.write_queues); from.queue_id++) {
        struct offset_key to = from;
        int64_t offset;
        to.group = group;
        if (!offsets_find(needs->offsets, &from, &offset)) continue;
        if (offsets_reset(needs->offsets, &to, &offset, 1, err) != CRK_OK) return err->code;
        struct queue *queue = store_find_queue(needs->store, to.topic, to.queue_id);
        if (queue != NULL) parking_queue_changed(needs->parking, queue, UINT64_MAX);
    }
    return CRK_OK;
}

static bool has_given_up(const struct reset_needs *needs, const struct offset_key *pair) {
    bool to_topic;
    return clients_group_subscribes(needs->clients, pair->group, pair->topic, &to_topic) &&
           !to_topic;
}

static int run(const struct lookup *lookup, crk_error *err) {
    const struct reset_needs *needs = &((const struct resets *)lookup->service)->needs;
    struct args a = {lookup->frame, err, CRK_OK};
    struct slice from = args_text(&a, "srcGroup"), to = args_text(&a, "destGroup");
    struct slice topic = slice_trim(frame_field(lookup->frame, "topic"));
    bool offline = args_bool_or(&a, "offline", false);
    if (a.status != CRK_OK) return a.status;
    uint64_t office = store_office(needs->store);
    if (office == 0) return crk_fail(err, CRK_EREADONLY, "this broker has become a slave");
    int status = groups_ensure(needs->groups, to, &(struct group_config){0}, err);
    if (status != CRK_OK) return status;
    struct offset_pairs pairs =
        offsets_list_pairs(needs->offsets, topic.size > 0 ? topic : SLICE_NONE, from);
    for (size_t i = 0; status == CRK_OK && i < pairs.count; i++)
        if (offline || !has_given_up(needs, &pairs.items[i]))
            status = clone_topic(needs, pairs.items[i], to, err);
    if (status == CRK_OK && pairs.count > 0)
        log_info("gave group %.*s the offsets of group %.*s", SLICE_ARG(to), SLICE_ARG(from));
    offset_pairs_free(&pairs);
    return status == CRK_OK ? offsets_flush(needs->offsets, office, err) : status;
}

int resets_handle_clone(void *service, struct request *request, crk_error *err) {
    struct resets *resets = service;
    return readers_look_up_cold(resets->needs.readers, request, run, resets, err);
}
