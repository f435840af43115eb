/* lag.c: whether a group reads what waits for it, and fast enough. */
#include <stdlib.h>

#include "admin/doctor/exam.h"
#include "admin/running.h"

static bool fetch(struct exam *e, const char *group, struct group_progress *progress) {
    crk_error err;
    if (admin_progress_fetch(e->remoting, &e->brokers, slice_text(group),
                             slice_text(e->options->topic), progress, &err) == CRK_OK)
        return true;
    exam_unchecked(e, mem_printf("group %s", group), "its lag", &err);
    group_progress_free(progress);
    return false;
}

static void report_offline(struct exam *e, const char *group,
                           const struct group_progress *progress) {
    const struct queue_progress *worst = progress->queues;
    for (size_t i = 1; i < progress->count; i++)
        if (queue_progress_lag(&progress->queues[i]) > queue_progress_lag(worst))
            worst = &progress->queues[i];
    exam_problem(e, "unread-queues", mem_printf("group %s", group),
                 mem_printf("No member is connected, and its lag is %jd; the longest queue is in "
                            "topic %s. Messages expire whether or not they were read.",
                            (intmax_t)progress->lag, worst->topic),
                 mem_strdup("Start its consumers. If the group is no longer used, remove it with "
                            "mqadmin deleteSubGroup."));
}

void exam_progress(struct exam *e, const char *group, bool online) {
    struct group_progress progress;
    if (!fetch(e, group, &progress)) return;
    if (progress.lag > 0 && online) {
        ARRAY_RESERVE(e->groups, e->group_capacity, e->group_count + 1);
        e->groups[e->group_count++] = (struct watched_group){mem_strdup(group), progress};
        return;
    }
    if (progress.lag > 0) report_offline(e, group, &progress);
    group_progress_free(&progress);
}

static bool holds(const struct running_info *info, const struct queue_progress *queue) {
    for (size_t i = 0; i < info->queue_count; i++) {
        const struct message_queue *held = &info->queues[i].queue;
        bool any_id = held->queue_id < 0; /* As POP consumers may be assigned. */
        if ((any_id || held->queue_id == queue->queue_id) && slice_is(held->topic, queue->topic) &&
            slice_is(held->broker_name, queue->broker_name))
            return true;
    }
    return false;
}

/* Returns whether the members could tell. `*holder`, which the caller frees, is NULL for none. */
static bool find_holder(struct exam *e, const char *group, const struct queue_progress *queue,
                        char **holder) {
    struct group_connections members = {0};
    crk_error err;
    bool told =
        admin_consumers_find(e->remoting, &e->brokers, slice_text(group), &members, &err) == CRK_OK;
    *holder = NULL;
    for (size_t i = 0; told && *holder == NULL && i < members.count; i++) {
        const char *id = members.clients[i].client_id;
        struct running_info info;
        told = admin_running_info(e->remoting, members.broker_address, slice_text(group), id, false,
                                  &info, &err) == CRK_OK;
        if (told && holds(&info, queue)) *holder = mem_strdup(id);
        running_info_free(&info);
    }
    /* Consumers that pull by themselves need not say which queues they read. */
    if (*holder == NULL && slice_is(slice_text(members.consume_type), "CONSUME_ACTIVELY"))
        told = false;
    group_connections_free(&members);
    return told;
}

/* One topic's queues, between the two looks. */
struct trend {
    const char *topic;
    int64_t lag_before, lag_now;
    bool overdue; /* Some of what waited at the first look waits still. */
    size_t still_count;
    const struct queue_progress *still; /* The first that waited and has not moved. */
};

static char *subject_of(const char *group, const struct trend *t) {
    return mem_printf("group %s on topic %s", group, t->topic);
}

static void report_still(struct exam *e, const char *group, const struct trend *t) {
    const struct queue_progress *q = t->still;
    char *holder;
    bool told = find_holder(e, group, q, &holder);
    char *facts =
        mem_printf("Queue %d on %s has a lag of %jd, and stayed at offset %jd for %jd ms (queues "
                   "that stood still: %zu).",
                   q->queue_id, q->broker_name, (intmax_t)queue_progress_lag(q),
                   (intmax_t)q->consumer_offset, (intmax_t)e->options->watch_ms, t->still_count);
    if (told && holder == NULL)
        exam_problem(e, "unread-queues", subject_of(group, t),
                     mem_printf("%s No member has taken it.", facts),
                     mem_strdup("Check that all members subscribe to this topic, have different "
                                "client ids and use one allocation strategy. If the group has "
                                "given up the topic, this is only its old offsets."));
    else
        exam_problem(e, "stuck-consumer", subject_of(group, t),
                     mem_printf("%s %s may be stuck on the message there.", facts,
                                holder != NULL ? holder : "A member"),
                     mem_printf("See what its threads do: mqadmin consumerStatus -g %s -s. See the "
                                "message: mqadmin queryMsgByOffset -t %s -b %s -i %d -o %jd",
                                group, q->topic, q->broker_name, q->queue_id,
                                (intmax_t)q->consumer_offset));
    free(facts);
    free(holder);
}

static void judge(struct exam *e, const char *group, const struct trend *t) {
    if (t->still != NULL) report_still(e, group, t);
    if (t->overdue && t->lag_now > t->lag_before)
        exam_problem(
            e, "growing-lag", subject_of(group, t),
            mem_printf("Its lag grew from %jd to %jd in %jd ms: messages arrive faster than it "
                       "consumes them.",
                       (intmax_t)t->lag_before, (intmax_t)t->lag_now,
                       (intmax_t)e->options->watch_ms),
            mem_printf("Add consumer threads, or members up to the number of queues, or find what "
                       "slows the listener. To follow it: mqadmin consumerProgress -g %s",
                       group));
}

static int compare_queues(const void *left, const void *right) {
    const struct queue_progress *a = left, *b = right;
    int order = strcmp(a->topic, b->topic);
    if (order == 0) order = strcmp(a->broker_name, b->broker_name);
    return order != 0 ? order : (a->queue_id > b->queue_id) - (a->queue_id < b->queue_id);
}

static void add_queue(struct trend *t, const struct group_progress *first,
                      const struct queue_progress *now) {
    const struct queue_progress *before =
        bsearch(now, first->queues, first->count, sizeof *now, compare_queues);
    if (before == NULL) return;
    t->lag_before += queue_progress_lag(before);
    t->lag_now += queue_progress_lag(now);
    if (now->consumer_offset >= before->broker_offset) return;
    t->overdue = true;
    if (now->consumer_offset == before->consumer_offset && t->still_count++ == 0) t->still = now;
}

void exam_progress_again(struct exam *e, const struct watched_group *group) {
    struct group_progress now;
    if (!fetch(e, group->name, &now)) return;
    for (size_t i = 0; i < now.count;) {
        struct trend trend = {.topic = now.queues[i].topic};
        for (; i < now.count && strcmp(now.queues[i].topic, trend.topic) == 0; i++)
            add_queue(&trend, &group->progress, &now.queues[i]);
        judge(e, group->name, &trend);
    }
    group_progress_free(&now);
}
