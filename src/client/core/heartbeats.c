#include "client/core/heartbeats.h"

#include <stdlib.h>

#include "client/core/routes_internal.h"
#include "common/base/log.h"
#include "common/base/table.h"

enum {
    RETRY_FIRST_MS = 100,
    RETRY_DOUBLINGS_MAX = 5,
    SILENCES_MAX = 3, /* Time-outs in a row, after which a connection is taken for dead. */
};

struct heartbeats {
    struct heartbeats_options options;
    struct loop *loop;
    struct table contacts; /* By address. */
    bool active, stopped;
};

/* One broker. */
struct contact {
    struct heartbeats *owner;
    struct timer timer;
    size_t pending;
    unsigned failures, silences; /* In a row. */
    bool joined;
    char address[];
};

struct beat {
    struct contact *contact;
    struct tally *tally;
};

void tally_release(struct tally *tally) {
    if (--tally->pending == 0) latch_open(&tally->finished);
}

static bool is_consumer(const struct heartbeats *h) {
    return h->options.role->kind == SESSION_CONSUMER;
}

struct heartbeats *heartbeats_create(const struct heartbeats_options *options) {
    struct heartbeats *h = mem_alloc(sizeof *h);
    h->options = *options;
    h->loop = remoting_loop(options->remoting);
    h->active = !is_consumer(h);
    return h;
}

static void write_heartbeat(const struct heartbeats *h, struct buf *out) {
    const struct session_role *role = h->options.role;
    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    json_add(&w, "clientID", h->options.client_id);
    json_add_raw(&w, is_consumer(h) ? "producerDataSet" : "consumerDataSet", SLICE("[]"));
    json_begin_array(&w, is_consumer(h) ? "consumerDataSet" : "producerDataSet");
    json_begin_object(&w, NULL);
    json_add(&w, "groupName", h->options.group);
    if (role->describe != NULL) role->describe(role->context, &w);
    json_end_object(&w);
    json_end_array(&w);
    json_end_object(&w);
}

static void beat_within(struct contact *c, uint64_t delay_ms) {
    struct heartbeats *h = c->owner;
    delay_ms = MIN(delay_ms, h->options.period_ms);
    bool sooner = c->timer.loop == NULL || loop_now_ms(h->loop) + delay_ms < c->timer.due_ms;
    if (sooner && !h->stopped) timer_start(&c->timer, h->loop, delay_ms);
}

static void beat_again(struct contact *c) {
    beat_within(c, (uint64_t)RETRY_FIRST_MS << MIN(c->failures, RETRY_DOUBLINGS_MAX));
}

static void note_failure(struct contact *c, const crk_error *err) {
    if (c->owner->stopped) return;
    if (c->failures++ == 0)
        log_limited(LOG_LEVEL_WARN, "a heartbeat of group %.*s to %s failed: %s",
                    SLICE_ARG(c->owner->options.group), c->address, err->message);
    c->silences = err->code == CRK_ETIMEOUT ? c->silences + 1 : 0;
    if (c->silences >= SILENCES_MAX) remoting_hang_up(c->owner->options.remoting, c->address);
    beat_again(c);
}

static void note_success(struct contact *c) {
    const struct session_role *role = c->owner->options.role;
    c->failures = c->silences = 0;
    if (c->joined || c->owner->stopped) return;
    c->joined = true;
    log_info("group %.*s joined %s", SLICE_ARG(c->owner->options.group), c->address);
    if (role->joined != NULL) role->joined(role->context, c->address);
}

static void on_beat_reply(void *context, const struct frame *reply, const crk_error *err) {
    struct beat beat = *(struct beat *)context;
    free(context);
    crk_error refusal;
    if (reply != NULL && call_check(reply, &refusal) != CRK_OK) err = &refusal;
    if (err != NULL)
        note_failure(beat.contact, err);
    else
        note_success(beat.contact);
    beat.contact->pending--;
    if (beat.tally == NULL) return;
    if (err != NULL) beat.tally->err = *err;
    beat.tally->accepted += err == NULL;
    tally_release(beat.tally);
}

static void send_beat(struct contact *c, struct tally *tally) {
    struct heartbeats *h = c->owner;
    struct buf body = {0};
    write_heartbeat(h, &body);
    struct call call = {
        .code = REQ_HEART_BEAT, .timeout_ms = h->options.timeout_ms, .body = buf_slice(&body)};
    struct beat *beat = mem_alloc(sizeof *beat);
    *beat = (struct beat){c, tally};
    c->pending++;
    if (tally != NULL) tally->pending++;
    timer_start(&c->timer, h->loop, h->options.period_ms);
    crk_error err;
    if (remoting_call(h->options.remoting, c->address, &call, on_beat_reply, beat, &err) != CRK_OK)
        on_beat_reply(beat, NULL, &err);
    buf_free(&body);
}

static void on_left(void *tally, const struct frame *reply, const crk_error *err) {
    (void)reply, (void)err; /* The end of the connection tells the broker the same. */
    tally_release(tally);
}

