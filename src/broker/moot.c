#include "broker/moot.h"

/* tools/compatibility-doc reads these rows. */
static const struct reason {
    int32_t code;
    const char *text;
} reasons[] = {
    {REQ_CLEAN_UNUSED_TOPIC, "deleting a topic has already removed its queues"},
    {REQ_RESET_MASTER_FLUSH_OFFSET, "no such offset is kept, as brokers compare their logs"},
    {REQ_POP_ROLLBACK, "POP checkpoints are always in the log"},
};

int moot_handle(void *service, struct request *request, crk_error *err) {
    (void)service;
    const struct reason *reason = reasons;
    while (reason->code != request->frame->code)
        CRK_ASSERT(++reason < reasons + ARRAY_SIZE(reasons));
    error_set(err, RESULT_OK, "nothing to do: %s", reason->text);
    struct frame_writer w;
    reply_begin(&w, request->loop, &request->reply_to, RESULT_OK, err->message);
    frame_end(&w, 0);
    return CRK_OK;
}
