#include "namesrv/registration.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "common/base/checksum.h"
#include "common/protocol/codes.h"
#include "common/protocol/json_writer.h"
#include "common/protocol/names.h"

enum { ZLIB_FIRST_BYTE = 0x78, INFLATE_STEP = 64 * KIB, QUEUE_COUNT_DEFAULT = 16 };

int registered_name_check(const char *what, struct slice name, crk_error *err) {
    if (name.size > REGISTERED_NAME_MAX)
        return crk_fail(err, CRK_EINVAL, "%s is %zu bytes long; the limit is %d", what, name.size,
                        REGISTERED_NAME_MAX);
    if (name.size > 0 && memchr(name.data, '\0', name.size) != NULL)
        return crk_fail(err, CRK_EINVAL, "%s contains a NUL byte", what);
    return CRK_OK;
}

struct data_version data_version_read(const struct json *value) {
    return (struct data_version){
        .state_version = json_int(json_get(value, "stateVersion"), 0),
        .timestamp = json_int(json_get(value, "timestamp"), 0),
        .counter = json_int(json_get(value, "counter"), 0),
    };
}

bool data_version_equal(const struct data_version *a, const struct data_version *b) {
    return a->state_version == b->state_version && a->timestamp == b->timestamp &&
           a->counter == b->counter;
}

struct queue_config queue_config_read(const struct json *value) {
    return (struct queue_config){
        .read_count = (int32_t)json_int(json_get(value, "readQueueNums"), QUEUE_COUNT_DEFAULT),
        .write_count = (int32_t)json_int(json_get(value, "writeQueueNums"), QUEUE_COUNT_DEFAULT),
        .perm = (int32_t)json_int(json_get(value, "perm"), PERM_READ | PERM_WRITE),
        .sys_flag = (int32_t)json_int(json_get(value, "topicSysFlag"), 0),
    };
}

static int add_topic(struct registration *r, struct slice name, struct queue_config config,
                     crk_error *err) {
    if (name.size == 0) return crk_fail(err, CRK_EINVAL, "a topic has no name");
    if (r->topic_count == REGISTRATION_TOPICS_MAX)
        return crk_fail(err, CRK_ELIMIT, "it lists more than %d topics", REGISTRATION_TOPICS_MAX);
    ARRAY_RESERVE(r->topics, r->topic_capacity, r->topic_count + 1);
    r->topics[r->topic_count++] = (struct registered_topic){name, config};
    return registered_name_check("a topic's name", name, err);
}

static int add_mapping(struct registration *r, struct slice topic, const struct json *mapping,
                       crk_error *err) {
    if (mapping->type != JSON_OBJECT || topic.size == 0) return CRK_OK;
    if (r->mappings.count == REGISTRATION_MAPPINGS_MAX ||
        mapping->text.size > REGISTRATION_PIECE_MAX)
        return crk_fail(err, CRK_ELIMIT, "it may map %d static topics, with %d bytes each",
                        REGISTRATION_MAPPINGS_MAX, REGISTRATION_PIECE_MAX);
    if (registered_name_check("a topic's name", topic, err) != CRK_OK) return err->code;
    r->mapping_bytes += mapping->text.size;
    free(table_put(&r->mappings, topic, slice_dup(mapping->text)));
    return CRK_OK;
}

static int set_filter_servers(struct registration *r, const struct json *list, crk_error *err) {
    if (json_first(list) == NULL) return CRK_OK;
    if (json_count(list) > REGISTRATION_FILTER_SERVERS_MAX)
        return crk_fail(err, CRK_ELIMIT, "it lists more than %d filter servers",
                        REGISTRATION_FILTER_SERVERS_MAX);
    JSON_FOR_EACH (server, list) {
        if (registered_name_check("a filter server", json_text(server), err) != CRK_OK)
            return err->code;
    }
    struct json_writer w = {.out = &r->filter_servers};
    json_begin_array(&w, NULL);
    JSON_FOR_EACH (server, list) json_add(&w, NULL, json_text(server));
    json_end_array(&w);
    return CRK_OK;
}

static const struct json *object_at(const struct json *parent, const char *key) {
    const struct json *value = json_get(parent, key);
    return value != NULL && value->type == JSON_OBJECT ? value : NULL;
}

static int decode_json_body(struct slice body, struct registration *r, crk_error *err) {
    int status = json_parse(body, &r->tree, err);
    if (status != CRK_OK) return status;
    const struct json *wrapper = object_at(r->tree, "topicConfigSerializeWrapper");
    if (wrapper == NULL) return crk_fail(err, CRK_EPROTO, "it has no topicConfigSerializeWrapper");
    r->version = data_version_read(json_get(wrapper, "dataVersion"));
    status = set_filter_servers(r, json_get(r->tree, "filterServerList"), err);
    if (status != CRK_OK) return status;
    JSON_FOR_EACH (mapping, object_at(wrapper, "topicQueueMappingInfoMap")) {
        status = add_mapping(r, json_text(mapping->key), mapping, err);
        if (status != CRK_OK) return status;
    }
    JSON_FOR_EACH (topic, object_at(wrapper, "topicConfigTable")) {
        status = add_topic(r, json_text(topic->key), queue_config_read(topic), err);
        if (status != CRK_OK) return status;
    }
    return CRK_OK;
}