static void unregister(struct contact *c, uint64_t timeout_ms, struct tally *tally) {
    const struct heartbeats_options *o = &c->owner->options;
    if (!remoting_is_connected(o->remoting, c->address)) return;
    struct call_field fields[] = {
        CALL_TEXT("clientID", o->client_id),
        CALL_TEXT(is_consumer(c->owner) ? "consumerGroup" : "producerGroup", o->group),
    };
    struct call call = {
        .code = REQ_UNREGISTER_CLIENT, .timeout_ms = timeout_ms, CALL_FIELDS(fields)};
    crk_error err;
    int status =
        remoting_call(o->remoting, c->address, &call, tally != NULL ? on_left : NULL, tally, &err);
    if (status == CRK_OK && tally != NULL) tally->pending++;
}

/* Only a master has anything to ask of a producer. */
static bool is_wanted(const struct heartbeats *h, const struct route_member *member) {
    return is_consumer(h) || member->id == BROKER_ID_MASTER;
}

static bool names_contact(void *contact, const struct topic_route *route) {
    const struct contact *c = contact;
    for (size_t i = 0; i < route->route.broker_count; i++) {
        const struct route_broker *broker = &route->route.brokers[i];
        for (size_t k = 0; k < broker->member_count; k++)
            if (is_wanted(c->owner, &broker->members[k]) &&
                strcmp(broker->members[k].address, c->address) == 0)
                return true;
    }
    return false;
}

static void on_due(struct timer *timer) {
    struct contact *c = CONTAINER_OF(timer, struct contact, timer);
    struct heartbeats *h = c->owner;
    if (routes_any(h->options.routes, names_contact, c)) {
        send_beat(c, NULL);
    } else if (c->pending > 0) {
        beat_within(c, h->options.timeout_ms);
    } else {
        unregister(c, h->options.timeout_ms, NULL);
        free(table_remove(&h->contacts, slice_text(c->address)));
    }
}

static struct contact *add_contact(struct heartbeats *h, const char *address) {
    size_t size = strlen(address) + 1;
    struct contact *c = mem_alloc(sizeof *c + size);
    c->owner = h;
    c->timer.fire = on_due;
    memcpy(c->address, address, size);
    table_put(&h->contacts, slice_text(address), c);
    return c;
}

static void add_contacts(struct heartbeats *h, const struct topic_route *route, bool greet) {
    for (size_t i = 0; i < route->route.broker_count; i++) {
        const struct route_broker *broker = &route->route.brokers[i];
        for (size_t k = 0; k < broker->member_count; k++) {
            const char *address = broker->members[k].address;
            if (!is_wanted(h, &broker->members[k])) continue;
            struct contact *c = table_get(&h->contacts, slice_text(address));
            /* A broker that could not be reached may have just come back. */
            bool due = c == NULL || (!c->joined && c->pending == 0);
            if (c == NULL) c = add_contact(h, address);
            if (greet && due) send_beat(c, NULL);
        }
    }
}

void heartbeats_add_route(struct heartbeats *h, const struct topic_route *route) {
    if (h->active && !h->stopped) add_contacts(h, route, true);
}

static bool note_route(void *h, const struct topic_route *route) {
    add_contacts(h, route, false);
    return false;
}

static void activate(struct heartbeats *h) {
    if (h->active) return;
    h->active = true;
    routes_any(h->options.routes, note_route, h);
    TABLE_FOR_EACH (entry, &h->contacts) beat_within(entry->value, 0);
}

void heartbeats_send_all(struct heartbeats *h, struct tally *tally) {
    if (h->stopped) return;
    activate(h);
    TABLE_FOR_EACH (entry, &h->contacts) send_beat(entry->value, tally);
}

void heartbeats_send(struct heartbeats *h, const char *address) {
    if (h->stopped) return;
    activate(h);
    struct contact *c = table_get(&h->contacts, slice_text(address));
    send_beat(c != NULL ? c : add_contact(h, address), NULL);
}

void heartbeats_lost(struct heartbeats *h, const struct conn *conn) {
    TABLE_FOR_EACH (entry, &h->contacts) {
        struct contact *c = entry->value;
        if (!remoting_leads_to(h->options.remoting, c->address, conn)) continue;
        c->joined = false;
        c->silences = 0;
        beat_again(c);
    }
}

void heartbeats_stop(struct heartbeats *h) {
    h->stopped = true;
    TABLE_FOR_EACH (entry, &h->contacts) timer_stop(&((struct contact *)entry->value)->timer);
}

void heartbeats_leave(struct heartbeats *h, uint64_t timeout_ms, struct tally *tally) {
    heartbeats_stop(h);
    TABLE_FOR_EACH (entry, &h->contacts) unregister(entry->value, timeout_ms, tally);
}

void heartbeats_free(struct heartbeats *h) {
    table_free(&h->contacts, free);
    free(h);
}
