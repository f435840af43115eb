#include "client/producer/encoder.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/protocol/body.h"
#include "common/protocol/names.h"
#include "common/protocol/properties.h"

#define ID_BEGIN "UNIQ_KEY\x01"
#define WAIT_PROPERTY "WAIT\x01true\x02"

struct encoder {
    const crk_options *options;
    struct slice name_space, group;
    pthread_mutex_t lock;
    struct send_builder ids;
};

/* What a send is made from. All is borrowed. */
struct draft {
    const crk_message *message; /* The first, in a batch. */
    struct slice topic, body, id;
    struct slice properties[5]; /* To be joined. */
    int64_t born_ms;
};

/* Memory that only some sends need. */
struct scratch {
    struct buf properties, body, ids;
    char topic[NAMESPACE_NAME_SIZE];
};

/* What an earlier journey left on a received message. Brokers would act on some of it again. */
static const char *const traces_of_travel[] = {
    "UNIQ_KEY",
    "WAIT",
    "__CRC32#",
    "MIN_OFFSET",
    "MAX_OFFSET",
    "REAL_TOPIC",
    "REAL_QID",
    "RETRY_TOPIC",
    "RECONSUME_TIME",
    "MAX_RECONSUME_TIMES",
    "TRAN_MSG",
    "PGROUP",
    "__transactionId__",
    "TRANSACTION_CHECK_TIMES",
    "POP_CK",
    "1ST_POP_TIME",
    "TIMER_OUT_MS",
    "TIMER_ROLL_TIMES",
    "TIMER_ENQUEUE_MS",
    "TIMER_DEQUEUE_MS",
    "ORIGIN_MESSAGE_ID",
};

static const char *const delays[] = {"DELAY", "TIMER_DELIVER_MS", "TIMER_DELAY_MS",
                                     "TIMER_DELAY_SEC"};

struct encoder *encoder_create(const crk_options *options, struct slice group) {
    struct encoder *e = mem_alloc(sizeof *e);
    *e = (struct encoder){
        .options = options, .name_space = slice_text(options->name_space), .group = group};
    pthread_mutex_init(&e->lock, NULL);
    send_builder_init(&e->ids, group);
    return e;
}

void encoder_free(struct encoder *e) {
    send_builder_free(&e->ids);
    pthread_mutex_destroy(&e->lock);
    free(e);
}

static void scratch_init(struct scratch *s) {
    s->properties = s->body = s->ids = (struct buf){0};
}

static void scratch_free(struct scratch *s) {
    buf_free(&s->properties);
    buf_free(&s->body);
    buf_free(&s->ids);
}

struct slice encoder_next_id(struct encoder *e, int64_t now_ms, void *room) {
    pthread_mutex_lock(&e->lock);
    memcpy(room, send_next_unique_key(&e->ids, now_ms).data, UNIQUE_KEY_SIZE);
    pthread_mutex_unlock(&e->lock);
    return slice_of(room, UNIQUE_KEY_SIZE);
}

static bool is_among(struct slice key, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (slice_is(key, names[i])) return true;
    return false;
}

/* Those that the message is sent with. They may borrow from `room`, which is overwritten. */
static struct slice own_properties(const crk_message *m, struct buf *room) {
    if (m->stored_topic.data == NULL &&
        properties_get(m->properties, PROPERTY_UNIQUE_KEY).size == 0)
        return m->properties;
    room->size = 0;
    for (struct slice rest = m->properties, key, value; properties_next(&rest, &key, &value);)
        if (!is_among(key, traces_of_travel, ARRAY_SIZE(traces_of_travel)))
            properties_add(room, key, value);
    return buf_slice(room);
}

