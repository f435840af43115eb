#include "scratch_store.h"

#include "common/base/checksum.h"
#include "common/base/file.h"
#include "fuzz.h"
#include "store/append.h"
#include "store/index/index.h"
#include "store/meta.h"

enum { BODY_CRC_AT = 8, READS_MAX = 8 };

static char directory[] = "/dev/shm/crocket-fuzz-XXXXXX";
static char *root;

static bool is_inside(const char *path) {
    return path == NULL || (slice_starts_with(slice_text(path), slice_text(directory)) &&
                            strstr(path, "/../") == NULL);
}

/* A store makes and syncs the directories above it, too. */
static int check_call(const struct file_call *call) {
    if (call->path == NULL || !slice_starts_with(slice_text(directory), slice_text(call->path)))
        CRK_ASSERT(is_inside(call->path) && is_inside(call->new_path));
    return 0;
}

static void ignore_result(const struct file_call *call, int cause) {
    (void)call;
    (void)cause;
}

static void remove_directory(void) {
    file_remove_tree(directory, &(crk_error){0});
}

struct store_options scratch_reset(void) {
    static const struct file_hooks hooks = {check_call, ignore_result};
    if (root == NULL) {
        CRK_ASSERT(mkdtemp(directory) != NULL && atexit(remove_directory) == 0);
        root = mem_printf("%s/store", directory);
        file_set_hooks(&hooks);
    }
    CRK_ASSERT(file_remove_tree(root, &(crk_error){0}) == CRK_OK);
    return (struct store_options){.root = root,
                                  .segment_size = SCRATCH_SEGMENT_SIZE,
                                  .queue_file_size = 80,
                                  .flush_interval_ms = 500,
                                  .index_slots = 4,
                                  .index_entries = 16};
}

int64_t scratch_append(struct store *store, int32_t queue, struct slice body) {
    struct record draft = {.topic = SLICE(SCRATCH_TOPIC), .queue_id = queue, .body = body};
    struct append_batch batch = {0};
    crk_error err;
    CRK_ASSERT(append_batch_add(&batch, store, &draft, SLICE("KEYS\1k"), false, &err) == CRK_OK);
    bool stored = store_append(store, &batch) == CRK_OK && batch.items[0].status == CRK_OK;
    int64_t offset = stored ? batch.items[0].queue_offset : -1;
    append_batch_free(&batch);
    return offset;
}

void scratch_fill(struct store *store, int count) {
    struct meta_batch batch = {0};
    meta_batch_add(&batch, META_PUT, META_TOPIC, SLICE(SCRATCH_TOPIC), SLICE("{}"));
    meta_batch_add(&batch, META_PUT_IF_ABSENT, META_GROUP, SLICE("g"), SLICE("{}"));
    meta_batch_add(&batch, META_DELETE, META_TOPIC, SLICE("gone"), SLICE_NONE);
    CRK_ASSERT(store_append_meta(store, &batch, NULL, &(crk_error){0}) == CRK_OK);
    for (int i = 0; i < count; i++)
        CRK_ASSERT(scratch_append(store, i % SCRATCH_QUEUES, SLICE("body")) >= 0);
}

static void check_served(const struct read_query *query, const struct read_result *result) {
    int64_t least = query->offset;
    for (size_t i = 0; i < result->count; i++) {
        struct record r;
        CRK_ASSERT(record_decode(result->records[i], &r, &(crk_error){0}) == CRK_OK);
        CRK_ASSERT(record_body_is_intact(&r) && slice_is(r.topic, SCRATCH_TOPIC));
        CRK_ASSERT(r.queue_id == queue_id(query->queue));
        CRK_ASSERT(r.queue_offset >= least && r.queue_offset < result->next_offset);
        least = r.queue_offset + 1;
    }
}

static void check_queue(struct store *store, struct store_reader *reader, struct queue *queue) {
    struct read_query query = {.queue = queue,
                               .offset = queue_min_offset(queue),
                               .count_max = 4,
                               .bytes_max = MIB,
                               .scan_max = 64};
    CRK_ASSERT(query.offset >= 0 && query.offset <= queue_max_offset(queue));
    for (int i = 0; i < READS_MAX && query.offset < queue_max_offset(queue); i++) {
        struct read_result result;
        crk_error err;
        int status = store_read(reader, &query, &result, &err);
        if (fuzz_ok(status, &err)) {
            check_served(&query, &result);
            query.offset = result.next_offset;
        }
        store_reader_release(reader);
        if (status == CRK_ECORRUPT) store_await_rebuild(store, &err);
    }
}

void scratch_check(struct store *store) {
    CRK_ASSERT(store_min_offset(store) <= store_readable_offset(store));
    CRK_ASSERT(store_readable_offset(store) <= store_appended_offset(store));
    struct store_reader *reader = store_reader_create(store, true);
    for (int32_t id = 0; id < SCRATCH_QUEUES; id++)
        check_queue(store, reader, store_find_queue(store, SLICE(SCRATCH_TOPIC), id));
    struct index_query query = {.topic = SLICE(SCRATCH_TOPIC),
                                .key = SLICE("k"),
                                .end_ms = INT64_MAX,
                                .count_max = 32,
                                .bytes_max = MIB};
    struct index_result found = {0};
    crk_error err;
    if (fuzz_ok(index_find(store, reader, &query, &found, &err), &err))
        CRK_ASSERT(found.count <= query.count_max);
    buf_free(&found.records);
    store_reader_free(reader);
}

void scratch_reseal(uint8_t *bytes, size_t size) {
    for (size_t at = 0; at + RECORD_SIZE_MIN <= size; at++) {
        struct record r;
        if (load_be32(bytes + at + 4) != RECORD_MAGIC ||
            record_decode(slice_of(bytes + at, size - at), &r, &(crk_error){0}) != CRK_OK ||
            r.properties.size < RECORD_TRAILER_SIZE)
            continue;
        store_be32(bytes + at + BODY_CRC_AT, checksum_masked(r.body));
        record_seal(bytes + at, r.queue_offset, r.log_offset, r.store_ms);
        at += r.bytes.size - 1;
    }
}
