#include "fixture.h"
#include "store/queue/queue_files.h"

static size_t open_count(const struct queue_file_cache *cache) {
    size_t count = 0;
    for (size_t i = 0; i < QUEUE_FILE_CACHE_SIZE; i++) count += cache->slots[i].file.path != NULL;
    return count;
}

static void read_entry(const struct queue_files *files, struct queue_file_cache *cache,
                       struct queue *queue, int64_t offset) {
    uint8_t entry[QUEUE_ENTRY_SIZE];
    size_t count = 1;
    crk_error err;
    assert_ok(queue_files_read(files, cache, queue, offset, true, entry, &count, &err), &err);
    assert_int_equal(queue_entry_decode(entry).log_offset, offset);
}

STORE_TEST(test_a_reader_closes_expired_files_when_it_opens_another) {
    struct queue_table table;
    struct queue_files files;
    struct queue_file_cache cache = {0};
    crk_error err;
    queue_table_init(&table);
    queue_files_init(&files, f->directory, 2L * QUEUE_ENTRY_SIZE);
    struct queue *queue = queue_table_get(&table, SLICE("T"), 0);
    for (int64_t i = 0; i < 8; i++)
        queue_add(queue, &(struct queue_entry){.log_offset = i, .size = 1});
    assert_ok(queue_files_write_tail(&files, queue, &err), &err);
    for (int64_t offset = 0; offset < 6; offset++) read_entry(&files, &cache, queue, offset);
    assert_int_equal(open_count(&cache), 3);

    queue->min = 5; /* The third file still has an entry. */
    read_entry(&files, &cache, queue, 6);
    assert_int_equal(open_count(&cache), 2);

    queue_file_cache_free(&cache);
    queue_files_free(&files);
    queue_table_free(&table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_STORE(test_a_reader_closes_expired_files_when_it_opens_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
