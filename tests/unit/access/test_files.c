#include <stdlib.h>

#include "access/plain.h"
#include "access/users_json.h"
#include "common/base/log.h"
#include "unit.h"

static const char accounts[] = "globalWhiteRemoteAddresses:\n"
                               "  - 10.10.103.*\n"
                               "accounts:\n"
                               "  - &shop\n"
                               "    accessKey: shop-front\n"
                               "    secretKey: 12345678\n"
                               "    whiteRemoteAddress: 10.0.0.{1,2}\n"
                               "    defaultGroupPerm: SUB\n"
                               "    topicPerms:\n"
                               "      - orders=PUB|SUB\n"
                               "  - <<: *shop\n"
                               "    accessKey: operator\n"
                               "    admin: true\n";

static const char users[] =
    "{\"format\":1,\"version\":7,\"users\":[{\"username\":\"a\",\"password\":\"p\",\"policies\":["
    "{\"entries\":["
    "{\"resource\":\"*\",\"actions\":[\"Get\"],\"decision\":\"Allow\"},"
    "{\"resource\":\"Topic:*\",\"actions\":[\"All\"],\"decision\":\"Deny\"},"
    "{\"resource\":\"Topic:a*\",\"actions\":[\"Pub\"],\"decision\":\"Allow\"},"
    "{\"resource\":\"Topic:ab*\",\"actions\":[\"Pub\"],\"decision\":\"Deny\"},"
    "{\"resource\":\"Topic:ab\",\"actions\":[\"Pub\"],\"decision\":\"Allow\","
    "\"sourceIps\":[\"10.0.0.0/8\"]}]},"
    "{\"policyType\":\"Default\",\"entries\":["
    "{\"resource\":\"Topic:x\",\"actions\":[\"Pub\"],\"decision\":\"Allow\"},"
    "{\"resource\":\"Group:*\",\"actions\":[\"Sub\"],\"decision\":\"Allow\"}]}]}]}";

static bool allows(const struct user *user, enum access_resource type, const char *name,
                   unsigned actions, uint8_t network) {
    const struct entry *e =
        user_match(user, type, slice_text(name), actions, &(struct host){.ip = {network}});
    return e != NULL && !e->denies;
}

TEST(test_the_most_specific_custom_entry_decides_in_any_order) {
    struct rules *rules;
    crk_error err;
    uint64_t seed = 1;
    assert_ok(users_decode(slice_text(users), &rules, &err), &err);
    struct user *user = rules_find(rules, SLICE("a"));
    for (int i = 0; i < 200; i++) {
        struct entry *other = &user->entries[unit_random_below(&seed, user->entry_count)];
        struct entry first = user->entries[0];
        user->entries[0] = *other;
        *other = first;
        assert_true(allows(user, ACCESS_TOPIC, "ab", ACCESS_PUB, 10));
        assert_false(allows(user, ACCESS_TOPIC, "ab", ACCESS_PUB, 11));
        assert_false(allows(user, ACCESS_TOPIC, "abc", ACCESS_PUB, 10));
        assert_true(allows(user, ACCESS_TOPIC, "ac", ACCESS_PUB, 10));
        assert_false(allows(user, ACCESS_TOPIC, "ac", ACCESS_GET, 10));
        assert_false(allows(user, ACCESS_TOPIC, "x", ACCESS_PUB, 10));
        assert_true(allows(user, ACCESS_GROUP, "g", ACCESS_SUB, 10));
        assert_true(allows(user, ACCESS_CLUSTER, "c", ACCESS_GET, 10));
        assert_false(allows(user, ACCESS_CLUSTER, "c", ACCESS_UPDATE, 10));
    }
    rules_release(rules);
}

TEST(test_an_account_can_merge_another) {
    struct rules *rules = rules_create();
    crk_error err;
    assert_ok(plain_parse(slice_text(accounts), "f", rules, &err), &err);
    const struct user *merged = rules_find(rules, SLICE("operator"));
    assert_true(merged->is_super && !rules_find(rules, SLICE("shop-front"))->is_super);
    assert_string_equal(merged->secret, "12345678");
    assert_true(allows(merged, ACCESS_TOPIC, "orders", ACCESS_PUB, 1));
    rules_release(rules);
}

static void assert_refused(const char *text, const char *cause) {
    struct rules *rules = rules_create();
    crk_error err;
    assert_int_not_equal(plain_parse(slice_text(text), "f", rules, &err), CRK_OK);
    assert_contains(err.message, cause);
    assert_null(strstr(err.message, "hunter"));
    rules_release(rules);
}

TEST(test_an_error_names_its_line_and_no_secret) {
    assert_refused("accounts:\n- accessKey: someone\n  secretKey: hunter\n", "f:3: an account");
    assert_refused("accounts:\n- accessKey: someone\n\tsecretKey: hunter22\n", "f:3: not valid");
    assert_refused("accounts:\n- secretKey:hunter22\n", "f:2: an account must be");
    assert_refused("accounts:\n- accessKey: someone\n  accessKey: another\n", "f:3: accessKey is");
    assert_refused("accounts: hunter22\n", "f:1: accounts must be a list");
    assert_refused("\n\naccounts: \xff\n", "f:3: not valid");
    assert_refused("# nothing\n", "empty");
    assert_refused("accounts: [[[[[[[[[[[[[[[[[[[[\n", "16 levels");
    assert_refused("accounts:\n---\naccounts:\n", "one document");
    assert_refused("accounts:\n- &a {<<: *a}\n", "needs accessKey");
    struct buf text = {0};
    buf_add_text(&text, "accounts:\n- &a x\n");
    for (int i = 0; i <= PLAIN_ALIASES_MAX; i++) buf_add_text(&text, "- *a\n");
    assert_refused(buf_text(&text), "256 aliases");
    buf_free(&text);
}

static int read_accounts(struct slice text, struct rules **rules, crk_error *err) {
    *rules = rules_create();
    return plain_parse(text, "f", *rules, err);
}

static void check_mutations(struct slice sample,
                            int (*read)(struct slice, struct rules **, crk_error *),
                            void (*write)(const struct rules *, struct buf *)) {
    uint64_t seed = 1;
    size_t accepted = 0, size;
    for (int i = 0; i < 3000; i++) {
        uint8_t *text = unit_mutate(&seed, sample, &size);
        struct rules *rules = NULL, *again = NULL;
        struct buf first = {0}, second = {0};
        crk_error err;
        if (read(slice_of(text, size), &rules, &err) == CRK_OK) {
            accepted++;
            write(rules, &first);
            assert_ok(read(buf_slice(&first), &again, &err), &err);
            write(again, &second);
            assert_string_equal(buf_text(&first), buf_text(&second));
        }
        rules_release(rules);
        rules_release(again);
        buf_free(&first);
        buf_free(&second);
        free(text);
    }
    assert_true(accepted > 0);
}

TEST(test_whatever_is_read_is_written_back_unchanged) {
    log_set_level(LOG_LEVEL_ERROR);
    check_mutations(slice_text(accounts), read_accounts, plain_format);
    check_mutations(slice_text(users), users_decode, users_encode);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_most_specific_custom_entry_decides_in_any_order),
        cmocka_unit_test(test_an_account_can_merge_another),
        cmocka_unit_test(test_an_error_names_its_line_and_no_secret),
        cmocka_unit_test(test_whatever_is_read_is_written_back_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
