#include <stdlib.h>

#include "broker/clients/membership.h"
#include "unit.h"

#define SUB(topic, tags) "{'topic':'" topic "','subString':'" tags "'}"

struct fixture {
    struct membership m;
    struct group_policy policy;
    uint64_t now_ms;
    struct consumer_outcome outcome;
    crk_error err;
};

static void begin(struct fixture *f, bool strict) {
    *f = (struct fixture){.policy = {.strict = strict, .wants_notices = true}};
    membership_init(&f->m, (struct membership_limits){5, 3, 64 * (size_t)KIB});
}

static char *with_double_quotes(char *text) {
    for (char *c = text; (c = strchr(c, '\'')) != NULL;) *c = '"';
    return text;
}

static struct sender sender_on(const struct fixture *f, conn_id conn, const char *id) {
    return (struct sender){
        .link.conn = conn, .client_id = slice_text(id), .address = "here", .now_ms = f->now_ms};
}

/* A heartbeat for group "g". */
static int hear(struct fixture *f, conn_id conn, const char *id, const char *subscriptions) {
    char *body = with_double_quotes(mem_printf(
        "{'clientID':'%s','consumerDataSet':[{'groupName':'g','subscriptionDataSet':[%s]}]}", id,
        subscriptions));
    struct heartbeat heartbeat;
    assert_ok(heartbeat_parse(slice_text(body), &heartbeat, &f->err), &f->err);
    struct sender sender = sender_on(f, conn, id);
    int status = membership_hear_consumer(&f->m, &sender, heartbeat.consumers, f->policy,
                                          &f->outcome, &f->err);
    heartbeat_free(&heartbeat);
    free(body);
    return status;
}

static int hear_producer(struct fixture *f, conn_id conn, const char *id, const char *group) {
    struct sender sender = sender_on(f, conn, id);
    return membership_hear_producer(&f->m, &sender, slice_text(group), &f->err);
}

static const char *tags_for(struct fixture *f, conn_id conn, const char *topic) {
    const struct topic_subscription *s = membership_subscription(
        membership_group(&f->m, ROLE_CONSUMER, SLICE("g")), slice_text(topic), conn);
    return s != NULL ? s->expression : "none";
}

static void disconnect(struct fixture *f, conn_id conn) {
    for (struct member *member; (member = membership_any_on(&f->m, conn)) != NULL;)
        membership_remove(&f->m, member);
}

TEST(test_a_pull_gets_its_own_subscription_or_else_the_newest) {
    struct fixture f;
    begin(&f, false);
    hear(&f, 1, "a", "{'topic':'t','subString':'new','subVersion':9}," SUB("u", "x"));
    hear(&f, 2, "b", "{'topic':'t','subString':'old','subVersion':3}");
    assert_string_equal(tags_for(&f, 1, "t"), "new");
    assert_string_equal(tags_for(&f, 2, "t"), "old");
    assert_string_equal(tags_for(&f, 3, "t"), "new");
    assert_string_equal(tags_for(&f, 2, "u"), "x");
    disconnect(&f, 1);
    assert_string_equal(tags_for(&f, 3, "t"), "old");
    assert_string_equal(tags_for(&f, 2, "u"), "none");
    membership_free(&f.m);
    assert_int_equal(f.m.subscription_bytes, 0);
}

TEST(test_a_group_changes_on_join_leave_and_new_topics_only) {
    struct fixture f;
    begin(&f, false);
    hear(&f, 1, "a", SUB("t", "x"));
    hear(&f, 2, "b", SUB("t", "x"));
    assert_non_null(membership_take_changed(&f.m));
    hear(&f, 1, "a", SUB("t", "y"));
    assert_null(membership_take_changed(&f.m));
    hear(&f, 1, "a", SUB("u", "y"));
    assert_non_null(membership_take_changed(&f.m));
    disconnect(&f, 1);
    assert_non_null(membership_take_changed(&f.m));
    disconnect(&f, 2);
    assert_null(membership_take_changed(&f.m));
    assert_null(membership_group(&f.m, ROLE_CONSUMER, SLICE("g")));
    membership_free(&f.m);
}

TEST(test_a_strict_group_refuses_a_conflict_and_reports_it_once) {
    struct fixture f;
    begin(&f, true);
    hear(&f, 1, "a", SUB("t", "x"));
    assert_int_equal(hear(&f, 2, "b", SUB("t", "y")), RESULT_NO_PERMISSION);
    assert_true(f.outcome.new_conflict);
    assert_contains(f.err.message, "on topic t, b has [y] and a has [x]");
    assert_int_equal(hear(&f, 2, "b", SUB("u", "x")), RESULT_NO_PERMISSION);
    assert_false(f.outcome.new_conflict);
    assert_int_equal(f.m.member_count, 1);
    membership_free(&f.m);
}

TEST(test_joining_with_no_subscription_is_no_way_round_a_strict_group) {
    struct fixture f;
    begin(&f, true);
    hear(&f, 1, "a", SUB("t", "x"));
    assert_int_equal(hear(&f, 2, "b", ""), CRK_OK);
    assert_int_equal(hear(&f, 2, "b", SUB("t", "y")), RESULT_NO_PERMISSION);
    assert_null(membership_any_on(&f.m, 2));
    membership_free(&f.m);
}

