#include "fixture.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
    _Atomic enum file_op op;
    const char *_Atomic path_part;
    _Atomic int cause;
} failure;

static int fail_chosen_calls(const struct file_call *call) {
    return call->op == failure.op && strstr(call->path, failure.path_part) != NULL ? failure.cause
                                                                                   : 0;
}

void start_failing(enum file_op op, const char *path_part, int cause) {
    static const struct file_hooks hooks = {.before = fail_chosen_calls};
    failure.op = op;
    failure.path_part = path_part;
    failure.cause = cause;
    file_set_hooks(&hooks);
}

void stop_failing(void) {
    file_set_hooks(NULL);
}

void wait_a_moment(int waited_ms, const char *what) {
    if (waited_ms > 10000) fail_msg("timed out waiting for %s", what);
    usleep(1000);
}

int fixture_setup(void **state) {
    struct fixture *f = *state = mem_alloc(sizeof *f);
    const char *parent = getenv("TMPDIR");
    f->directory = mem_printf("%s/crocket-store-XXXXXX", parent != NULL ? parent : "/tmp");
    assert_non_null(mkdtemp(f->directory));
    f->options = (struct store_options){.root = f->directory,
                                        .segment_size = TEST_SEGMENT_SIZE,
                                        .queue_file_size = TEST_ENTRIES_PER_FILE * 20,
                                        .flush_interval_ms = 500};
    fixture_open(f);
    return 0;
}

int fixture_teardown(void **state) {
    struct fixture *f = *state;
    crk_error err;
    if (f->store != NULL) fixture_kill(f);
    stop_failing();
    assert_ok(file_remove_tree(f->directory, &err), &err);
    free(f->directory);
    free(f);
    return 0;
}

void fixture_open(struct fixture *f) {
    crk_error err;
    assert_ok(store_open(&f->options, &f->store, &err), &err);
}

void fixture_close(struct fixture *f) {
    crk_error err;
    int status = store_close(f->store, &err);
    f->store = NULL;
    assert_ok(status, &err);
}

static int fail_every_call(const struct file_call *call) {
    (void)call;
    return EIO;
}

void fixture_kill(struct fixture *f) {
    static const struct file_hooks hooks = {.before = fail_every_call};
    file_set_hooks(&hooks);
    store_close(f->store, &(crk_error){0});
    f->store = NULL;
    stop_failing();
}

const char *fixture_path(const struct fixture *f, const char *format, ...) {
    static char path[1024];
    size_t size = (size_t)snprintf(path, sizeof path, "%s/", f->directory);
    va_list args;
    va_start(args, format);
    vsnprintf(path + size, sizeof path - size, format, args);
    va_end(args);
    return path;
}

void fill_body(uint8_t body[TEST_BODY_SIZE], int64_t number) {
    memset(body, 'a' + (int)(number % 26), TEST_BODY_SIZE);
    store_be64(body, (uint64_t)number);
}

void add_message(struct fixture *f, struct append_batch *batch, const char *topic, int32_t queue,
                 int64_t number, bool joined) {
    uint8_t body[TEST_BODY_SIZE];
    fill_body(body, number);
    struct record draft = {.queue_id = queue,
                           .topic = slice_text(topic),
                           .body = slice_of(body, sizeof body),
                           .properties =
                               number % 2 == 0 ? SLICE("TAGS\1even") : SLICE("TAGS\1odd")};
    crk_error err;
    assert_ok(append_batch_add(batch, f->store, &draft, SLICE_NONE, joined, &err), &err);
}

struct append_item send_message(struct fixture *f, const char *topic, int32_t queue,
                                int64_t number) {
    struct append_batch batch = {0};
    add_message(f, &batch, topic, queue, number, false);
    store_append(f->store, &batch);
    struct append_item item = batch.items[0];
    append_batch_free(&batch);
    return item;
}

struct append_item send_range(struct fixture *f, const char *topic, int64_t first, int64_t end) {
    struct append_item item = {0};
    for (int64_t number = first; number < end; number++) {
        item = send_message(f, topic, 0, number);
        assert_int_equal(item.status, CRK_OK);
    }
    return item;
}

int64_t message_number(struct slice record_bytes) {
    struct record record;
    crk_error err;
    assert_ok(record_decode(record_bytes, &record, &err), &err);
    assert_int_equal(record.body.size, TEST_BODY_SIZE);
    int64_t number = (int64_t)load_be64(record.body.data);
    uint8_t body[TEST_BODY_SIZE];
    fill_body(body, number);
    assert_memory_equal(record.body.data, body, sizeof body);
    return number;
}

const char *read_all(struct fixture *f, const char *topic) {
    static char text[1024];
    struct buf ranges = {0};
    struct store_reader *reader = store_reader_create(f->store, true);
    struct read_query query = {store_find_queue(f->store, slice_text(topic), 0), .count_max = 32,
                               .bytes_max = MIB, .scan_max = 800};
    struct read_result result = {0};
    int64_t last = -1;
    for (; result.outcome != READ_AT_END; query.offset = result.next_offset) {
        WAIT_UNTIL(store_read(reader, &query, &result, &(crk_error){0}) == CRK_OK);
        for (size_t i = 0; i < result.count; i++) {
            int64_t number = message_number(result.records[i]);
            if (last >= 0 && number != last + 1) buf_printf(&ranges, "-%jd,", (intmax_t)last);
            if (last < 0 || number != last + 1) buf_add_decimal(&ranges, number);
            last = number;
        }
    }
    if (last >= 0) buf_printf(&ranges, "-%jd", (intmax_t)last);
    snprintf(text, sizeof text, "%s", buf_text(&ranges));
    buf_free(&ranges);
    store_reader_free(reader);
    return text;
}

void change_meta(struct fixture *f, enum meta_op op, enum meta_kind kind, const char *key,
                 const char *value) {
    struct meta_batch batch = {0};
    crk_error err;
    meta_batch_add(&batch, op, kind, slice_text(key), slice_text(value));
    assert_ok(store_append_meta(f->store, &batch, NULL, &err), &err);
}

void overwrite_file(const char *path, int64_t position, size_t size, uint8_t byte) {
    struct file file;
    crk_error err;
    uint8_t *bytes = memset(mem_alloc(size), byte, size);
    assert_ok(file_open(&file, path, FILE_CREATE, &err), &err);
    assert_ok(file_write(&file, slice_of(bytes, size), position, &err), &err);
    file_close(&file);
    free(bytes);
}

void overwrite_log(const struct fixture *f, int64_t log_offset, size_t size, uint8_t byte) {
    int64_t position = log_offset % f->options.segment_size;
    overwrite_file(fixture_path(f, "commitlog/%020jd", (intmax_t)(log_offset - position)), position,
                   size, byte);
}
