/* A reply as libcrocket reads it: as that to a route request, a send, a pull and a pop. An input is
 * a frame whose length word is ignored. */
#include "client/core/message.h"
#include "client/core/topic_route.h"
#include "client/pop/handle.h"
#include "client/pull.h"
#include "client/send.h"
#include "common/protocol/body.h"
#include "common/protocol/properties.h"
#include "fuzz.h"

#define TOPIC SLICE("orders")

enum { UNPACKED_MAX = 64 * KIB };

static void check_ends(const struct route_queue *queues, size_t count) {
    CRK_ASSERT(count <= ROUTE_QUEUES_MAX);
    if (count == 0) return;
    CRK_ASSERT(queues[0].id == 0 && queues[0].address != NULL);
    CRK_ASSERT(queues[count - 1].id >= 0 && queues[count - 1].address != NULL);
}

static void check_route(struct slice body, bool is_default) {
    struct topic_route *route;
    crk_error err;
    if (!fuzz_ok(topic_route_parse(TOPIC, body, is_default, &route, &err), &err)) return;
    CRK_ASSERT(topic_route_equal(route, route));
    check_ends(route->writable, route->writable_count);
    check_ends(route->readable, route->readable_count);
    for (size_t i = 0; i < route->route.broker_count; i++)
        CRK_ASSERT(topic_route_broker(route, slice_text(route->route.brokers[i].name)) != NULL);
    for (size_t i = 0; i < MIN(route->layout.count, 64); i++) {
        const struct layout_place *place = &route->layout.places[i];
        CRK_ASSERT(place->queue == NULL ||
                   (place->queue->id == place->id &&
                    strcmp(place->queue->broker->name, place->broker) == 0));
    }
    topic_route_release(route);
}

static void check_message(const struct record *record) {
    struct message_source source = {SLICE("ns"), SLICE("broker-a"), UNPACKED_MAX};
    crk_message *message;
    crk_error err;
    if (!fuzz_ok(message_from_record(record, &source, &message, &err), &err)) return;
    crk_message *copy = crk_message_copy(message);
    crk_message_free(message);
    size_t size;
    const char *name, *value, *body = crk_message_body(copy, &size);
    CRK_ASSERT(body[size] == '\0' && size <= MAX(record->body.size, UNPACKED_MAX));
    CRK_ASSERT(strlen(crk_message_topic(copy)) <= record->bytes.size);
    CRK_ASSERT(crk_message_id(copy) != NULL && crk_message_offset(copy) == record->queue_offset);
    for (size_t i = 0; crk_message_property_at(copy, i, &name, &value); i++)
        CRK_ASSERT(strlen(name) + strlen(value) < record->properties.size);
    crk_message_free(copy);
}

static void check_pull(const struct frame *reply) {
    struct pull_result result;
    struct record record;
    crk_error err;
    if (!fuzz_ok(pull_result_read(reply, &result, &err), &err)) return;
    CRK_ASSERT(result.next_offset >= 0 && fuzz_within(result.records, reply->body));
    while (result.records.size > 0 && fuzz_ok(pull_result_next(&result, &record, &err), &err))
        CRK_ASSERT(record_body_is_intact(&record));
}

/* A message can be acknowledged only if its handle reads back. */
static void check_pop(const struct frame *reply, const struct record *record) {
    struct pop_handle handle = {.broker_name = SLICE("broker-a")}, again;
    crk_error err;
    if (!fuzz_ok(pop_handle_read_lease(&handle, reply, &err), &err) ||
        !fuzz_ok(pop_handle_locate(&handle, reply, TOPIC, record, &err), &err))
        return;
    char *text = pop_handle_format(&handle);
    CRK_ASSERT(pop_handle_parse(slice_text(text), &again));
    CRK_ASSERT(again.offset == handle.offset && again.queue_id == handle.queue_id);
    free(text);
}

static void check_reply(const struct frame *reply) {
    struct send_result sent;
    struct record record;
    crk_error err;
    check_route(reply->body, (reply->opaque & 1) != 0);
    if (fuzz_ok(send_result_read(reply, &sent, &err), &err))
        CRK_ASSERT(send_status_name(sent.status) != NULL);
    check_pull(reply);
    for (struct slice rest = reply->body; record_decode(rest, &record, &err) == CRK_OK;
         rest = slice_skip(rest, record.bytes.size)) {
        check_message(&record);
        check_pop(reply, &record);
    }
}

void fuzz_one(struct slice input) {
    if (input.size < FRAME_PREFIX_SIZE) return;
    uint8_t *bytes = fuzz_copy(input);
    store_be32(bytes, (uint32_t)(input.size - FRAME_LENGTH_SIZE));
    struct frame reply;
    if (frame_parse(bytes, input.size, &reply, &(crk_error){0}) == CRK_OK) check_reply(&reply);
    free(bytes);
}

/* `fields` are keys and values in turn, and then NULL. */
static void seed_reply(const char *const *fields, struct slice body) {
    struct buf out = {0};
    struct frame_writer w;
    frame_begin(&w, &out, &(struct frame_head){.flag = FRAME_FLAG_RESPONSE, .binary = true});
    for (; *fields != NULL; fields += 2) frame_add_text(&w, fields[0], fields[1]);
    frame_body(&w);
    buf_add(&out, body);
    frame_end(&w, 0);
    fuzz_seed_buf(&out);
}

static void add_records(struct buf *out) {
    static const uint8_t zeros[100];
    struct buf packed = {0};
    struct record plain = {.topic = SLICE("ns%orders"), .body = SLICE("body")};
    struct record retried = {.topic = SLICE("%RETRY%g_orders")};
    retried.sys_flag = body_pack(CODEC_ZLIB, slice_of(zeros, sizeof zeros), &packed);
    retried.body = buf_slice(&packed);
    crk_error err;
    CRK_ASSERT(record_encode(out, &plain, SLICE("TAGS\1a\2UNIQ_KEY\1AB"), &err) == CRK_OK);
    CRK_ASSERT(record_encode(out, &retried, SLICE("RETRY_TOPIC\1orders\2POP_CK\0010 5 9 1 1 b 0 0"),
                             &err) == CRK_OK);
    buf_free(&packed);
}

void fuzz_seeds(void) {
    struct buf records = {0};
    add_records(&records);
    seed_reply((const char *[]){"nextBeginOffset", "2", "minOffset", "0", "maxOffset", "2", NULL},
               buf_slice(&records));
    seed_reply((const char *[]){"popTime", "5", "invisibleTime", "9", "reviveQid", "1",
                                "startOffsetInfo", "0 0 0;1 0 0", NULL},
               buf_slice(&records));
    buf_free(&records);
    seed_reply((const char *[]){"msgId", "7F00", "queueId", "1", "queueOffset", "7", NULL},
               SLICE_NONE);
    seed_reply(
        (const char *[]){NULL},
        SLICE("{\"brokerDatas\":[{\"brokerAddrs\":{0:\"a:1\",1:\"a:2\"},\"brokerName\":\"a\","
              "\"cluster\":\"c\"},{\"brokerAddrs\":{\"1\":\"b:1\"},\"brokerName\":\"b\"}],"
              "\"orderTopicConf\":\"a:2;b:2\",\"queueDatas\":[{\"brokerName\":\"a\","
              "\"perm\":6,\"readQueueNums\":4,\"writeQueueNums\":4},{\"brokerName\":\"b\","
              "\"perm\":6,\"readQueueNums\":1,\"writeQueueNums\":2}]}"));
}
