/* A message's properties "local" and "check" hold its two verdicts, and "local_ms" how long the
 * first takes. Each check is an event. */
#include "driver.h"

#include <stdlib.h>
#include <unistd.h>

static crk_verdict verdict_of(const crk_message *message, const char *property) {
    struct slice word = slice_text(crk_message_property(message, property));
    if (slice_is(word, "commit")) return CRK_COMMIT;
    return slice_is(word, "rollback") ? CRK_ROLLBACK : CRK_UNDECIDED;
}

static crk_verdict check(void *actor, const crk_message *message) {
    emit_message(actor, message);
    return verdict_of(message, "check");
}

static crk_verdict execute(void *executed_id, const crk_message *message) {
    int64_t pause_ms;
    *(char **)executed_id = mem_strdup(crk_message_id(message));
    if (slice_to_i64(slice_text(crk_message_property(message, "local_ms")), &pause_ms))
        usleep((useconds_t)pause_ms * 1000);
    return verdict_of(message, "local");
}

COMMAND(transaction, start) {
    option_default(c, "sendMsgTimeout", "30000");
    if (!arg_flag(c, "no_checker")) crk_options_set_checker(c->options, check, c->actor);
    return crk_producer_open(arg_text(c, "namesrv"), arg_text(c, "group"), c->options,
                             &c->actor->producer);
}

static crk_status send_one(struct command *c, const struct json *spec) {
    crk_message *message;
    crk_receipt *receipt = NULL;
    char *executed_id = NULL;
    crk_status status = message_from_spec(c, spec, &message);
    if (status == CRK_OK)
        status = crk_producer_send_transaction(c->actor->producer, message, execute, &executed_id,
                                               &receipt);
    CRK_ASSERT((status == CRK_OK) == (executed_id != NULL));
    if (executed_id != NULL) {
        CRK_ASSERT(strcmp(executed_id, crk_receipt_id(receipt)) == 0);
        describe_receipt(&c->result, receipt);
    }
    free(executed_id);
    crk_receipt_free(receipt);
    crk_message_free(message);
    return status;
}

COMMAND(transaction, send) {
    crk_status status = CRK_OK;
    json_begin_array(&c->result, NULL);
    JSON_FOR_EACH (spec, json_get(c->args, "messages"))
        if (status == CRK_OK) status = send_one(c, spec);
    json_end_array(&c->result);
    return status;
}