static int check_present(const struct encoder *e, const crk_message *m, crk_error *err) {
    if (m == NULL) return crk_fail(err, CRK_EINVAL, "the message is NULL");
    if (m->body.data == NULL) return crk_fail(err, CRK_EINVAL, "the message's body is NULL");
    if (m->body.size > (size_t)e->options->body_size_max)
        return crk_fail(err, CRK_EINVAL, "a body of %zu bytes is more than maxMessageSize, %jd",
                        m->body.size, (intmax_t)e->options->body_size_max);
    return CRK_OK;
}

static int check_sizes(struct slice topic, struct slice body, size_t properties_size,
                       crk_error *err) {
    return message_check(
        &(struct message){.topic = topic, .body = body, .properties.size = properties_size}, err);
}

static struct slice put(uint8_t **room, struct slice bytes) {
    slice_relocate(&bytes, room);
    return bytes;
}

static struct slice put_text(uint8_t **room, struct slice text) {
    text = put(room, text);
    *(*room)++ = '\0';
    return text;
}

static struct outgoing *assemble(const struct encoder *e, const struct draft *d) {
    size_t properties_size = 0;
    for (size_t i = 0; i < ARRAY_SIZE(d->properties); i++) properties_size += d->properties[i].size;
    size_t texts_size = d->topic.size + 1 + d->message->topic.size + 1 + d->id.size + 1;
    uint8_t *room;
    struct outgoing *o = outgoing_new(texts_size + properties_size + d->body.size, &room);
    o->header = (struct send_header){.group = e->group, .born_ms = d->born_ms};
    o->header.topic = put_text(&room, d->topic);
    o->user_topic = (const char *)put_text(&room, d->message->topic).data;
    o->id = (const char *)put_text(&room, d->id).data;
    o->header.properties = slice_of(room, properties_size);
    for (size_t i = 0; i < ARRAY_SIZE(d->properties); i++) put(&room, d->properties[i]);
    o->body = put(&room, d->body);
    o->placement = d->message->has_order_key ? PLACE_BY_KEY : PLACE_ANYWHERE;
    o->order_hash = d->message->order_hash;
    return o;
}

/* Returns the bits for sysFlag. */
static int32_t compress(const struct encoder *e, struct slice *body, struct buf *room) {
    if (body->size < (size_t)e->options->compress_from_size) return 0;
    int32_t sys_flag = body_pack((enum body_codec)e->options->codec, *body, room);
    if (sys_flag != 0) *body = buf_slice(room);
    return sys_flag;
}

static int encode_one(struct encoder *e, const crk_message *m, const struct send_extras *extras,
                      struct scratch *s, struct outgoing **out, crk_error *err) {
    struct draft d = {.message = m, .body = m->body, .born_ms = clock_wall_ms()};
    struct slice own = own_properties(m, &s->properties);
    bool is_reply = slice_is(properties_get(own, SLICE("MSG_TYPE")), "reply");
    /* The topic of replies is the cluster's own. */
    d.topic = is_reply ? m->topic : namespace_wrap(e->name_space, m->topic, s->topic);
    int32_t sys_flag = compress(e, &d.body, &s->body);
    int status = check_sizes(d.topic, d.body, own.size + extras->properties.size, err);
    if (status != CRK_OK) return status;

    char id[UNIQUE_KEY_SIZE];
    d.properties[0] = SLICE(ID_BEGIN);
    d.properties[1] = d.id = extras->id.size > 0 ? extras->id : encoder_next_id(e, d.born_ms, id);
    d.properties[2] = SLICE("\x02" WAIT_PROPERTY);
    d.properties[3] = own;
    d.properties[4] = extras->properties;
    struct outgoing *o = *out = assemble(e, &d);
    o->code = is_reply ? REQ_SEND_REPLY_MESSAGE_V2 : REQ_SEND_MESSAGE_V2;
    o->header.sys_flag = sys_flag | extras->sys_flag;
    o->header.flag = m->flag;
    o->plain_size = m->body.size;
    return CRK_OK;
}

