#include "admin/rates.h"

#include <stdlib.h>

#include "admin/document.h"
#include "admin/each_broker.h"

struct question {
    struct call call;
    struct message_rate *rate;
};

/* Apache fills the longer periods only once the broker has run for a while. */
static int64_t longest_count(const struct json *stats) {
    static const char *const periods[] = {"statsDay", "statsHour", "statsMinute"};
    int64_t count = 0;
    for (size_t i = 0; count <= 0 && i < ARRAY_SIZE(periods); i++)
        count = json_int(json_get(json_get(stats, periods[i]), "sum"), 0);
    return MAX(count, 0);
}

static int ask(struct remoting *r, const struct route_broker *broker, const char *address,
               void *context, crk_error *err) {
    (void)broker;
    struct question *question = context;
    struct message_rate *rate = question->rate;
    struct document stats;
    int status = document_fetch(r, address, &question->call, &stats, err);
    int64_t count = longest_count(stats.root);
    rate->tps += json_real(json_get(json_get(stats.root, "statsMinute"), "tps"), 0);
    rate->in_day += MIN(count, INT64_MAX - rate->in_day);
    document_free(&stats);
    return status == RESULT_SYSTEM_ERROR ? CRK_OK : status; /* How brokers say "never counted". */
}

int admin_rate_fetch(struct remoting *r, const struct route *brokers, struct slice topic,
                     struct slice group, struct message_rate *rate, crk_error *err) {
    bool sent = group.data == NULL;
    char *key =
        sent ? slice_dup(topic) : mem_printf("%.*s@%.*s", SLICE_ARG(topic), SLICE_ARG(group));
    struct call_field fields[] = {
        CALL_TEXT("statsName", slice_text(sent ? "TOPIC_PUT_NUMS" : "GROUP_GET_NUMS")),
        CALL_TEXT("statsKey", slice_text(key))};
    struct question question = {{.code = REQ_VIEW_BROKER_STATS_DATA, CALL_FIELDS(fields)}, rate};
    *rate = (struct message_rate){0};
    int status = each_broker(r, brokers, ask, &question, err);
    free(key);
    return status;
}
