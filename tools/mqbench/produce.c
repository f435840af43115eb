/* Each client has a fixed number of slots, and a send holds one until it is answered. In a closed
 * loop a free slot sends at once. At a fixed rate it waits until the next message is due, and a
 * message that finds no slot waits too, with its clock running. */
#include <errno.h>
#include <stdlib.h>

#include "alarm.h"
#include "common/base/clock.h"
#include "common/protocol/properties.h"
#include "payload.h"
#include "run.h"
#include "stencil.h"

struct slot {
    struct list link; /* In `idle`. */
    struct producer *producer;
    size_t client;
    const struct route_queue *queue;
    uint64_t number, due_ns;
};

struct producer {
    struct run *run;
    struct send_builder builder;
    struct message message;
    struct buf noise, due_text, properties;
    int64_t start_wall_ms;
    struct stencil *stencils; /* Two for each queue: unmarked, then marked. */
    struct list idle;         /* Oldest first, so that a light load still uses every client. */
    struct alarm *alarm;
    uint64_t first_number, sent, planned, unanswered;
    uint64_t alarm_ns;
    bool stopped;
};

static reply_callback on_reply;

/* Returns the time of the send by the schedule, so that timers fall due at --rate even if their
 * sends are held up. The properties depend on that time alone, as a stencil needs. */
static int64_t make_timer(struct producer *p, uint64_t due_ns) {
    int64_t sent_ms = p->start_wall_ms + (int64_t)((due_ns - p->run->start_ns) / NS_PER_MS);
    p->due_text.size = 0;
    buf_add_decimal(&p->due_text, sent_ms + p->run->options->delay_ms);
    properties_add(&p->properties, SLICE("TIMER_DELIVER_MS"), buf_slice(&p->due_text));
    properties_add(&p->properties, PAYLOAD_PROPERTY_DUE, buf_slice(&p->due_text));
    return sent_ms;
}

static void send_next(struct producer *p, uint64_t due_ns) {
    const struct options *o = p->run->options;
    struct slot *slot = CONTAINER_OF(p->idle.next, struct slot, link);
    list_remove(&slot->link);
    size_t queue_index = p->sent % p->run->queue_count;
    slot->queue = &p->run->queues[queue_index];
    slot->number = p->first_number + (o->rate > 0 ? due_ns - p->run->start_ns : p->sent);
    p->sent++;
    slot->due_ns = due_ns;
    p->unanswered++;

    char key[PAYLOAD_KEY_SIZE];
    struct message m = p->message;
    m.keys = payload_key(slot->number, key);
    m.body = payload_body(&p->noise, slot->number, (size_t)o->body_size);
    bool marked = payload_is_marked(slot->number, o->marked_percent);
    p->properties.size = 0;
    if (o->marked_percent > 0)
        properties_add(&p->properties, PAYLOAD_PROPERTY_MARKED, marked ? SLICE("1") : SLICE("0"));
    int64_t born_ms = o->delay_ms > 0 ? make_timer(p, due_ns) : clock_wall_ms();
    m.properties = buf_slice(&p->properties);
    struct frame_writer w;
    run_call(p->run, slot->client, slot->queue, &w, REQ_SEND_MESSAGE_V2, on_reply, slot);
    stencil_write(&p->stencils[2 * queue_index + marked], &p->builder, &m, slot->queue, born_ms,
                  &w);
    frame_body(&w);
    buf_add(w.out, m.body);
    frame_end(&w, 0);
}

static uint64_t next_due_ns(const struct producer *p, uint64_t now_ns) {
    uint64_t rate = (uint64_t)p->run->options->rate;
    if (rate == 0) return now_ns;
    return p->run->start_ns + p->sent / rate * NS_PER_S + p->sent % rate * NS_PER_S / rate;
}

/* The rest of a schedule that cannot be kept counts as failed, or it would flatter the broker. */
static void abandon_schedule(struct producer *p) {
    crk_error err;
    error_set(&err, CRK_ETIMEOUT, "the sends fell more than --timeout behind --rate");
    tally_fail(&p->run->tally, "NOT_SENT", p->planned - p->sent, &err);
    p->stopped = true;
}

/* Sends whatever is due and has a slot, and ends the run after its last reply. */
static void advance(struct producer *p, uint64_t now_ns) {
    uint64_t timeout_ns = (uint64_t)p->run->options->timeout_ms * NS_PER_MS;
    while (!p->stopped) {
        uint64_t due_ns = next_due_ns(p, now_ns);
        if (p->sent == p->planned || run_is_over(p->run, due_ns)) {
            p->stopped = true;
        } else if (due_ns > now_ns) {
            if (due_ns != p->alarm_ns) alarm_set(p->alarm, due_ns);
            p->alarm_ns = due_ns;
            return;
        } else if (now_ns - due_ns > timeout_ns) {
            abandon_schedule(p);
        } else if (list_is_empty(&p->idle)) {
            return;
        } else {
            send_next(p, due_ns);
        }
    }
    if (p->unanswered > 0) return;
    alarm_free(p->alarm);
    run_finish(p->run, now_ns);
}

