#include <stdio.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/protocol/names.h"
#include "namesrv/route_json.h"
#include "unit.h"

enum { READ_WRITE = PERM_READ | PERM_WRITE };

static struct routes routes;
static struct registered_topic topics[2];
static crk_error err;

static struct registration broker(const char *name, int64_t id, const char *address) {
    topics[0] = (struct registered_topic){SLICE("orders"), {4, 4, READ_WRITE, 0}};
    topics[1] = (struct registered_topic){SLICE("other"), {4, 4, READ_WRITE, 0}};
    return (struct registration){
        .cluster = SLICE("cluster"),
        .name = slice_text(name),
        .address = slice_text(address),
        .id = id,
        .timeout_ms = BROKER_TIMEOUT_DEFAULT_MS,
        .topics = topics,
        .topic_count = ARRAY_SIZE(topics),
    };
}

static struct member *enrol(struct registration r, uint64_t connection, uint64_t now_ms) {
    struct member *member;
    assert_ok(routes_register(&routes, &r, connection, now_ms, &member, &err), &err);
    return member;
}

static const struct route_entry *orders_of(const struct member *member) {
    return table_get(&member->set->entries, SLICE("orders"));
}

static void note_abandoned(void *context, uint64_t connection) {
    *(uint64_t *)context = connection;
}

static void start_afresh(void) {
    assert_ok(log_open(&(struct log_options){.level = LOG_LEVEL_ERROR}, &err), &err);
    if (routes.members.next != NULL) routes_free(&routes);
    routes_init(&routes);
}

TEST(test_broker_expires_exactly_at_its_deadline_unless_renewed) {
    start_afresh();
    uint64_t abandoned = 0;
    struct member *member = enrol(broker("a", 0, "a:1"), 7, 1000);
    assert_int_equal(routes_expire(&routes, 120999, note_abandoned, &abandoned), 121000);
    routes_renew(member, 120999);
    assert_int_equal(routes_expire(&routes, 240998, note_abandoned, &abandoned), 240999);
    assert_int_equal(abandoned, 0);
    assert_int_equal(routes_expire(&routes, 240999, note_abandoned, &abandoned), ROUTES_NEVER);
    assert_int_equal(abandoned, 7);
    assert_int_equal(routes.topics.count + routes.sets.count, 0);
}

TEST(test_connection_shared_with_a_live_broker_is_kept) {
    start_afresh();
    uint64_t abandoned = 0;
    enrol(broker("a", 0, "a:1"), 7, 0);
    enrol(broker("b", 0, "b:1"), 7, 1);
    routes_expire(&routes, BROKER_TIMEOUT_DEFAULT_MS, note_abandoned, &abandoned);
    assert_int_equal(routes.member_count, 1);
    assert_int_equal(abandoned, 0);
}

TEST(test_late_close_of_an_old_connection_leaves_the_reconnected_broker) {
    start_afresh();
    enrol(broker("a", 0, "a:1"), 1, 0);
    enrol(broker("a", 0, "a:1"), 2, 0);
    routes_drop_connection(&routes, 1);
    assert_int_equal(routes.member_count, 1);
    routes_drop_connection(&routes, 2);
    assert_int_equal(routes.member_count, 0);
}

TEST(test_promoted_slave_replaces_the_master_and_the_stale_master_is_ignored) {
    start_afresh();
    enrol(broker("a", 0, "old:1"), 1, 0);
    enrol(broker("a", 1, "new:1"), 2, 0);
    struct registration promotion = broker("a", 0, "new:1");
    promotion.version.state_version = 1;
    struct member *master = enrol(promotion, 2, 0);
    assert_int_equal(routes.member_count, 1);
    assert_null(enrol(broker("a", 0, "old:1"), 1, 0));
    routes_drop_connection(&routes, 1);
    assert_ptr_equal(replica_set_lowest(table_get(&routes.sets, SLICE("a"))), master);
    assert_int_equal(orders_of(master)->perm, READ_WRITE);
}

TEST(test_wiped_permission_lasts_until_the_version_changes) {
    start_afresh();
    struct registration r = broker("a", 0, "a:1");
    replica_set_allow_writes(enrol(r, 1, 0)->set, false);
    assert_int_equal(orders_of(enrol(r, 1, 0))->perm, PERM_READ);
    r.version.counter++;
    assert_int_equal(orders_of(enrol(r, 1, 0))->perm, READ_WRITE);
}

TEST(test_change_missed_earlier_is_taken_under_a_known_version) {
    start_afresh();
    struct registration r = broker("a", 0, "a:1");
    enrol(r, 1, 0);
    topics[0].config.write_count = 8;
    assert_int_equal(orders_of(enrol(r, 1, 0))->registered.write_count, 8);
}

TEST(test_thousand_brokers_with_a_hundred_thousand_topics_come_and_go) {
    enum { BROKERS = 1000, TOPICS_EACH = 100 };
    start_afresh();
    char names[TOPICS_EACH][24];
    struct registered_topic listed[TOPICS_EACH + 1] = {[TOPICS_EACH] = {.name = SLICE("shared")}};
    for (unsigned b = 0; b < BROKERS; b++) {
        for (unsigned t = 0; t < TOPICS_EACH; t++) {
            snprintf(names[t], sizeof names[t], "%u-%u", b, t);
            listed[t].name = slice_text(names[t]);
        }
        struct registration r = broker(names[0], 0, names[1]);
        r.topics = listed;
        r.topic_count = ARRAY_SIZE(listed);
        enrol(r, b, 0);
    }
    assert_int_equal(routes.topics.count, BROKERS * TOPICS_EACH + 1);

    struct buf body = {0};
    struct json *route;
    route_json_topic(&body, table_get(&routes.topics, SLICE("shared")), &(struct route_view){0});
    assert_ok(json_parse(buf_slice(&body), &route, &err), &err);
    assert_int_equal(json_count(json_get(route, "queueDatas")), BROKERS);
    json_free(route);
    buf_free(&body);
    for (unsigned b = 0; b < BROKERS; b++) routes_drop_connection(&routes, b);
    assert_int_equal(routes.topics.count + routes.entry_count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_broker_expires_exactly_at_its_deadline_unless_renewed),
        cmocka_unit_test(test_connection_shared_with_a_live_broker_is_kept),
        cmocka_unit_test(test_late_close_of_an_old_connection_leaves_the_reconnected_broker),
        cmocka_unit_test(test_promoted_slave_replaces_the_master_and_the_stale_master_is_ignored),
        cmocka_unit_test(test_wiped_permission_lasts_until_the_version_changes),
        cmocka_unit_test(test_change_missed_earlier_is_taken_under_a_known_version),
        cmocka_unit_test(test_thousand_brokers_with_a_hundred_thousand_topics_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
