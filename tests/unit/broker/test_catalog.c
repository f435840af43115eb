#include <stdatomic.h>
#include <stdio.h>
#include <uv.h>

#include "broker/catalog/catalog.h"
#include "unit.h"

struct pair {
    int64_t value, negated;
};

static void put(struct catalog *catalog, const char *name, int64_t value) {
    char json[24];
    snprintf(json, sizeof json, "%jd", (intmax_t)value);
    catalog_put(catalog, slice_text(name), slice_text(json), &(struct pair){value, -value});
}

/* Frees the view. */
static void assert_view_is(struct catalog_view view, const char *expected) {
    struct buf out = {0};
    catalog_view_write(&view, &(struct json_writer){.out = &out}, NULL);
    assert_string_equal(buf_text(&out), expected);
    buf_free(&out);
    catalog_view_free(&view);
}

TEST(a_view_holds_only_what_was_put_since_in_the_order_of_change) {
    struct catalog *catalog = catalog_create(sizeof(struct pair));
    put(catalog, "a", 1);
    put(catalog, "b", 2);
    uint64_t seen = catalog_changes(catalog);
    put(catalog, "c", 3);
    put(catalog, "gone", 4);
    put(catalog, "a", 5);
    catalog_remove(catalog, SLICE("gone"));
    assert_view_is(catalog_view_since(catalog, seen), "{\"c\":3,\"a\":5}");
    assert_view_is(catalog_view_since(catalog, 0), "{\"b\":2,\"c\":3,\"a\":5}");
    assert_view_is(catalog_view_since(catalog, catalog_changes(catalog)), "{}");
    catalog_free(catalog);
}

TEST(a_view_is_untouched_by_later_changes) {
    struct catalog *catalog = catalog_create(sizeof(struct pair));
    put(catalog, "a", 1);
    struct catalog_view view = catalog_view_since(catalog, 0);
    put(catalog, "a", 2);
    catalog_free(catalog);
    assert_view_is(view, "{\"a\":1}");
}

static void count_call(void *context) {
    ++*(int *)context;
}

TEST(putting_the_same_or_removing_nothing_is_no_change) {
    struct catalog *catalog = catalog_create(sizeof(struct pair));
    int calls = 0;
    catalog_watch(catalog, count_call, &calls);
    put(catalog, "a", 1);
    put(catalog, "a", 1);
    catalog_remove(catalog, SLICE("b"));
    assert_int_equal(calls, 1);
    assert_int_equal(catalog_changes(catalog), 1);
    catalog_free(catalog);
}

struct race {
    struct catalog *catalog;
    atomic_bool over, faulty;
};

static void keep_reading(void *context) {
    struct race *race = context;
    while (!race->over) {
        struct pair pair;
        if (!catalog_find(race->catalog, SLICE("hot"), &pair) || pair.value != -pair.negated)
            race->faulty = true;
    }
}

TEST(readers_see_whole_configs_while_the_table_changes_and_grows) {
    enum { READERS = 3, CHANGES = 300 };
    struct race race = {.catalog = catalog_create(sizeof(struct pair))};
    put(race.catalog, "hot", 0);
    uv_thread_t readers[READERS];
    for (size_t i = 0; i < READERS; i++)
        assert_int_equal(uv_thread_create(&readers[i], keep_reading, &race), 0);
    for (int i = 1; i <= CHANGES; i++) {
        char name[16];
        snprintf(name, sizeof name, "n%d", i);
        put(race.catalog, name, i);
        put(race.catalog, "hot", i);
    }
    race.over = true;
    for (size_t i = 0; i < READERS; i++) uv_thread_join(&readers[i]);
    assert_false(race.faulty);
    assert_int_equal(catalog_count(race.catalog), CHANGES + 1);
    catalog_free(race.catalog);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_view_holds_only_what_was_put_since_in_the_order_of_change),
        cmocka_unit_test(a_view_is_untouched_by_later_changes),
        cmocka_unit_test(putting_the_same_or_removing_nothing_is_no_change),
        cmocka_unit_test(readers_see_whole_configs_while_the_table_changes_and_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
