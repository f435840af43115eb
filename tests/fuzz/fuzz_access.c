/* plain_acl.yml, and ACL 2.0's users and policies, which requests, the file and replication all
 * carry in one form. Rules that were accepted decide the same once written out and read again. */
#include "access/plain.h"
#include "access/users_json.h"
#include "fuzz.h"

static const struct host hosts[] = {
    {.ip = {10, 0, 0, 1}}, {.ip = {192, 168, 1, 200}}, {.ip = {0xFE, 0x80, [15] = 1}, .v6 = true}};

static bool allows(const struct user *user, const struct resource *r, unsigned action,
                   const struct host *from) {
    const struct entry *entry = user_match(user, r->type, r->name, action, from);
    return entry != NULL && !entry->denies && (entry->actions & (action | ACTION_ALL)) != 0;
}

static void check_decisions(const struct user *a, const struct user *b, const struct resource *r) {
    for (size_t i = 0; i < ARRAY_SIZE(hosts); i++)
        for (unsigned action = ACCESS_PUB; action <= ACCESS_CREATE; action <<= 1)
            CRK_ASSERT(allows(a, r, action, &hosts[i]) == allows(b, r, action, &hosts[i]));
}

static void check_addresses(const struct addresses *a, const struct addresses *b) {
    CRK_ASSERT(a->range_count <= ADDRESS_RANGES_MAX);
    for (size_t i = 0; i < ARRAY_SIZE(hosts); i++)
        CRK_ASSERT(addresses_contain(a, &hosts[i]) == addresses_contain(b, &hosts[i]));
}

static void check_user(const struct user *a, const struct user *b) {
    CRK_ASSERT(b != NULL && strcmp(a->secret, b->secret) == 0);
    CRK_ASSERT(a->is_super == b->is_super && a->is_disabled == b->is_disabled);
    check_addresses(&a->whitelist, &b->whitelist);
    check_decisions(a, b, &(struct resource){REACH_NAME, ACCESS_TOPIC, SLICE("unlisted")});
    check_decisions(a, b, &(struct resource){REACH_NAME, ACCESS_GROUP, SLICE("unlisted")});
    for (size_t i = 0; i < MIN(a->entry_count, 16); i++)
        if (a->entries[i].resource.name.size > 0) check_decisions(a, b, &a->entries[i].resource);
}

static void check_same(const struct rules *a, const struct rules *b) {
    CRK_ASSERT(a->users.count == b->users.count);
    check_addresses(&a->whitelist, &b->whitelist);
    TABLE_FOR_EACH (entry, &a->users) check_user(entry->value, rules_find(b, entry->key));
}

static void check_accounts(struct slice text) {
    struct rules *rules = rules_create(), *again = rules_create();
    struct buf out = {0};
    crk_error err;
    if (fuzz_ok(plain_parse(text, "plain_acl.yml", rules, &err), &err)) {
        plain_format(rules, &out);
        CRK_ASSERT(plain_parse(buf_slice(&out), "again", again, &err) == CRK_OK);
        check_same(rules, again);
    }
    buf_free(&out);
    rules_release(rules);
    rules_release(again);
}

static void check_users(struct slice text) {
    struct rules *rules, *again;
    struct buf out = {0};
    crk_error err;
    if (!fuzz_ok(users_decode(text, &rules, &err), &err)) return;
    users_encode(rules, &out);
    CRK_ASSERT(users_decode(buf_slice(&out), &again, &err) == CRK_OK);
    check_same(rules, again);
    buf_free(&out);
    rules_release(rules);
    rules_release(again);
}

void fuzz_one(struct slice input) {
    check_accounts(input);
    check_users(input);
}

void fuzz_seeds(void) {
    fuzz_seed(SLICE("globalWhiteRemoteAddresses:\n- 10.0.0.{1,2}\n- 192.168.1-9.*\n- fe80::/64\n"
                    "accounts:\n"
                    "- &base\n  accessKey: billing\n  secretKey: \"1234567\\u00e9\"\n"
                    "  whiteRemoteAddress: 10.0.0.1,10.0.0.3\n  defaultTopicPerm: DENY\n"
                    "  defaultGroupPerm: SUB\n  topicPerms:\n  - orders=PUB|SUB\n"
                    "  groupPerms: [g=DENY]\n"
                    "- <<: *base\n  accessKey: operator\n  admin: true\n"
                    "dataVersion:\n- {counter: 1, timestamp: 2}\n"));
    fuzz_seed(SLICE("{\"format\":1,\"version\":5,\"users\":[{\"username\":\"billing\","
                    "\"password\":\"secret\",\"userType\":\"Normal\",\"userStatus\":\"enable\","
                    "\"policies\":[{\"policyType\":\"Custom\",\"entries\":["
                    "{\"resource\":\"Topic:order*\",\"actions\":[\"Pub\",\"Sub\"],"
                    "\"sourceIps\":[\"10.0.0.0/8\",\"fe80::1\"],\"decision\":\"Allow\"},"
                    "{\"resource\":\"Group:g\",\"actions\":[\"All\"],\"decision\":\"Deny\"}]},"
                    "{\"policyType\":\"Default\",\"entries\":[{\"resource\":\"*\","
                    "\"actions\":[\"Get\"],\"decision\":\"Allow\"}]}]}]}"));
}
