/* Commands that make brokers delete what is no longer needed. */
#include "brokers.h"

enum { CLEAN_TIMEOUT_MS = 30000 };

static const struct flag flags[] = {
    {'b', "brokerAddr", FLAG_TEXT, .help = "Only this broker, as host:port."},
    {'c', "cluster", FLAG_TEXT, .help = "Only the masters and slaves of this cluster."},
};

static int clean_on(struct remoting *r, const char *address, void *call, crk_error *err) {
    if (remoting_ask(r, address, call, NULL, err) != CRK_OK) return err->code;
    json_add_text(json_out(), NULL, address);
    return CRK_OK;
}

static int clean(const struct invocation *in, int32_t code, crk_error *err) {
    struct call call = {.code = code, .timeout_ms = CLEAN_TIMEOUT_MS};
    json_begin_array(json_out(), "brokers");
    int status = members_visit(in, clean_on, &call, err);
    json_end_array(json_out());
    if (status == CRK_OK) print("success\n");
    return status;
}

static int delete_expired_commit_log(const struct invocation *in, crk_error *err) {
    return clean(in, REQ_DELETE_EXPIRED_COMMITLOG, err);
}

static int clean_expired_cq(const struct invocation *in, crk_error *err) {
    return clean(in, REQ_CLEAN_EXPIRED_CONSUMEQUEUE, err);
}

static int clean_unused_topic(const struct invocation *in, crk_error *err) {
    return clean(in, REQ_CLEAN_UNUSED_TOPIC, err);
}

#define EVERYWHERE "Without -b or -c, it acts on every broker."

const struct command delete_expired_commit_log_command = {
    "deleteExpiredCommitLog",       "Delete the log's expired segments now, whatever the hour.",
    delete_expired_commit_log,      COMMAND_FLAGS(flags),
    .example = "-c DefaultCluster", .details = EVERYWHERE};

const struct command clean_expired_cq_command = {
    "cleanExpiredCQ",
    "Delete the queue files whose messages have all expired.",
    clean_expired_cq,
    COMMAND_FLAGS(flags),
    .example = "-c DefaultCluster",
    .details = EVERYWHERE};

const struct command clean_unused_topic_command = {
    "cleanUnusedTopic",
    "Delete the queue files of topics that no longer exist.",
    clean_unused_topic,
    COMMAND_FLAGS(flags),
    .example = "-c DefaultCluster",
    .details = EVERYWHERE};