static void count_reply(const struct slot *slot, const struct frame *reply, uint64_t now_ns) {
    struct run *run = slot->producer->run;
    struct send_result result;
    crk_error err;
    int status = send_result_read(reply, &result, &err);
    /* A message that was stored without the promised flush or copy is no success. */
    if (status == CRK_OK) status = call_check(reply, &err);
    if (status != CRK_OK) {
        tally_fail(&run->tally, NULL, 1, &err);
        return;
    }
    size_t size = (size_t)run->options->body_size;
    uint64_t digest = payload_digest(slot->number, size, slot->queue->broker, result.queue_id,
                                     result.queue_offset);
    tally_message(&run->tally, size, digest);
    if (payload_is_marked(slot->number, run->options->marked_percent))
        tally_mark(&run->tally, digest);
    histogram_add(&run->tally.latency_ns, now_ns - slot->due_ns);
}

static void on_reply(void *context, const struct frame *reply, const crk_error *err) {
    struct slot *slot = context;
    struct producer *p = slot->producer;
    uint64_t now_ns = clock_monotonic_ns();
    if (reply != NULL) {
        count_reply(slot, reply, now_ns);
    } else {
        tally_fail(&p->run->tally, NULL, 1, err);
        if (err->code == CRK_ENET) p->stopped = true; /* Going on would only measure dialling. */
    }
    p->unanswered--;
    list_append(&p->idle, &slot->link);
    advance(p, now_ns);
}

static void on_alarm(void *context) {
    advance(context, clock_monotonic_ns());
}

static void begin(void *context) {
    struct producer *p = context;
    p->start_wall_ms = clock_wall_ms();
    if (p->run->options->rate > 0) {
        /* Read in this order, a pause between the two clocks can only make a message look late. */
        uint64_t wall_ns = (uint64_t)payload_clock_ns();
        p->first_number = wall_ns - (clock_monotonic_ns() - p->run->start_ns);
    }
    p->alarm = alarm_create(remoting_loop(p->run->remoting), on_alarm, p);
    if (p->alarm == NULL) {
        crk_error err;
        error_set(&err, CRK_EIO, "cannot make a timer: %s", strerror(errno));
        tally_fail(&p->run->tally, NULL, 1, &err);
        p->stopped = true;
    }
    advance(p, clock_monotonic_ns());
}

static uint64_t planned_sends(const struct options *o) {
    int64_t count = o->count > 0 ? o->count : INT64_MAX;
    if (o->rate == 0 || o->duration_ms == 0) return (uint64_t)count;
    return (uint64_t)MIN(count, (o->rate * o->duration_ms + 999) / 1000);
}

int produce(struct run *run, crk_error *err) {
    const struct options *o = run->options;
    struct producer p = {.run = run, .planned = planned_sends(o)};
    int status = uv_random(NULL, NULL, &p.first_number, sizeof p.first_number, 0, NULL);
    CRK_ASSERT(status == 0);
    p.message = (struct message){.topic = slice_text(o->topic),
                                 .tags = SLICE("mqbench"),
                                 .body = payload_body(&p.noise, 0, (size_t)o->body_size)};
    send_builder_init(&p.builder, slice_text(o->group));
    run->tally.shows_marked = o->marked_percent > 0;
    p.stencils = mem_alloc(2 * run->queue_count * sizeof *p.stencils);

    size_t slot_count = (size_t)(o->connections * o->in_flight);
    struct slot *slots = mem_resize(NULL, slot_count, sizeof *slots);
    list_init(&p.idle);
    for (size_t i = 0; i < slot_count; i++) {
        slots[i] = (struct slot){.producer = &p, .client = i % (size_t)o->connections};
        list_append(&p.idle, &slots[i].link);
    }

    status = message_check(&p.message, err);
    if (status == CRK_OK) status = run_execute(run, begin, &p, err);
    free(slots);
    for (size_t i = 0; i < 2 * run->queue_count; i++) buf_free(&p.stencils[i].fields);
    free(p.stencils);
    send_builder_free(&p.builder);
    buf_free(&p.noise);
    buf_free(&p.due_text);
    buf_free(&p.properties);
    return status;
}
