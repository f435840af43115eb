/* fixture.h: a store with small files in a temporary directory, and ways to hurt it. */
#ifndef CROCKET_TESTS_STORE_FIXTURE_H
#define CROCKET_TESTS_STORE_FIXTURE_H

#include "common/base/file.h"
#include "store/append.h"
#include "store/meta.h"
#include "store/read.h"
#include "unit.h"

enum { TEST_SEGMENT_SIZE = 64 * KIB, TEST_ENTRIES_PER_FILE = 50, TEST_BODY_SIZE = 300 };

struct fixture {
    char *directory;
    struct store_options options;
    struct store *store;
};

/* Defines a test that receives a fixture with an open store. */
#define STORE_TEST(name)                                                                           \
    static void name##_body(struct fixture *f);                                                    \
    static void name(void **state) {                                                               \
        name##_body(*state);                                                                       \
    }                                                                                              \
    static void name##_body(struct fixture *f)
#define WITH_STORE(name) cmocka_unit_test_setup_teardown(name, fixture_setup, fixture_teardown)

int fixture_setup(void **state);
int fixture_teardown(void **state);

void fixture_open(struct fixture *f);
void fixture_close(struct fixture *f);
/* Leaves the files as kill -9 would: the store is closed with every change to them failing. */
void fixture_kill(struct fixture *f);
/* A path under the store's root, valid until the next call. */
const char *fixture_path(const struct fixture *f, const char *format, ...) CRK_PRINTF(2, 3);

/* Message `number` has a body that only it has, and the tag "even" or "odd". */
void fill_body(uint8_t body[TEST_BODY_SIZE], int64_t number);
void add_message(struct fixture *f, struct append_batch *batch, const char *topic, int32_t queue,
                 int64_t number, bool joined);
struct append_item send_message(struct fixture *f, const char *topic, int32_t queue,
                                int64_t number);
/* Sends first..end - 1 to queue 0, and returns the last one. */
struct append_item send_range(struct fixture *f, const char *topic, int64_t first, int64_t end);
int64_t message_number(struct slice record_bytes);
/* The numbers of all messages in queue 0, as in "0-4,6-9". Waits for any rebuild. Valid until the
 * next call. */
const char *read_all(struct fixture *f, const char *topic);

void change_meta(struct fixture *f, enum meta_op op, enum meta_kind kind, const char *key,
                 const char *value);

void overwrite_file(const char *path, int64_t position, size_t size, uint8_t byte);
void overwrite_log(const struct fixture *f, int64_t log_offset, size_t size, uint8_t byte);

/* Fails calls of one kind on paths that contain `path_part`, until stop_failing. */
void start_failing(enum file_op op, const char *path_part, int cause);
void stop_failing(void);

/* Polls for up to ten seconds. */
#define WAIT_UNTIL(condition)                                                                      \
    for (int waited_ms = 0; !(condition); waited_ms++) wait_a_moment(waited_ms, #condition)
void wait_a_moment(int waited_ms, const char *what);

#endif
