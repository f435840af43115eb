/* The requests by which a consumer reads and moves its position in one queue. */
#include "broker/clients/clients.h"
#include "broker/groups/groups.h"
#include "broker/offsets/internal.h"
#include "broker/topics/topics.h"

static struct offset_key read_key(struct args *args) {
    struct offset_key key = {0};
    key.group = args_text(args, "consumerGroup");
    key.topic = args_text(args, "topic");
    key.queue_id = (int32_t)args_int(args, "queueId", INT32_MIN, INT32_MAX);
    return key;
}

static bool find_generation(struct offsets *offsets, struct offset_key *key) {
    struct topic_config topic;
    if (!topics_find(offsets->topics, key->topic, &topic)) return false;
    key->topic_generation = topic.generation;
    return true;
}

static int reply_offset(struct request *request, int64_t offset) {
    struct frame_writer w;
    reply_begin(&w, request->loop, &request->reply_to, RESULT_OK, NULL);
    frame_add_int(&w, "offset", offset);
    frame_end(&w, 0);
    return CRK_OK;
}

/* A queue is young while its first message is in the newest part of the log, the part that
 * accessMessageInMemoryMaxRatio takes to be in memory. In doubt it is: replaying loses nothing. */
static int answer_by_age(const struct lookup *lookup, crk_error *err) {
    const struct offsets *offsets = lookup->service;
    struct args args = {lookup->frame, err, CRK_OK};
    struct offset_key key = read_key(&args);
    struct queue *queue = store_find_queue(offsets->store, key.topic, key.queue_id);
    struct record first;
    if (store_read_one(lookup->reader, queue, 0, &first, err) == CRK_OK &&
        store_readable_offset(offsets->store) - first.log_offset > offsets->young_bytes)
        return crk_fail(err, RESULT_QUERY_NOT_FOUND,
                        "the group has no offset in this queue, whose first message is old");
    frame_add_int(lookup->reply, "offset", 0);
    return CRK_OK;
}

/* Some clients take any error here for "no offset" and jump to the end of the queue, so a passing
 * difficulty is never reported as one. */
int offsets_handle_query(void *service, struct request *request, crk_error *err) {
    struct offsets *offsets = service;
    struct args args = {request->frame, err, CRK_OK};
    struct offset_key key = read_key(&args);
    bool zero_if_young = args_bool_or(&args, "setZeroIfNotFound", true);
    if (args.status != CRK_OK) return args.status;
    if (!find_generation(offsets, &key) || key.queue_id < 0 ||
        key.queue_id >= STORE_QUEUES_PER_TOPIC_MAX)
        return crk_fail(err, RESULT_QUERY_NOT_FOUND, "there is no queue %d of topic %.*s",
                        key.queue_id, SLICE_ARG(key.topic));
    int64_t offset;
    if (offsets_find(offsets, &key, &offset)) return reply_offset(request, offset);

    const struct queue *queue = store_find_queue(offsets->store, key.topic, key.queue_id);
    if (!zero_if_young || queue_min_offset(queue) > 0)
        return crk_fail(err, RESULT_QUERY_NOT_FOUND, "the group has no offset in this queue");
    /* An empty queue counts as young. Told "not found", the client would next ask for the queue's
     * end, and skip a first message that arrived in between. */
    bool surely_young = queue_max_offset(queue) == 0 ||
                        store_readable_offset(offsets->store) - store_min_offset(offsets->store) <=
                            offsets->young_bytes;
    if (!surely_young &&
        readers_look_up_cold(offsets->readers, request, answer_by_age, offsets, err) == CRK_OK)
        return CRK_OK;
    return reply_offset(request, 0);
}

/* A slave serves the members of a group that its master has yet to create. */
static bool group_exists(struct offsets *offsets, const struct offset_key *key) {
    struct group_config group;
    bool to_topic;
    return groups_find(offsets->groups, key->group, &group) ||
           clients_group_subscribes(offsets->clients, key->group, key->topic, &to_topic);
}

/* A topic that was made smaller keeps the messages of its other queues. */
static bool queue_exists(struct offsets *offsets, const struct offset_key *key) {
    struct topic_config topic;
    return (topics_find(offsets->topics, key->topic, &topic) &&
            key->queue_id < MAX(topic.read_queues, topic.write_queues)) ||
           store_find_queue(offsets->store, key->topic, key->queue_id) != NULL;
}

int offsets_handle_update(void *service, struct request *request, crk_error *err) {
    struct offsets *offsets = service;
    struct args args = {request->frame, err, CRK_OK};
    struct offset_key key = read_key(&args);
    int64_t offset = args_int(&args, "commitOffset", INT64_MIN, INT64_MAX);
    if (args.status != CRK_OK) return args.status;
    if (!group_exists(offsets, &key))
        return crk_fail(err, RESULT_GROUP_NOT_EXIST, "group %.*s does not exist",
                        SLICE_ARG(key.group));
    if (!find_generation(offsets, &key))
        return crk_fail(err, RESULT_TOPIC_NOT_EXIST, "topic %.*s does not exist",
                        SLICE_ARG(key.topic));
    /* Each id up to the highest takes room, which all groups share. */
    if (!queue_exists(offsets, &key))
        return crk_fail(err, CRK_EINVAL, "queueId %d is not a queue of topic %.*s", key.queue_id,
                        SLICE_ARG(key.topic));
    if (offsets_commit(offsets, &key, offset, err) != CRK_OK) return err->code;
    reply_ok(request->loop, &request->reply_to, SLICE_NONE);
    return CRK_OK;
}
