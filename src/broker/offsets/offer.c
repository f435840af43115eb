/* offer.c: a slave gives its master the progress that consumers have made here. */
#include <inttypes.h>
#include <stdlib.h>

#include "broker/config.h"
#include "broker/offsets/internal.h"
#include "broker/offsets/progress.h"
#include "broker/replication/master.h"
#include "broker/replication/rpc.h"
#include "common/base/log.h"

enum {
    OFFER_BYTES = 256 * KIB,
    APACHE_OFFER_BYTES = 2 * KIB, /* Each queue costs two requests, which a stop waits for. */
    NUMBER_TEXT_SIZE = 24,
};

/* CRK_OK for any reply; `err` then describes its result, for a caller that minds. */
static int ask(const char *address, const struct rpc *rpc, int32_t *result, int64_t *offset,
               crk_error *err) {
    struct frame *reply;
    if (rpc_exchange(address, rpc, &reply, err) != CRK_OK) return err->code;
    *result = reply->code;
    error_set(err, CRK_EPROTO, "it answered %d: %.*s", reply->code, SLICE_ARG(reply->remark));
    struct args args = {reply, err, CRK_OK};
    if (offset != NULL && reply->code == RESULT_OK)
        *offset = args_int(&args, "offset", INT64_MIN, INT64_MAX);
    free(reply);
    return args.status;
}

static int offer_to_crocket(const struct offsets *offsets, const char *address, struct slice rows,
                            crk_error *err) {
    struct field name = {SLICE("brokerName"), slice_text(offsets->config->broker_name)};
    struct rpc rpc = {.code = REQ_OFFER_OFFSETS, .fields = &name, .field_count = 1, .body = rows};
    int32_t result = RESULT_OK;
    if (ask(address, &rpc, &result, NULL, err) != CRK_OK || result != RESULT_OK) return err->code;
    return CRK_OK;
}

/* Apache takes whatever is committed and has no epochs, so a reset shows only as a move back. */
static int offer_queue_to_apache(const char *address, struct slice key,
                                 const struct progress *progress, int32_t id, crk_error *err) {
    int64_t offset = offset_row_get(&progress->made, id), masters = OFFSET_NONE;
    char id_text[NUMBER_TEXT_SIZE], offset_text[NUMBER_TEXT_SIZE];
    snprintf(id_text, sizeof id_text, "%d", id);
    snprintf(offset_text, sizeof offset_text, "%" PRId64, offset);
    struct slice topic, group;
    offset_row_split_key(key, &topic, &group);
    struct field fields[] = {{SLICE("consumerGroup"), group},
                             {SLICE("topic"), topic},
                             {SLICE("queueId"), slice_text(id_text)},
                             {SLICE("setZeroIfNotFound"), SLICE("false")},
                             {SLICE("commitOffset"), slice_text(offset_text)}};
    struct rpc rpc = {
        .code = REQ_QUERY_CONSUMER_OFFSET, .fields = fields, .field_count = ARRAY_SIZE(fields)};
    int32_t result = RESULT_OK;
    if (ask(address, &rpc, &result, &masters, err) != CRK_OK ||
        (result != RESULT_OK && result != RESULT_QUERY_NOT_FOUND))
        return err->code;
    if (offset <= masters || MAX(masters, 0) < offset_row_get(&progress->base, id)) return CRK_OK;
    rpc.code = REQ_UPDATE_CONSUMER_OFFSET;
    if (ask(address, &rpc, &result, NULL, err) != CRK_OK) return err->code;
    bool deleted = result == RESULT_TOPIC_NOT_EXIST || result == RESULT_GROUP_NOT_EXIST;
    return result == RESULT_OK || deleted ? CRK_OK : err->code;
}

static int offer_to_apache(const struct offsets *offsets, const char *address, struct slice rows,
                           crk_error *err) {
    struct cursor c = {rows, false};
    struct progress progress = {0};
    int status = CRK_OK;
    for (struct slice key; progress_decode(&c, &key, &progress); progress_clear(&progress))
        for (int32_t id = 0; (size_t)id < progress.made.count && status == CRK_OK; id++) {
            if (!offsets->following) status = crk_fail(err, CRK_EBUSY, "this is no slave any more");
            if (status == CRK_OK && offset_row_get(&progress.made, id) != OFFSET_NONE)
                status = offer_queue_to_apache(address, key, &progress, id, err);
        }
    return status;
}

bool offsets_offer(struct offsets *offsets) {
    struct master_view master;
    master_look(offsets->master, &master);
    /* Until the master has accepted this log, an offset here may mean another message there. */
    if (master.state != FOLLOW_COPYING || master.address[0] == '\0') return false;
    bool apache = master.kind == MASTER_APACHE;
    size_t size = apache ? APACHE_OFFER_BYTES : OFFER_BYTES;
    struct buf rows = {0};
    tally_encode(offsets->tally, size, &rows);
    crk_error err;
    int status = (apache ? offer_to_apache : offer_to_crocket)(offsets, master.address,
                                                               buf_slice(&rows), &err);
    if (status == CRK_OK)
        tally_settle(offsets->tally, buf_slice(&rows));
    else
        log_limited(LOG_LEVEL_WARN, "cannot give consumer offsets to the master at %s yet: %s",
                    master.address, err.message);
    bool more = status == CRK_OK && rows.size >= size;
    buf_free(&rows);
    return more;
}
