#include "broker/replication/apache_master.h"

#include <stdio.h>
#include <stdlib.h>

#include "broker/config.h"
#include "common/protocol/codes.h"
#include "common/protocol/json.h"

enum { ASK_TIMEOUT_MS = 10000, DECIMAL_SIZE = 24 };

void apache_master_hang_up(struct apache_master *master) {
    link_close(&master->connection);
}

static int exchange(struct apache_master *master, struct rpc *rpc, struct frame **reply,
                    crk_error *err) {
    rpc->timeout_ms = ASK_TIMEOUT_MS;
    rpc->bell = master->bell;
    rpc->kept = &master->connection;
    *reply = NULL;
    int status = rpc_exchange(master->address, rpc, reply, err);
    if (status != CRK_OK || (*reply)->code == RESULT_OK) return status;
    status = (*reply)->code > 0 ? (*reply)->code : CRK_EPROTO;
    error_set(err, status, "%s refused request %d with result %d: %.*s", master->address, rpc->code,
              (*reply)->code, SLICE_ARG((*reply)->remark));
    free(*reply);
    *reply = NULL;
    return status;
}

int apache_master_ask(struct apache_master *master, int32_t code, struct frame **reply,
                      crk_error *err) {
    return exchange(master, &(struct rpc){.code = code}, reply, err);
}

/* Apache writes a line for each setting, with no escapes. */
static struct slice setting_in(struct slice text, const char *name) {
    for (struct slice line, key; text.size > 0;) {
        if (!slice_split(&text, '\n', &line)) break;
        if (slice_split(&line, '=', &key) && slice_is(key, name)) return slice_trim(line);
    }
    return SLICE_NONE;
}

static int check_equal(struct slice text, const char *name, const char *ours, crk_error *err) {
    struct slice theirs = setting_in(text, name);
    if (theirs.size == 0 || slice_is(theirs, ours)) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "%s is %.*s on the master and %s here: they must be equal",
                    name, SLICE_ARG(theirs), ours);
}

static int check_settings(struct slice text, const struct broker_config *config, crk_error *err) {
    static const char *const other_streams[] = {"enableControllerMode", "enableDLegerCommitLog"};
    for (size_t i = 0; i < ARRAY_SIZE(other_streams); i++)
        if (slice_is(setting_in(text, other_streams[i]), "true"))
            return crk_fail(err, CRK_EINVAL, "the master has %s, whose stream is not supported",
                            other_streams[i]);
    char size[DECIMAL_SIZE];
    (void)snprintf(size, sizeof size, "%jd", (intmax_t)config->segment_size);
    int status = check_equal(text, "brokerName", config->broker_name, err);
    return status != CRK_OK ? status : check_equal(text, "mappedFileSizeCommitLog", size, err);
}

int apache_master_check(struct apache_master *master, const struct broker_config *config,
                        crk_error *err) {
    struct frame *reply;
    int status = apache_master_ask(master, REQ_GET_BROKER_CONFIG, &reply, err);
    if (status == CRK_OK) status = check_settings(reply->body, config, err);
    free(reply);
    return status;
}

static int read_range(struct slice body, struct log_range *range, crk_error *err) {
    struct json *root;
    if (json_parse(body, &root, err) != CRK_OK) return error_wrap(err, "the master's status");
    const struct json *table = json_get(root, "table");
    /* A log that has no segment yet begins at -1. */
    range->min = MAX(json_int(json_get(table, "commitLogMinOffset"), INT64_MAX), 0);
    range->end = json_int(json_get(table, "commitLogMaxOffset"), -1);
    json_free(root);
    if (range->min <= range->end && range->end <= INT64_MAX / 2) return CRK_OK;
    return crk_fail(err, CRK_EPROTO, "the master's status does not say where its log lies");
}

int apache_master_range(struct apache_master *master, struct log_range *range, crk_error *err) {
    struct frame *reply;
    int status = apache_master_ask(master, REQ_GET_BROKER_RUNTIME_INFO, &reply, err);
    if (status == CRK_OK) status = read_range(reply->body, range, err);
    free(reply);
    return status;
}

/* Where no record begins, Apache takes whatever bytes lie there for a size. It then fails, or
 * sends that much, which can be more than a frame may hold. */
static int compare_record(struct apache_master *master, int64_t offset, struct slice record,
                          enum probe_verdict *verdict, crk_error *err) {
    char text[DECIMAL_SIZE];
    (void)snprintf(text, sizeof text, "%jd", (intmax_t)offset);
    struct field field = {SLICE("offset"), slice_text(text)};
    struct rpc rpc = {.code = REQ_VIEW_MESSAGE_BY_ID, .fields = &field, .field_count = 1};
    struct frame *reply;
    int status = exchange(master, &rpc, &reply, err);
    *verdict = status == CRK_OK && slice_equal(reply->body, record) ? PROBE_SAME : PROBE_DIFFERENT;
    free(reply);
    return status == RESULT_SYSTEM_ERROR || status == CRK_EPROTO ? CRK_OK : status;
}

int apache_master_compare(struct apache_master *master, struct log_range range, struct store *store,
                          const struct log_probe *probe, enum probe_verdict *verdict,
                          crk_error *err) {
    *verdict = probe->offset < range.min ? PROBE_EXPIRED : PROBE_BEYOND_END;
    if (probe->offset < range.min || probe->offset + probe->size > range.end) return CRK_OK;
    struct store_feed *feed = store_feed_create(store);
    struct log_extent ours;
    int status = store_feed_records(feed, probe->offset, 1, &ours, err);
    if (status == CRK_OK) {
        struct slice record = slice_of(ours.bytes.data, MIN(ours.bytes.size, (size_t)probe->size));
        status = compare_record(master, probe->offset, record, verdict, err);
    }
    store_feed_free(feed);
    return status;
}
