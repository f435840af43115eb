/* Records, batches, and what lies in them: properties, compressed bodies, ids and names. */
#include "common/protocol/body.h"
#include "common/protocol/names.h"
#include "common/protocol/properties.h"
#include "common/protocol/recall_handle.h"
#include "fuzz.h"

enum { UNPACKED_MAX = 64 * KIB };

/* The two ways of reading must agree, or a check could see one value and a consumer another. */
static void check_properties(struct slice properties) {
    struct slice rest = properties, first, last, key, value;
    if (!properties_next(&rest, &first, &last)) return;
    while (properties_next(&rest, &key, &value)) {
        CRK_ASSERT(fuzz_within(key, properties) && fuzz_within(value, properties));
        if (slice_equal(key, first)) last = value;
    }
    CRK_ASSERT(slice_equal(properties_get(properties, first), last));
    java_hash(0, last);
    struct buf others = {0};
    properties_add_except(&others, properties, &first, 1);
    CRK_ASSERT(properties_get(buf_slice(&others), first).data == NULL);
    buf_free(&others);
}

static void check_body(const struct record *r) {
    struct buf scratch = {0};
    struct slice body;
    crk_error err;
    if (fuzz_ok(body_unpack(r, UNPACKED_MAX, &scratch, &body, &err), &err))
        CRK_ASSERT(body.data == r->body.data || body.size <= UNPACKED_MAX);
    buf_free(&scratch);
}

static void check_rewriting(const struct record *r) {
    struct buf out = {0};
    struct record s;
    crk_error err;
    if (!fuzz_ok(record_encode(&out, r, SLICE_NONE, &err), &err)) return;
    record_seal(out.data, r->queue_offset, r->log_offset, r->store_ms);
    CRK_ASSERT(record_decode(buf_slice(&out), &s, &err) == CRK_OK && s.bytes.size == out.size);
    CRK_ASSERT(record_is_sealed(&s) && record_body_is_intact(&s));
    CRK_ASSERT(slice_equal(s.body, r->body) && slice_equal(s.topic, r->topic));
    CRK_ASSERT(slice_starts_with(s.properties, r->properties) && s.sys_flag == r->sys_flag);
    CRK_ASSERT(s.queue_offset == r->queue_offset && s.log_offset == r->log_offset);
    CRK_ASSERT(s.store_ms == r->store_ms && s.born_ms == r->born_ms);
    buf_free(&out);
}

static void check_records(struct slice rest) {
    struct record r;
    crk_error err;
    for (; fuzz_ok(record_decode(rest, &r, &err), &err); rest = slice_skip(rest, r.bytes.size)) {
        CRK_ASSERT(fuzz_within(r.bytes, rest) && fuzz_within(r.body, r.bytes));
        CRK_ASSERT(fuzz_within(r.topic, r.bytes) && fuzz_within(r.properties, r.bytes));
        record_is_sealed(&r);
        check_properties(r.properties);
        check_body(&r);
        check_rewriting(&r);
    }
}

static void check_batch(struct slice batch) {
    struct batch_entry entry, again;
    crk_error err;
    for (struct slice rest = batch; rest.size > 0;) {
        if (!fuzz_ok(batch_entry_decode(&rest, &entry, &err), &err)) return;
        CRK_ASSERT(fuzz_within(entry.body, batch) && fuzz_within(entry.properties, batch));
        struct buf out = {0};
        batch_entry_encode(&out, &entry);
        struct slice written = buf_slice(&out);
        CRK_ASSERT(batch_entry_decode(&written, &again, &err) == CRK_OK && written.size == 0);
        CRK_ASSERT(again.flag == entry.flag && slice_equal(again.body, entry.body));
        CRK_ASSERT(slice_equal(again.properties, entry.properties));
        buf_free(&out);
    }
}

static void check_id(struct slice text) {
    struct host host;
    int64_t offset;
    char id[MESSAGE_ID_SIZE_MAX + 1] = "";
    if (!message_id_parse(text, &host, &offset)) return;
    message_id_format(id, &host, offset);
    CRK_ASSERT(slice_is_nocase(text, id));
}

static void check_recall_handle(struct slice text) {
    struct buf room = {0};
    struct recall_handle handle;
    if (recall_handle_decode(text, &room, &handle))
        CRK_ASSERT(fuzz_within(handle.topic, buf_slice(&room)) &&
                   fuzz_within(handle.unique_key, buf_slice(&room)));
    buf_free(&room);
}

static void check_name(struct slice name) {
    crk_error err;
    if (!fuzz_ok(name_check_topic(name, &err), &err) &&
        !fuzz_ok(name_check_group(name, &err), &err))
        return;
    CRK_ASSERT(name.size > 0 && name.size <= RETRY_TOPIC_NAME_MAX);
    for (size_t i = 0; i < name.size; i++) CRK_ASSERT(strchr("./\\", name.data[i]) == NULL);
}

void fuzz_one(struct slice input) {
    check_records(input);
    check_batch(input);
    check_properties(input);
    check_id(input);
    check_recall_handle(input);
    check_name(input);
}

static void seed_record(enum body_codec codec, bool v6, struct slice topic) {
    static const uint8_t zeros[300];
    struct buf body = {0}, out = {0};
    struct record r = {.topic = topic, .properties = SLICE("TAGS\1a\2KEYS\1k1 k2\2")};
    r.born_host.v6 = r.store_host.v6 = v6;
    r.sys_flag = body_pack(codec, slice_of(zeros, sizeof zeros), &body);
    r.body = buf_slice(&body);
    crk_error err;
    CRK_ASSERT(record_encode(&out, &r, SLICE_NONE, &err) == CRK_OK);
    record_seal(out.data, 1, 4096, 1700000000000);
    fuzz_seed_buf(&out);
    buf_free(&body);
}

void fuzz_seeds(void) {
    char long_topic[TOPIC_NAME_MAX + 1];
    memset(long_topic, 't', sizeof long_topic);
    seed_record(CODEC_ZLIB, false, SLICE("orders"));
    seed_record(CODEC_LZ4, true, SLICE("orders"));
    seed_record(CODEC_ZSTD, false, slice_of(long_topic, sizeof long_topic));
    struct buf out = {0};
    for (int i = 0; i < 2; i++)
        batch_entry_encode(&out, &(struct batch_entry){i, SLICE("body"), SLICE("TAGS\1a\2")});
    fuzz_seed_buf(&out);
    recall_handle_encode(&out, &(struct recall_handle){SLICE("t"), SLICE("b"), 1, SLICE("AB")});
    fuzz_seed_buf(&out);
    fuzz_seed(SLICE("7F00000100002A9F0000000000001000"));
    fuzz_seed(SLICE("%RETRY%billing"));
}