static int inflate_body(struct slice body, struct buf *out, crk_error *err) {
    z_stream stream = {.next_in = body.data, .avail_in = (uInt)body.size};
    size_t limit = MIN(REGISTRATION_PIECE_MAX + body.size * REGISTRATION_INFLATION_MAX,
                       (size_t)REGISTRATION_INFLATED_MAX);
    int result = inflateInit(&stream);
    while (result == Z_OK && out->size <= limit) {
        stream.next_out = buf_reserve(out, INFLATE_STEP);
        stream.avail_out = INFLATE_STEP;
        result = inflate(&stream, Z_NO_FLUSH);
        out->size += INFLATE_STEP - stream.avail_out;
    }
    inflateEnd(&stream);
    if (out->size > limit) return crk_fail(err, CRK_ELIMIT, "it inflates to over %zu bytes", limit);
    if (result != Z_STREAM_END) return crk_fail(err, CRK_EPROTO, "it is not a whole zlib stream");
    return CRK_OK;
}

/* A piece that is missing reads as empty, which no kind of piece may be. */
static struct slice take_piece(struct cursor *c) {
    return cursor_take(c, cursor_be32(c));
}

/* The tree lasts until the next piece. */
static int take_json_piece(struct cursor *c, struct registration *r, crk_error *err) {
    struct slice piece = take_piece(c);
    if (piece.size > REGISTRATION_PIECE_MAX)
        return crk_fail(err, CRK_ELIMIT, "a piece has over %d bytes", REGISTRATION_PIECE_MAX);
    json_free(r->tree);
    return json_parse(piece, &r->tree, err);
}

/* "name readQueueNums writeQueueNums perm", and then words that routes do not need. */
static int take_topic_piece(struct cursor *c, struct registration *r, crk_error *err) {
    struct slice rest = take_piece(c), name = SLICE_NONE, word;
    int64_t numbers[3];
    slice_split(&rest, ' ', &name);
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        if (!slice_split(&rest, ' ', &word) || !slice_to_i64(word, &numbers[i]))
            return crk_fail(err, CRK_EPROTO, "topic %zu is malformed", r->topic_count + 1);
    struct queue_config config = {(int32_t)numbers[0], (int32_t)numbers[1], (int32_t)numbers[2], 0};
    return add_topic(r, name, config, err);
}

/* Length-prefixed pieces: the version, counted topics, filter servers, and counted mappings. Before
 * 5.0 the stream ends without the last count, which the cursor then gives as zero. */
static int decode_compressed_body(struct slice body, struct registration *r, crk_error *err) {
    int status = inflate_body(body, &r->inflated, err);
    struct cursor c = {buf_slice(&r->inflated), false};
    if (status == CRK_OK) status = take_json_piece(&c, r, err);
    r->version = data_version_read(r->tree);
    for (uint32_t left = cursor_be32(&c); left > 0 && status == CRK_OK; left--)
        status = take_topic_piece(&c, r, err);
    if (status == CRK_OK) status = take_json_piece(&c, r, err);
    if (status == CRK_OK) status = set_filter_servers(r, r->tree, err);
    for (uint32_t left = cursor_be32(&c); left > 0 && status == CRK_OK; left--) {
        status = take_json_piece(&c, r, err);
        if (status == CRK_OK)
            status = add_mapping(r, json_text(json_get(r->tree, "topic")), r->tree, err);
    }
    return status;
}

static struct slice name_arg(struct args *a, const char *key, bool required) {
    struct slice name = required ? args_text(a, key) : frame_field(a->frame, key);
    if (a->status == CRK_OK) a->status = registered_name_check(key, name, a->err);
    return name;
}

int registration_decode(const struct frame *frame, struct registration *r, crk_error *err) {
    *r = (struct registration){0};
    struct args a = {frame, err, CRK_OK};
    r->cluster = name_arg(&a, "clusterName", true);
    r->name = name_arg(&a, "brokerName", true);
    r->address = name_arg(&a, "brokerAddr", true);
    r->ha_address = name_arg(&a, "haServerAddr", false);
    r->zone = name_arg(&a, "__ZONE_NAME", false);
    r->id = args_int(&a, "brokerId", 0, INT64_MAX);
    r->timeout_ms = (uint64_t)args_int_or(&a, "heartbeatTimeoutMillis", 0, INT32_MAX,
                                          BROKER_TIMEOUT_DEFAULT_MS);
    r->knows_acting_master = frame_field(frame, "enableActingMaster").size > 0;
    r->acting_master = args_bool_or(&a, "enableActingMaster", false);
    int64_t crc = args_int_or(&a, "bodyCrc32", INT32_MIN, INT32_MAX, 0);
    if (a.status != CRK_OK) return a.status;
    if (crc != 0 && crc != checksum_masked(frame->body))
        return crk_fail(err, RESULT_SYSTEM_ERROR, "crc32 not match");
    if (frame->body.size == 0) return CRK_OK;

    /* Apache 5.5.0 says compressed=false even when it compresses. No JSON begins as zlib does. */
    bool compressed =
        args_bool_or(&a, "compressed", false) || frame->body.data[0] == ZLIB_FIRST_BYTE;
    int status = compressed ? decode_compressed_body(frame->body, r, err)
                            : decode_json_body(frame->body, r, err);
    return status == CRK_OK ? CRK_OK : error_wrap(err, "the registration's body");
}

void registration_free(struct registration *r) {
    free(r->topics);
    buf_free(&r->filter_servers);
    table_free(&r->mappings, free);
    json_free(r->tree);
    buf_free(&r->inflated);
}