int encode_message(struct encoder *e, const crk_message *message, const struct send_extras *extras,
                   struct outgoing **out, crk_error *err) {
    int status = check_present(e, message, err);
    if (status == CRK_OK && message->topic.size == 0)
        status = name_check_topic(message->topic, err);
    if (status != CRK_OK) return status;
    struct scratch s;
    scratch_init(&s);
    status = encode_one(e, message, extras, &s, out, err);
    scratch_free(&s);
    return status;
}

static int check_batchable(const crk_message *m, const crk_message *first, crk_error *err) {
    if (!slice_equal(m->topic, first->topic))
        return crk_fail(err, CRK_EINVAL, "its topic is not that of the first");
    if (m->has_order_key != first->has_order_key || m->order_hash != first->order_hash)
        return crk_fail(err, CRK_EINVAL, "its order key is not that of the first");
    if (slice_starts_with(m->topic, SLICE(RETRY_TOPIC_PREFIX)))
        return crk_fail(err, CRK_EINVAL, "a retry topic takes no batches");
    for (struct slice rest = m->properties, key, value; properties_next(&rest, &key, &value);) {
        if (is_among(key, delays, ARRAY_SIZE(delays)))
            return crk_fail(err, CRK_EINVAL, "a delayed message must be sent alone");
        if (slice_is(key, "MSG_TYPE") && slice_is(value, "reply"))
            return crk_fail(err, CRK_EINVAL, "a reply must be sent alone");
    }
    return check_sizes(m->topic, m->body, m->properties.size, err);
}

static int add_entry(struct encoder *e, const crk_message *m, const struct draft *d,
                     struct scratch *s, crk_error *err) {
    int status = check_present(e, m, err);
    if (status == CRK_OK) status = check_batchable(m, d->message, err);
    if (status != CRK_OK) return status;
    struct slice own = own_properties(m, &s->properties);
    if (own.data == m->properties.data) {
        s->properties.size = 0;
        buf_add(&s->properties, own);
    }
    if (s->ids.size > 0) buf_add_u8(&s->ids, ',');
    struct slice id = encoder_next_id(e, d->born_ms, buf_extend(&s->ids, UNIQUE_KEY_SIZE));
    properties_add(&s->properties, PROPERTY_UNIQUE_KEY, id);
    buf_add(&s->properties, SLICE(WAIT_PROPERTY));
    batch_entry_encode(&s->body,
                       &(struct batch_entry){m->flag, m->body, buf_slice(&s->properties)});
    if (s->body.size > (size_t)e->options->body_size_max)
        return crk_fail(err, CRK_EINVAL, "it takes the batch past maxMessageSize, %jd bytes",
                        (intmax_t)e->options->body_size_max);
    return CRK_OK;
}

static int encode_all(struct encoder *e, const crk_message *const *messages, size_t count,
                      struct scratch *s, struct outgoing **out, crk_error *err) {
    struct draft d = {
        .message = messages[0], .properties = {SLICE(WAIT_PROPERTY)}, .born_ms = clock_wall_ms()};
    for (size_t i = 0; i < count; i++)
        if (add_entry(e, messages[i], &d, s, err) != CRK_OK)
            return error_wrap(err, "message %zu of the batch", i);
    d.topic = namespace_wrap(e->name_space, d.message->topic, s->topic);
    d.body = buf_slice(&s->body);
    d.id = buf_slice(&s->ids);
    int status = check_sizes(d.topic, d.body, 0, err);
    if (status != CRK_OK) return status;
    *out = assemble(e, &d);
    (*out)->code = REQ_SEND_BATCH_MESSAGE;
    (*out)->header.is_batch = true;
    return CRK_OK;
}

int encode_batch(struct encoder *e, const crk_message *const *messages, size_t count,
                 struct outgoing **out, crk_error *err) {
    if (messages == NULL || count == 0) return crk_fail(err, CRK_EINVAL, "the batch is empty");
    struct scratch s;
    scratch_init(&s);
    int status = encode_all(e, messages, count, &s, out, err);
    scratch_free(&s);
    return status;
}
