#include "members.h"

#include <stdlib.h>

#include "common/base/table.h"

enum { STUCK_AFTER_MS = 60000 };

struct members members_ask(struct remoting *r, struct slice group,
                           const struct group_connections *connections, bool with_stacks,
                           struct failures *failures) {
    struct members members = {.connections = connections};
    members.items = mem_resize(NULL, connections->count + 1, sizeof *members.items);
    for (size_t i = 0; i < connections->count; i++) {
        const char *id = connections->clients[i].client_id;
        if (i > 0 && strcmp(id, connections->clients[i - 1].client_id) == 0) {
            print_problem("warning: several consumers have the id %s; only one can be asked", id);
            continue;
        }
        struct member member = {.client = &connections->clients[i]};
        crk_error err;
        int status = admin_running_info(r, connections->broker_address, group, id, with_stacks,
                                        &member.info, &err);
        if (failures != NULL) failures_note(failures, status, id, &err);
        if (failures == NULL && status != CRK_OK) print_problem("warning: %s: %s", id, err.message);
        if (status == CRK_OK)
            members.items[members.count++] = member;
        else
            running_info_free(&member.info);
    }
    return members;
}

void members_free(struct members *members) {
    for (size_t i = 0; i < members->count; i++) running_info_free(&members->items[i].info);
    free(members->items);
    *members = (struct members){0};
}

bool members_agree(const struct members *members) {
    for (size_t i = 1; i < members->count; i++)
        if (!topic_subscriptions_equal(&members->items[0].info.subscriptions,
                                       &members->items[i].info.subscriptions))
            return false;
    return true;
}

static void add_queue_name(struct buf *out, const struct message_queue *queue) {
    buf_printf(out, "MessageQueue [topic=%.*s, brokerName=%.*s, queueId=%d]",
               SLICE_ARG(queue->topic), SLICE_ARG(queue->broker_name), queue->queue_id);
}

static bool is_set(const struct held_queue *held, const char *key) {
    return json_bool(json_get(held->detail, key), false);
}

static int64_t number_at(const struct held_queue *held, const char *key) {
    return MAX(json_int(json_get(held->detail, key), 0), 0);
}

bool members_overlap(const struct members *members) {
    if (slice_is(slice_text(members->connections->message_model), "BROADCASTING")) return false;
    struct table seen = {0};
    struct buf name = {0};
    bool overlap = false;
    for (size_t i = 0; i < members->count; i++) {
        const struct running_info *info = &members->items[i].info;
        for (size_t q = 0; q < info->queue_count; q++) {
            if (info->queues[q].popped || is_set(&info->queues[q], "droped")) continue;
            name.size = 0;
            add_queue_name(&name, &info->queues[q].queue);
            if (table_put(&seen, buf_slice(&name), &seen) != NULL) overlap = true;
        }
    }
    table_free(&seen, NULL);
    buf_free(&name);
    return overlap;
}

static void describe_stuck(const struct member *member, const struct held_queue *held,
                           int64_t now_ms, struct buf *lines) {
    bool orderly = slice_is(running_info_property(&member->info, "PROP_CONSUMEORDERLY"), "true");
    int64_t idle_ms = now_ms - number_at(held, "lastConsumeTimestamp");
    bool unlocked = orderly && !is_set(held, "locked");
    if (!unlocked && (idle_ms <= STUCK_AFTER_MS || number_at(held, "cachedMsgCount") == 0)) return;
    buf_printf(lines, "%s ", member->client->client_id);
    add_queue_name(lines, &held->queue);
    if (unlocked)
        buf_add_text(lines, " is not locked, so it cannot be consumed in order\n");
    else
        buf_printf(lines, " has messages waiting, and none was consumed for %jdms\n",
                   (intmax_t)idle_ms);
}

void members_describe_stuck(const struct members *members, int64_t now_ms, struct buf *lines) {
    if (!slice_is(slice_text(members->connections->consume_type), "CONSUME_PASSIVELY")) return;
    for (size_t i = 0; i < members->count; i++) {
        const struct running_info *info = &members->items[i].info;
        for (size_t q = 0; q < info->queue_count; q++)
            if (!info->queues[q].popped)
                describe_stuck(&members->items[i], &info->queues[q], now_ms, lines);
    }
}

void members_write_findings(const struct members *members, struct slice stuck,
                            struct json_writer *w) {
    json_add_bool(w, "sameSubscriptions", members_agree(members));
    json_add_bool(w, "queuesOverlap", members_overlap(members));
    json_begin_array(w, "stuck");
    for (struct slice line; slice_split(&stuck, '\n', &line);) json_add(w, NULL, line);
    json_end_array(w);
}
