/* print.c: the commands that read through queues. None moves a group's offsets. */
#include <stdlib.h>

#include "../output.h"
#include "admin/message_json.h"
#include "client/pull.h"
#include "common/base/table.h"
#include "common/net/address.h"
#include "common/protocol/body.h"
#include "common/protocol/properties.h"
#include "show.h"

#define QUEUE_RULE "--------------------------------------------------------\n"

enum { JSON_SIZE_MAX = 256 * MIB, TAGS_MAX = 100000 };

struct listing {
    const struct invocation *in;
    struct browse browse;
    const char *charset;
    bool hides_messages, hides_bodies, counts_tags;
    size_t queues;
    int64_t count;
    struct table tags; /* Of struct tag_count. */
    struct buf scratch;
    struct failures failures;
    crk_error limit; /* Set if one ended the listing. */
};

struct tag_count {
    struct slice tag;
    int64_t count;
};

/* In the form of Java's MessageExt, without its list of the body's bytes as numbers. */
static void print_header(const char *broker, const struct record *r, struct slice offset_id) {
    char born[ADDRESS_TEXT_SIZE], stored[ADDRESS_TEXT_SIZE];
    print("MessageExt [brokerName=%s, queueId=%d, storeSize=%zu, queueOffset=%jd, sysFlag=%d, "
          "bornTimestamp=%jd, bornHost=/%s, storeTimestamp=%jd, storeHost=/%s, msgId=%.*s, "
          "commitLogOffset=%jd, bodyCRC=%u, reconsumeTimes=%d, preparedTransactionOffset=%jd, "
          "toString()=Message{topic='%.*s', flag=%d, properties=",
          broker, r->queue_id, r->bytes.size, (intmax_t)r->queue_offset, r->sys_flag,
          (intmax_t)r->born_ms, host_format(&r->born_host, born), (intmax_t)r->store_ms,
          host_format(&r->store_host, stored), SLICE_ARG(offset_id), (intmax_t)r->log_offset,
          r->body_crc, r->reconsume_times, (intmax_t)r->prepared_offset, SLICE_ARG(r->topic),
          r->flag);
    show_properties(r->properties);
    print("}]");
}

static void print_message(struct listing *l, const char *broker, const struct record *record) {
    char id[MESSAGE_ID_SIZE_MAX];
    struct slice user_id = message_user_id(record, id), body = SLICE("NOT PRINT BODY");
    crk_error err;
    int status = l->hides_bodies
                     ? CRK_OK
                     : body_unpack(record, BODY_SIZE_MAX_DEFAULT, &l->scratch, &body, &err);
    print("MSGID: %.*s ", SLICE_ARG(user_id));
    print_header(broker, record, message_offset_id(record, id));
    print(" BODY: ");
    if (status == CRK_OK) show_body(body, l->hides_bodies ? NULL : l->charset);
    print("\n");
    failures_note(&l->failures, status, "cannot show that body", &err);
}

static void count_tag(struct listing *l, struct slice tag) {
    if (tag.size == 0) return;
    struct tag_count *entry = table_get(&l->tags, tag);
    if (entry == NULL) table_put(&l->tags, tag, entry = mem_alloc(sizeof *entry));
    entry->count++;
    if (l->tags.count > TAGS_MAX)
        error_set(&l->limit, CRK_ELIMIT, "there are more than %d different tags", TAGS_MAX);
}

static bool visit(void *context, const struct route_queue *queue, const struct record *record) {
    struct listing *l = context;
    l->count++;
    if (l->counts_tags) count_tag(l, properties_get(record->properties, PROPERTY_TAGS));
    if (l->hides_messages) {
        print_progress(l->count, -1, "messages read");
    } else if (output_is_json()) {
        message_write_json(json_out(), NULL, queue->broker->name, record,
                           l->hides_bodies ? 0 : MESSAGE_WHOLE_BODY);
        if (json_out()->out->size > JSON_SIZE_MAX)
            error_set(&l->limit, CRK_ELIMIT, "the JSON has passed %d MiB: narrow the range",
                      JSON_SIZE_MAX / MIB);
    } else {
        print_message(l, queue->broker->name, record);
    }
    return l->limit.code == CRK_OK;
}

