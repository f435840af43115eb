#include "apache_store.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/protocol/properties.h"

enum { QUEUE_FILE_SIZE = TEST_ENTRIES_PER_FILE * QUEUE_ENTRY_SIZE };

static void put_range(const char *path, int64_t file_size, int64_t position, struct slice bytes) {
    struct file file;
    crk_error err;
    char *directory = slice_dup(slice_of(path, (size_t)(strrchr(path, '/') - path)));
    assert_ok(file_make_directories(directory, &err), &err);
    assert_ok(file_open(&file, path, FILE_CREATE, &err), &err);
    assert_ok(file_resize(&file, file_size, &err), &err);
    assert_ok(file_write(&file, bytes, position, &err), &err);
    file_close(&file);
    free(directory);
}

void put_text(const struct fixture *f, const char *name, const char *text) {
    put_range(fixture_path(f, "%s", name), (int64_t)strlen(text), 0, slice_text(text));
}

void remove_name(const struct fixture *f, const char *name) {
    crk_error err;
    assert_ok(file_remove_tree(fixture_path(f, "%s", name), &err), &err);
}

struct apache apache_take_over(struct fixture *f) {
    struct apache a = {.f = f, .end = store_appended_offset(f->store), .now_ms = clock_wall_ms()};
    fixture_close(f);
    put_text(f, "lock", "lock");
    return a;
}

struct apache apache_begin(struct fixture *f) {
    if (f->store != NULL) fixture_kill(f);
    remove_name(f, "");
    put_text(f, "lock", "lock");
    return (struct apache){.f = f, .now_ms = clock_wall_ms() - 86400000};
}

static const char *queue_path(const struct fixture *f, const char *topic, int32_t queue,
                              int64_t offset) {
    return fixture_path(f, "consumequeue/%s/%d/%020jd", topic, queue,
                        (intmax_t)(offset / TEST_ENTRIES_PER_FILE * QUEUE_FILE_SIZE));
}

void apache_put_entry(const struct fixture *f, const char *topic, int32_t queue, int64_t offset,
                      struct queue_entry entry) {
    uint8_t bytes[QUEUE_ENTRY_SIZE];
    queue_entry_encode(bytes, &entry);
    put_range(queue_path(f, topic, queue, offset), QUEUE_FILE_SIZE,
              offset % TEST_ENTRIES_PER_FILE * QUEUE_ENTRY_SIZE, slice_of(bytes, sizeof bytes));
}

struct queue_entry apache_get_entry(const struct fixture *f, const char *topic, int64_t offset) {
    struct buf bytes = {0};
    crk_error err;
    assert_ok(file_load(queue_path(f, topic, 0, offset), QUEUE_FILE_SIZE, &bytes, &err), &err);
    struct queue_entry entry =
        queue_entry_decode(bytes.data + offset % TEST_ENTRIES_PER_FILE * QUEUE_ENTRY_SIZE);
    buf_free(&bytes);
    return entry;
}

static void put_in_log(struct apache *a, struct slice bytes) {
    int64_t position = a->end % TEST_SEGMENT_SIZE;
    put_range(fixture_path(a->f, "commitlog/%020jd", (intmax_t)(a->end - position)),
              TEST_SEGMENT_SIZE, position, bytes);
}

static void make_room(struct apache *a, size_t size) {
    uint8_t blank[8];
    int64_t room = TEST_SEGMENT_SIZE - a->end % TEST_SEGMENT_SIZE;
    if ((int64_t)(size + sizeof blank) <= room) return;
    store_be32(blank, (uint32_t)room);
    store_be32(blank + 4, RECORD_MAGIC_BLANK);
    put_in_log(a, slice_of(blank, sizeof blank));
    a->end += room;
}

static void drop_trailer(struct buf *record, size_t properties_size) {
    record->size -= RECORD_TRAILER_SIZE;
    store_be32(record->data, (uint32_t)record->size);
    record->data[record->size - properties_size - 1] = (uint8_t)properties_size;
}

static struct queue_entry send_one(struct apache *a, const char *topic, int64_t number) {
    uint8_t body[TEST_BODY_SIZE];
    fill_body(body, number);
    const char *tagged = number % 2 == 0 ? "TAGS\1even\2" : "TAGS\1odd!\2";
    struct record draft = {.queue_id = a->queue,
                           .store_ms = ++a->now_ms,
                           .queue_offset = a->next_offset++,
                           .topic = slice_text(topic),
                           .body = slice_of(body, sizeof body),
                           .properties =
                               slice_text(a->properties != NULL ? a->properties : tagged)};
    struct buf record = {0};
    crk_error err;
    assert_ok(record_encode(&record, &draft, SLICE_NONE, &err), &err);
    drop_trailer(&record, draft.properties.size);
    make_room(a, record.size);
    store_be64(record.data + RECORD_LOG_OFFSET_AT, (uint64_t)a->end);
    put_in_log(a, buf_slice(&record));
    struct queue_entry entry = {a->end, (int32_t)record.size,
                                java_hash(0, properties_get(draft.properties, PROPERTY_TAGS))};
    if (!a->lagging) apache_put_entry(a->f, topic, a->queue, draft.queue_offset, entry);
    a->end += entry.size;
    buf_free(&record);
    return entry;
}

struct queue_entry apache_send(struct apache *a, const char *topic, int64_t first, int64_t end) {
    struct queue_entry entry = {0};
    for (int64_t number = first; number < end; number++) entry = send_one(a, topic, number);
    return entry;
}

void apache_checkpoint(const struct apache *a) {
    uint8_t times[16];
    store_be64(times, (uint64_t)a->now_ms);
    store_be64(times + 8, (uint64_t)a->now_ms);
    put_range(fixture_path(a->f, "checkpoint"), 4096, 0, slice_of(times, sizeof times));
}
