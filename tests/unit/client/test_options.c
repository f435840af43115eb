#include <stdio.h>
#include <stdlib.h>

#include "client/core/options.h"
#include "fixture.h"

TEST(test_options_are_set_by_name_in_any_of_three_ways) {
    crk_options *o = crk_options_new();
    assert_int_equal(crk_options_set(o, "messageModel", "broadcasting"), CRK_OK);
    assert_int_equal(crk_options_set(o, "pullBatchSize", "64"), CRK_OK);
    assert_int_equal(crk_options_set_int(o, "consumeTimestampMillis", INT64_MAX), CRK_OK);
    assert_int_equal(crk_options_set_bool(o, "autoCommit", false), CRK_OK);
    assert_int_equal(o->message_model, MODEL_BROADCASTING);
    assert_int_equal(o->pull_batch_count, 64);
    assert_true(o->consume_from_ms == INT64_MAX);
    assert_false(o->auto_commit);
    crk_options_free(o);
}

TEST(test_a_bad_option_is_refused_with_its_cause_and_changes_nothing) {
    crk_options *o = crk_options_new();
    assert_refused(crk_options_set(o, "sendMsgTimout", "1"), "did you mean sendMsgTimeout?");
    assert_refused(crk_options_set(o, "", "1"), "there is no option \"\"");
    assert_refused(crk_options_set_int(o, "pullBatchSize", 0), "pullBatchSize: \"0\" is not");
    assert_refused(crk_options_set_bool(o, "pullBatchSize", true), "1..1024");
    assert_refused(crk_options_set(o, "compressType", "gzip"), "ZLIB|LZ4|ZSTD");
    assert_refused(crk_options_set(o, "namespace", "a%b"), "namespace: use");
    assert_refused(crk_options_set(o, "instanceName", "../up"), "instanceName: use");
    assert_refused(crk_options_set(o, "traceTopic", "a b"), "illegal characters");
    assert_refused(crk_options_set(NULL, "orderly", "true"), "NULL");
    assert_refused(crk_options_set(o, NULL, "true"), "NULL");
    assert_refused(crk_options_set(o, "orderly", NULL), "NULL");
    assert_int_equal(o->pull_batch_count, 32);
    assert_string_equal(o->name_space, "");
    crk_options_free(o);
    crk_options_free(NULL);
}

static size_t select_first(void *context, const crk_queues *queues, const crk_message *message) {
    (void)context, (void)queues, (void)message;
    return 0;
}

static crk_verdict commit(void *context, const crk_message *message) {
    (void)context, (void)message;
    return CRK_COMMIT;
}

TEST(test_a_copy_outlives_its_original) {
    int one, other;
    crk_options *o = options_copy(NULL);
    assert_int_equal(crk_options_set(o, "namespace", "shop"), CRK_OK);
    crk_options_set_selector(o, select_first, &one);
    crk_options_set_checker(o, commit, &other);
    crk_options *copy = options_copy(o);
    crk_options_free(o);
    assert_string_equal(copy->name_space, "shop");
    assert_contains(copy->offset_directory, "/.rocketmq_offsets");
    assert_true(copy->select == select_first && copy->select_context == &one);
    assert_true(copy->check == commit && copy->check_context == &other);
    crk_options_free(copy);
}

static void add_values(struct buf *out, const struct setting *s) {
    if (s->type == SETTING_INT) {
        buf_printf(out, "%jd..", (intmax_t)s->min);
        if (s->max < INT32_MAX) buf_add_decimal(out, s->max);
    } else if (s->type == SETTING_CHOICE) {
        for (struct slice rest = slice_text(s->choices), choice; slice_split(&rest, '|', &choice);)
            buf_printf(out, "%.*s%s", SLICE_ARG(choice), rest.size > 0 ? ", " : "");
    } else {
        buf_add_text(out, s->type == SETTING_BOOL ? "true, false" : "text");
    }
}

static void add_table(struct buf *out, const char *heading, size_t first, size_t count) {
    buf_printf(out, "\n| %s | Default | Values | Meaning |\n|---|---|---|---|\n", heading);
    for (const struct setting *s = options_schema.rows + first; count-- > 0; s++) {
        buf_printf(out, "| `%s` | %s | ", s->key, s->initial[0] != '\0' ? s->initial : "none");
        add_values(out, s);
        buf_printf(out, " | %s |\n", s->help);
    }
}

#define ONE(...) 1,
#define COUNT(LIST) sizeof((char[]){LIST(ONE)})

TEST(test_the_manual_has_the_options_as_they_are) {
    struct buf tables = {0}, manual = {0};
    size_t common = COUNT(COMMON_OPTIONS) + COUNT(PROTECTION_OPTIONS),
           producer = COUNT(PRODUCER_OPTIONS);
    add_table(&tables, "All handles", 0, common);
    add_table(&tables, "Producers", common, producer);
    add_table(&tables, "Consumers", common + producer,
              options_schema.row_count - common - producer);

    FILE *file = fopen(MANUAL, "r");
    assert_non_null(file);
    for (int c; (c = getc(file)) != EOF;) buf_add_u8(&manual, (uint8_t)c);
    fclose(file);
    const char *found = strstr(buf_text(&manual), buf_text(&tables));
    bool matches = found != NULL && found[tables.size] != '|';
    if (!matches) printf("%s should have:\n%s\n", MANUAL, buf_text(&tables));
    buf_free(&tables);
    buf_free(&manual);
    assert_true(matches);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_options_are_set_by_name_in_any_of_three_ways),
        cmocka_unit_test(test_a_bad_option_is_refused_with_its_cause_and_changes_nothing),
        cmocka_unit_test(test_a_copy_outlives_its_original),
        cmocka_unit_test(test_the_manual_has_the_options_as_they_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