static int run_listing(struct listing *l, crk_error *err) {
    struct browse *b = &l->browse;
    if (b->end_ms > 0 && b->begin_ms > b->end_ms)
        return crk_fail(err, CRK_EINVAL, "--beginTimestamp is later than -e");
    b->topic = flag_slice(l->in, 't');
    b->visit = visit;
    b->context = l;
    json_begin_array(json_out(), "messages");
    int status = admin_messages_browse(l->in->remoting, b, err);
    json_end_array(json_out());
    json_add_int(json_out(), "count", l->count);
    buf_free(&l->scratch);
    if (status != CRK_OK) return status;
    if (l->limit.code != CRK_OK) return (*err = l->limit).code;
    if (l->count == 0) print_problem("no messages");
    return failures_verdict(&l->failures, "messages", err);
}

static int consume_messages(const struct invocation *in, crk_error *err) {
    int32_t queue_id = flag_given(in, 'i') ? (int32_t)flag_number(in, 'i') : ANY_QUEUE;
    struct listing l = {in, .browse = {.group = flag_slice(in, 'g'),
                                       .choice = {flag_slice(in, 'b'), queue_id},
                                       .offset = flag_number(in, 'o'),
                                       .begin_ms = flag_number(in, 's'),
                                       .end_ms = flag_number(in, 'e'),
                                       .count_max = flag_number(in, 'c')}};
    int status = run_listing(&l, err);
    if (l.count == l.browse.count_max && !flag_given(in, 'c'))
        print_problem("stopped after %jd messages; -c sets the limit", (intmax_t)l.count);
    return status;
}

static const struct flag consume_message_flags[] = {
    {'t', "topic", FLAG_TEXT, "The topic.", .required = true},
    {'b', "brokerName", FLAG_TEXT, .help = "Only this broker."},
    {'i', "queueId", FLAG_INT, "Only this queue.", .needs = 'b', .max = INT32_MAX},
    {'o', "offset", FLAG_INT, "The offset to start at.", .needs = 'i', .max = INT64_MAX},
    {'s', "beginTimestamp", FLAG_TIME, .help = "Only messages stored at this time or later."},
    {'e', "endTimestamp", FLAG_TIME, .help = "Only messages stored at this time or earlier."},
    {'c', "MessageNumber", FLAG_INT, "The most to print.", "128", .min = 1, .max = INT64_MAX},
    {'g', "consumerGroup", FLAG_TEXT, "The group to read as.", .initial = "TOOLS_CONSUMER"},
};

const struct command consume_message_command = {
    "consumeMessage", "Prints a topic's messages, without moving any group's offsets.",
    consume_messages, COMMAND_FLAGS(consume_message_flags),
    .example = "-t Orders -c 10\n-t Orders -b broker-a -i 0 -o 1200"};

/* For the flags that printMsg and printMsgByQueue share. */
static int run_filtered(struct listing *l, crk_error *err) {
    const struct invocation *in = l->in;
    struct subscription *tags = NULL;
    l->charset = flag_text(in, 'c');
    l->hides_bodies = !flag_number(in, 'd');
    int status = charset_check(l->charset, err);
    if (status == CRK_OK)
        status = subscription_new(flag_text(in, 't'), flag_text(in, 's'), false, 0, &tags, err);
    if (status != CRK_OK) return status;
    l->browse.tags = tags;
    l->browse.begin_ms = flag_number(in, 'b');
    l->browse.end_ms = flag_number(in, 'e');
    l->browse.count_max = INT64_MAX;
    status = run_listing(l, err);
    subscription_free(tags);
    return status;
}

#define FILTER_FLAGS                                                                               \
    {'t', "topic", FLAG_TEXT, "The topic.", .required = true},                                     \
        {'c', "charsetName", FLAG_TEXT, "The bodies' character set.", .initial = "UTF-8"},         \
        {'s', "subExpression", FLAG_TEXT, "Tags, such as 'paid || sent'.", .initial = "*"},        \
        {'b', "beginTimestamp", FLAG_TIME, .help = "Only messages stored at this time or later."}, \
    {                                                                                              \
        'e', "endTimestamp", FLAG_TIME, .help = "Only messages stored at this time or earlier."    \
    }

