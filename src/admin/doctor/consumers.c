/* consumers.c: whether the members of a group can share its queues. */
#include <stdlib.h>

#include "admin/doctor/exam.h"
#include "admin/groups.h"
#include "admin/running.h"
#include "admin/topics.h"
#include "common/base/nearest.h"
#include "common/protocol/names.h"

static char *subject_of(const char *group) {
    return mem_printf("group %s", group);
}

static void check_ids(struct exam *e, const char *group, const struct group_connections *members) {
    for (size_t i = 1; i < members->count; i++) {
        const struct client_connection *a = &members->clients[i - 1], *b = &members->clients[i];
        if (strcmp(a->client_id, b->client_id) != 0) continue;
        exam_problem(
            e, "duplicate-client-id", subject_of(group),
            mem_printf("The members at %s and %s both have the client id %s. They take the same "
                       "queues, so some messages arrive twice and other queues are not read.",
                       a->address, b->address, a->client_id),
            mem_strdup("Give each process its own instanceName. Containers that share an address "
                       "and a process id are the usual cause."));
    }
}

static void describe_subscriptions(struct buf *out, const char *client_id,
                                   const struct topic_subscriptions *set) {
    const char *separator = " subscribes to ";
    buf_add_text(out, client_id);
    for (const struct topic_subscription *s = set->items; s < set->items + set->count; s++) {
        if (slice_starts_with(slice_text(s->topic), SLICE(RETRY_TOPIC_PREFIX))) continue;
        buf_printf(out, "%s%s (%s)", separator, s->topic, s->expression);
        separator = ", ";
    }
}

static void report_conflict(struct exam *e, const char *group, struct slice difference) {
    exam_problem(
        e, "conflicting-subscriptions", subject_of(group),
        mem_printf("%.*s. Queues are shared among all members, so what reaches a member that does "
                   "not want it is skipped or never read.",
                   SLICE_ARG(difference)),
        mem_strdup(
            "Make every member subscribe to the same topics with the same filters, or give each "
            "kind of consumer its own group. During a rolling upgrade this passes by itself."));
}

static void report_answers(struct exam *e, const char *group, const char *const ids[2],
                           const struct running_info infos[2]) {
    struct buf text = {0};
    describe_subscriptions(&text, ids[0], &infos[0].subscriptions);
    buf_add_text(&text, ", but ");
    describe_subscriptions(&text, ids[1], &infos[1].subscriptions);
    report_conflict(e, group, buf_slice(&text));
    buf_free(&text);
}

/* Returns whether the broker could tell, as only Crocket's can. */
static bool ask_broker(struct exam *e, const char *group, const char *address) {
    struct call_field fields[] = {CALL_TEXT("consumerGroup", slice_text(group))};
    struct call call = {.code = REQ_GET_CONSUMER_CONNECTION_LIST, CALL_FIELDS(fields)};
    struct document reply;
    crk_error err;
    if (document_fetch(e->remoting, address, &call, &reply, &err) != CRK_OK) return false;
    const struct json *conflict = json_get(reply.root, "subscriptionConflict");
    bool told = conflict != NULL;
    if (json_text(conflict).size > 0) report_conflict(e, group, json_text(conflict));
    document_free(&reply);
    return told;
}

/* Apache merges its members' subscriptions, so each is asked for its own. One that does not
 * answer takes ten seconds to tell, and its fellows are likely to be the same, so it ends the
 * check. */
