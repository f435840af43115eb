/* Telling consumers that their group has changed. */
#include <stdlib.h>

#include "broker/clients/internal.h"
#include "common/base/clock.h"

/* Each change is told to every member, so n members that arrive or leave together would cost n * n
 * notices. After telling a large group, its further changes therefore share one later notice. */
enum { LARGE_GROUP_MEMBERS = 64, NOTICES_PER_MS = 10 };

/* Tells the consumers of one group on one loop to share out their queues again. */
struct notice {
    struct task task;
    struct loop *loop;
    char *group;
    conn_id *conns;
    size_t count, capacity;
};

static void notice_send(struct task *task) {
    struct notice *notice = CONTAINER_OF(task, struct notice, task);
    for (size_t i = 0; i < notice->count; i++) {
        struct conn *conn = conn_find(notice->loop, notice->conns[i]);
        if (conn == NULL) continue;
        /* A peer that reads nothing must not gather notices; it also rebalances by the clock. */
        if (conn_backlog(conn) > 2 * (size_t)FRAME_SIZE_MAX) continue;
        struct frame_writer w;
        conn_call(conn, &w, REQ_NOTIFY_CONSUMER_IDS_CHANGED, 0, NULL, NULL);
        frame_add_text(&w, "consumerGroup", notice->group);
        frame_end(&w, 0);
    }
    free(notice->conns);
    free(notice->group);
    free(notice);
}

static void prepare_notices(struct loops *loops, const struct member_group *group,
                            struct task_queue *notices) {
    struct notice *by_loop[LOOPS_MAX] = {0};
    LIST_FOR_EACH (link, &group->members) {
        const struct member *member = CONTAINER_OF(link, struct member, in_group);
        if (member->style.model == MODEL_BROADCASTING) continue; /* It takes every queue anyway. */
        struct loop *loop = conn_id_loop(loops, member->link.conn);
        struct notice *notice = by_loop[loop_index(loop)];
        if (notice == NULL) {
            notice = by_loop[loop_index(loop)] = mem_alloc(sizeof *notice);
            *notice = (struct notice){.task.run = notice_send, .loop = loop};
            notice->group = mem_strdup(group->name);
            task_queue_push(notices, &notice->task);
        }
        ARRAY_RESERVE(notice->conns, notice->capacity, notice->count + 1);
        notice->conns[notice->count++] = member->link.conn;
    }
}

static void notify_or_hush(struct clients *clients, struct member_group *group,
                           struct task_queue *notices) {
    uint64_t now_ms = clock_monotonic_ms();
    if (now_ms < group->quiet_until_ms) {
        list_append(&clients->hushed, &group->changed);
        chore_request(clients->chore, group->quiet_until_ms - now_ms);
        return;
    }
    size_t members = group->by_connection.count;
    if (members >= LARGE_GROUP_MEMBERS) group->quiet_until_ms = now_ms + members / NOTICES_PER_MS;
    prepare_notices(clients->loops, group, notices);
}

uint64_t clients_release_hushed(struct clients *clients, uint64_t now_ms) {
    uint64_t wait_ms = CHORE_IDLE;
    LIST_FOR_EACH (link, &clients->hushed) {
        uint64_t due_ms = CONTAINER_OF(link, struct member_group, changed)->quiet_until_ms;
        if (due_ms > now_ms) {
            wait_ms = MIN(wait_ms, due_ms - now_ms);
        } else {
            list_remove(link);
            list_append(&clients->members.changed_groups, link);
        }
    }
    return wait_ms;
}

void clients_unlock_and_notify(struct clients *clients) {
    struct task_queue notices = {0};
    for (struct member_group *group; (group = membership_take_changed(&clients->members)) != NULL;)
        if (clients->chore != NULL) notify_or_hush(clients, group, &notices);
    uv_rwlock_wrunlock(&clients->lock);
    for (struct task *task; (task = task_queue_pop(&notices)) != NULL;)
        loop_post(CONTAINER_OF(task, struct notice, task)->loop, task);
}
