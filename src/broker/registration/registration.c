#include "broker/registration/registration.h"

#include <stdlib.h>

#include "broker/registration/link.h"
#include "common/base/log.h"

enum { REPLIES_WAITING_MAX = 4096 };

struct registration {
    struct registrant self;
    struct loop *loop;
    struct task notice; /* Tells the links that topics have changed. */
    atomic_bool notice_posted;
    atomic_size_t replies_waiting;
    /* Used on the loop: */
    struct link *links[ADDRESS_LIST_MAX];
    size_t link_count;
    struct list waiters; /* In order of arrival. */
};

/* Something that waits until no link is busy with `changes`, or its time is up. */
struct waiter {
    struct task task;
    struct registration *registration;
    uint64_t changes, timeout_ms;
    struct list link;
    struct timer timer;
    uv_sem_t *done; /* For a thread that waits; NULL for a reply. */
    struct reply_to reply_to;
};

static void send_reply(struct registration *r, const struct reply_to *to) {
    struct buf out = {0};
    struct frame_writer w;
    reply_begin_in(&w, &out, to, RESULT_OK, NULL);
    frame_end(&w, 0);
    conn_post(loop_owner(r->loop), to->conn, &out);
}

static void waiter_release(struct waiter *waiter) {
    timer_stop(&waiter->timer);
    list_remove(&waiter->link);
    if (waiter->done != NULL) {
        uv_sem_post(waiter->done);
    } else {
        send_reply(waiter->registration, &waiter->reply_to);
        waiter->registration->replies_waiting--;
    }
    free(waiter);
}

static bool is_busy(const struct registration *r, uint64_t changes) {
    for (size_t i = 0; i < r->link_count; i++)
        if (link_is_busy(r->links[i], changes)) return true;
    return false;
}

static void release_waiters(void *context) {
    struct registration *r = context;
    LIST_FOR_EACH (link, &r->waiters) {
        struct waiter *waiter = CONTAINER_OF(link, struct waiter, link);
        if (is_busy(r, waiter->changes)) break;
        waiter_release(waiter);
    }
}

static void waiter_expired(struct timer *timer) {
    waiter_release(CONTAINER_OF(timer, struct waiter, timer));
}

static void waiter_arrived(struct task *task) {
    struct waiter *waiter = CONTAINER_OF(task, struct waiter, task);
    struct registration *r = waiter->registration;
    if (!is_busy(r, waiter->changes)) {
        waiter_release(waiter);
        return;
    }
    list_append(&r->waiters, &waiter->link);
    timer_start(&waiter->timer, r->loop, waiter->timeout_ms);
}

static struct waiter *waiter_create(struct registration *r, uint64_t timeout_ms) {
    struct waiter *waiter = mem_alloc(sizeof *waiter);
    waiter->task.run = waiter_arrived;
    waiter->registration = r;
    waiter->changes = catalog_changes(topics_catalog(r->self.topics));
    waiter->timeout_ms = timeout_ms;
    waiter->timer.fire = waiter_expired;
    list_init(&waiter->link);
    return waiter;
}

static void wait_for_links(struct registration *r) {
    uv_sem_t done;
    CRK_ASSERT(uv_sem_init(&done, 0) == 0);
    struct waiter *waiter = waiter_create(r, REGISTRATION_WAIT_MS);
    waiter->done = &done;
    loop_post(r->loop, &waiter->task);
    uv_sem_wait(&done);
    uv_sem_destroy(&done);
}

bool registration_announce(void *registration, const struct reply_to *reply_to) {
    struct registration *r = registration;
    if (reply_to->oneway || r->replies_waiting >= REPLIES_WAITING_MAX) return false;
    r->replies_waiting++;
    struct waiter *waiter = waiter_create(r, REGISTRATION_REPLY_WAIT_MS);
    waiter->reply_to = *reply_to;
    loop_post(r->loop, &waiter->task);
    return true;
}

static void notice_arrived(struct task *task) {
    struct registration *r = CONTAINER_OF(task, struct registration, notice);
    r->notice_posted = false;
    for (size_t i = 0; i < r->link_count; i++) link_topics_changed(r->links[i]);
}

static void topics_changed(void *context) {
    struct registration *r = context;
    if (!atomic_exchange(&r->notice_posted, true)) loop_post(r->loop, &r->notice);
}

struct registration *registration_create(const struct broker_config *config, struct loops *loops,
                                         const struct identity *identity, struct topics *topics,
                                         struct role *role) {
    struct registration *r = mem_alloc(sizeof *r);
    r->self = (struct registrant){config, identity, topics, role};
    r->loop = loops_at(loops, 0);
    r->notice.run = notice_arrived;
    list_init(&r->waiters);
    return r;
}

void registration_free(struct registration *registration) {
    free(registration);
}

static void open_links(void *context) {
    struct registration *r = context;
    struct slice list = slice_text(r->self.config->namesrv_addr);
    if (list.size == 0) return;
    struct address *addresses;
    size_t count;
    crk_error err;
    if (address_parse_list(list, &addresses, &count, &err) != CRK_OK) {
        log_error("namesrvAddr: %s", err.message);
        return;
    }
    CRK_ASSERT(r->link_count == 0 && count <= ADDRESS_LIST_MAX);
    for (size_t i = 0; i < count; i++)
        r->links[r->link_count++] =
            link_create(r->loop, &addresses[i], &r->self, release_waiters, r);
    free(addresses);
}

void registration_start(struct registration *registration) {
    catalog_watch(topics_catalog(registration->self.topics), topics_changed, registration);
    loop_call(registration->loop, open_links, registration);
    wait_for_links(registration);
}

static void renew_links(void *context) {
    struct registration *r = context;
    for (size_t i = 0; i < r->link_count; i++) link_renew(r->links[i]);
}

void registration_renew(struct registration *registration) {
    loop_call(registration->loop, renew_links, registration);
}

struct inquiry {
    const struct registration *registration;
    bool known;
};

static void inquire(void *context) {
    struct inquiry *inquiry = context;
    const struct registration *r = inquiry->registration;
    inquiry->known = r->link_count == 0;
    for (size_t i = 0; i < r->link_count; i++) inquiry->known |= link_is_registered(r->links[i]);
}

bool registration_is_known(struct registration *registration) {
    struct inquiry inquiry = {.registration = registration};
    loop_call(registration->loop, inquire, &inquiry);
    return inquiry.known;
}

static void unregister_links(void *context) {
    struct registration *r = context;
    for (size_t i = 0; i < r->link_count; i++) link_unregister(r->links[i]);
}

static void close_links(void *context) {
    struct registration *r = context;
    while (r->link_count > 0) link_free(r->links[--r->link_count]);
    release_waiters(r);
}

void registration_stop(struct registration *registration) {
    catalog_watch(topics_catalog(registration->self.topics), NULL, NULL);
    loop_call(registration->loop, unregister_links, registration);
    wait_for_links(registration);
    loop_call(registration->loop, close_links, registration);
}