static void ask_members(struct exam *e, const char *group,
                        const struct group_connections *members) {
    struct running_info infos[2] = {0}; /* The first member that names any, and the latest. */
    const char *ids[2] = {0};
    bool done = false;
    for (size_t i = 0; i < members->count && !done; i++) {
        const char *id = members->clients[i].client_id;
        if (i > 0 && strcmp(id, members->clients[i - 1].client_id) == 0) continue;
        size_t slot = infos[0].subscriptions.count > 0;
        crk_error err;
        running_info_free(&infos[slot]);
        ids[slot] = id;
        done = admin_running_info(e->remoting, members->broker_address, slice_text(group), id,
                                  false, &infos[slot], &err) != CRK_OK;
        if (done) {
            exam_unchecked(e, subject_of(group), "that its members' subscriptions agree", &err);
        } else if (infos[1].subscriptions.count > 0 &&
                   !topic_subscriptions_equal(&infos[0].subscriptions, &infos[1].subscriptions)) {
            report_answers(e, group, ids, infos);
            done = true;
        }
    }
    running_info_free(&infos[0]);
    running_info_free(&infos[1]);
}

static void check_members(struct exam *e, const char *group,
                          const struct group_connections *members) {
    for (size_t i = 0; i < members->subscriptions.count; i++)
        exam_subscribed_topic(e, group, members->subscriptions.items[i].topic);
    /* Each such member reads every queue, and keeps its offsets to itself. */
    if (slice_is(slice_text(members->message_model), "BROADCASTING")) return;
    if (members->count > 1 && !ask_broker(e, group, members->broker_address))
        ask_members(e, group, members);
    check_ids(e, group, members);
    exam_progress(e, group, true);
}

static void check_group(struct exam *e, const char *group) {
    if (group_is_system(slice_text(group)) || strcmp(group, DLQ_REPLAY_GROUP) == 0) return;
    struct group_connections members = {0};
    crk_error err;
    int status = admin_consumers_find(e->remoting, &e->brokers, slice_text(group), &members, &err);
    e->diagnosis->groups++;
    if (status == CRK_OK)
        check_members(e, group, &members);
    else if (status == RESULT_CONSUMER_NOT_ONLINE)
        exam_progress(e, group, false);
    else
        exam_unchecked(e, subject_of(group), "its members", &err);
    group_connections_free(&members);
}

static void check_named_group(struct exam *e, const char *group, const struct names *known) {
    struct nearest nearest = {.typed = slice_text(group)};
    for (size_t i = 0; i < known->count; i++) {
        if (strcmp(known->items[i], group) == 0) {
            check_group(e, group);
            return;
        }
        nearest_offer(&nearest, slice_text(known->items[i]));
    }
    bool found = nearest.best.data != NULL;
    exam_problem(
        e, "unknown-group", subject_of(group),
        mem_strdup("No broker that answers knows this group, so none of its consumers has joined."),
        mem_printf(
            "%s%.*s%sCheck the consumers' NameServer address. If autoCreateSubscriptionGroup is "
            "off, create the group with mqadmin updateSubGroup.",
            found ? "Did you mean " : "", SLICE_ARG(nearest.best), found ? "? " : ""));
}

static int list_groups(struct exam *e, struct names *groups, crk_error *err) {
    const char *topic = e->options->topic;
    if (topic == NULL || e->options->group != NULL)
        return admin_group_list(e->remoting, &e->brokers, groups, err);
    if (admin_topic_groups(e->remoting, slice_text(topic), &e->brokers, groups, err) != CRK_OK)
        return err->code;
    if (groups->count == 0 && e->diagnosis->problems == 0)
        exam_note(e, "no-consumers", mem_printf("topic %s", topic),
                  mem_strdup("No group subscribes to it or has offsets for it."),
                  mem_strdup("If one should, check the topic's name and the NameServer address in "
                             "that consumer."));
    return CRK_OK;
}

void exam_groups(struct exam *e) {
    struct names groups = {0};
    crk_error err;
    if (list_groups(e, &groups, &err) != CRK_OK)
        exam_unchecked(e, mem_strdup("groups"), "all of them", &err);
    if (e->options->group != NULL)
        check_named_group(e, e->options->group, &groups);
    else
        for (size_t i = 0; i < groups.count; i++) check_group(e, groups.items[i]);
    names_free(&groups);
}