TEST(test_tag_order_retry_topics_and_a_members_own_change_are_no_conflict) {
    struct fixture f;
    begin(&f, true);
    hear(&f, 1, "a", SUB("t", "x||y") "," SUB("%RETRY%g", "*"));
    assert_int_equal(hear(&f, 2, "b", SUB("t", "y || x || y")), CRK_OK);
    assert_int_equal(hear(&f, 2, "b", SUB("t", "z")), CRK_OK);
    assert_int_equal(hear(&f, 3, "c", SUB("t", "z")), CRK_OK);
    disconnect(&f, 3);
    assert_int_equal(hear(&f, 4, "a", SUB("t", "reconnected")), CRK_OK);
    assert_false(f.outcome.new_conflict);
    membership_free(&f.m);
}

TEST(test_a_heartbeat_postpones_expiry) {
    struct fixture f;
    begin(&f, false);
    hear(&f, 1, "a", "");
    f.now_ms = 10;
    hear_producer(&f, 2, "b", "p");
    f.now_ms = 20;
    hear(&f, 1, "a", "");
    assert_int_equal(membership_longest_silent(&f.m)->heard_ms, 10);
    disconnect(&f, 2);
    assert_int_equal(membership_longest_silent(&f.m)->heard_ms, 20);
    membership_free(&f.m);
}

TEST(test_producers_are_found_in_turn_and_by_their_latest_connection) {
    struct fixture f;
    begin(&f, false);
    hear_producer(&f, 1, "a", "p");
    hear_producer(&f, 1, "a", "q");
    hear_producer(&f, 2, "a", "p");
    struct member_group *group = membership_group(&f.m, ROLE_PRODUCER, SLICE("p"));
    for (conn_id turn = 0; turn < 4; turn++)
        assert_int_equal(membership_next_in_turn(group)->link.conn, 1 + turn % 2);
    assert_int_equal(membership_producer_with_id(&f.m, SLICE("a"))->link.conn, 2);
    disconnect(&f, 2);
    assert_int_equal(membership_producer_with_id(&f.m, SLICE("a"))->link.conn, 1);
    disconnect(&f, 1);
    assert_null(membership_producer_with_id(&f.m, SLICE("a")));
    membership_free(&f.m);
}

TEST(test_limits_refuse_newcomers_and_keep_members) {
    struct fixture f;
    begin(&f, false);
    for (conn_id conn = 1; conn <= 3; conn++) hear(&f, conn, "a", SUB("t", "x"));
    assert_int_equal(hear(&f, 4, "a", ""), CRK_ELIMIT);
    assert_int_equal(hear_producer(&f, 1, "a", "p"), CRK_OK);
    assert_int_equal(hear_producer(&f, 2, "a", "p"), CRK_OK);
    assert_int_equal(hear_producer(&f, 3, "a", "p"), CRK_ELIMIT);
    assert_int_equal(hear(&f, 1, "a", SUB("t", "y")), CRK_OK);
    char *huge = mem_printf(SUB("t", "%050000d"), 1);
    assert_int_equal(hear(&f, 1, "a", huge), CRK_ELIMIT);
    assert_string_equal(tags_for(&f, 1, "t"), "y");
    free(huge);
    membership_free(&f.m);
}

TEST(test_a_damaged_heartbeat_is_refused_or_is_well_formed) {
    static const char marks[] = "{}[]\",:09-\\ax";
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char *body = with_double_quotes(mem_strdup(
            "{'clientID':'c','producerDataSet':[{'groupName':'p'}],'consumerDataSet':[{'groupName':"
            "'g','consumeType':1,'messageModel':0,'consumeFromWhere':4,'subscriptionDataSet':[{"
            "'topic':'t','subString':'a||b','subVersion':'1','expressionType':'TAG'}]}]}"));
        for (size_t left = 1 + unit_random_below(&seed, 3); left > 0; left--)
            body[unit_random_below(&seed, strlen(body))] =
                marks[unit_random_below(&seed, sizeof marks - 1)];
        struct heartbeat h;
        crk_error err;
        if (heartbeat_parse(slice_text(body), &h, &err) != CRK_OK) {
            assert_contains(err.message, "heartbeat");
        } else if (h.consumer_count > 0) {
            assert_true(h.consumers->group.size > 0);
            assert_in_range(h.consumers->style.type, 0, CONSUME_TYPE_COUNT - 1);
            assert_in_range(h.consumers->style.model, 0, MODEL_COUNT - 1);
            assert_in_range(h.consumers->style.from_where, 0, CONSUME_FROM_COUNT - 1);
        }
        heartbeat_free(&h);
        free(body);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_pull_gets_its_own_subscription_or_else_the_newest),
        cmocka_unit_test(test_a_group_changes_on_join_leave_and_new_topics_only),
        cmocka_unit_test(test_a_strict_group_refuses_a_conflict_and_reports_it_once),
        cmocka_unit_test(test_joining_with_no_subscription_is_no_way_round_a_strict_group),
        cmocka_unit_test(test_tag_order_retry_topics_and_a_members_own_change_are_no_conflict),
        cmocka_unit_test(test_a_heartbeat_postpones_expiry),
        cmocka_unit_test(test_producers_are_found_in_turn_and_by_their_latest_connection),
        cmocka_unit_test(test_limits_refuse_newcomers_and_keep_members),
        cmocka_unit_test(test_a_damaged_heartbeat_is_refused_or_is_well_formed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