static void enter_queue(void *context, const struct route_queue *queue, struct queue_span span) {
    struct listing *l = context;
    const struct browse *b = &l->browse;
    crk_error ignored; /* The pull that follows would fail too. */
    if (b->end_ms > 0 && b->end_ms < INT64_MAX)
        pull_offset_at_time(l->in->remoting, b->topic, queue, b->end_ms + 1, &span.end, &ignored);
    if (l->queues++ > 0) print(QUEUE_RULE);
    print("minOffset=%jd, maxOffset=%jd, ", (intmax_t)span.next, (intmax_t)span.end);
    show_queue(b->topic, queue->broker->name, queue->id);
    print("\n");
}

static int print_topic(const struct invocation *in, crk_error *err) {
    if (flag_given(in, 'l'))
        return crk_fail(err, CRK_ENOTSUP, "-l: light queues are not supported");
    struct listing l = {in, .browse = {.choice = {.id = ANY_QUEUE}, .enter = enter_queue}};
    int status = run_filtered(&l, err);
    if (l.queues > 0) print(QUEUE_RULE);
    return status;
}

static const struct flag print_topic_flags[] = {
    FILTER_FLAGS,
    {'d', "printBody", FLAG_BOOL, "Whether to print bodies.", .initial = "true"},
    {'l', "lmqParentTopic", FLAG_TEXT, .help = "Not supported."},
};

const struct command print_msg_command = {
    "printMsg", "Prints a topic's messages by tag and time.", print_topic,
    COMMAND_FLAGS(print_topic_flags), .example = "-t Orders -s paid -b 2025-05-01#08:00:00:000"};

static int compare_counts(const void *left, const void *right) {
    const struct tag_count *a = left, *b = right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : slice_compare(a->tag, b->tag);
}

static void print_tag_counts(const struct table *tags) {
    struct tag_count *rows = mem_resize(NULL, tags->count + 1, sizeof *rows);
    size_t count = 0;
    TABLE_FOR_EACH (entry, tags)
        rows[count++] = (struct tag_count){entry->key, ((struct tag_count *)entry->value)->count};
    qsort(rows, count, sizeof *rows, compare_counts);
    json_begin_array(json_out(), "tags");
    for (size_t i = 0; i < count; i++) {
        print("Tag: %-30.*s Count: %jd\n", SLICE_ARG(rows[i].tag), (intmax_t)rows[i].count);
        json_begin_object(json_out(), NULL);
        json_add(json_out(), "tag", rows[i].tag);
        json_add_int(json_out(), "count", rows[i].count);
        json_end_object(json_out());
    }
    json_end_array(json_out());
    free(rows);
}

static int print_queue(const struct invocation *in, crk_error *err) {
    struct listing l = {in, .browse.choice = {flag_slice(in, 'a'), (int32_t)flag_number(in, 'i')},
                        .hides_messages = !flag_number(in, 'p'),
                        .counts_tags = flag_number(in, 'f')};
    int status = run_filtered(&l, err);
    if (status == CRK_OK && l.counts_tags) print_tag_counts(&l.tags);
    if (status == CRK_OK && l.count > 0 && l.hides_messages && !l.counts_tags)
        print_problem("%jd messages; -p true prints them", (intmax_t)l.count);
    table_free(&l.tags, free);
    return status;
}

static const struct flag print_queue_flags[] = {
    FILTER_FLAGS,
    {'a', "brokerName", FLAG_TEXT, "The broker.", .required = true},
    {'i', "queueId", FLAG_INT, "The queue.", .required = true, .max = INT32_MAX},
    {'p', "printMsg", FLAG_BOOL, "Whether to print messages.", "false", .alias = "print msg"},
    {'d', "printBody", FLAG_BOOL, "Whether to print their bodies.", .initial = "false"},
    {'f', "calculate", FLAG_BOOL, "Whether to count each tag.", .initial = "false"},
};

const struct command print_msg_by_queue_command = {
    "printMsgByQueue", "Prints one queue's messages, or counts its tags.", print_queue,
    COMMAND_FLAGS(print_queue_flags),
    .example = "-t Orders -a broker-a -i 0 -p true -d true\n-t Orders -a broker-a -i 0 -f true"};
