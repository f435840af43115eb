/* call.h: a request described as a value, so that it can be written more than once.
 * Ownership: borrows its fields and its body.
 *     struct call_field fields[] = {CALL_TEXT("topic", topic), CALL_INT("queueId", 3)};
 *     struct call call = {.code = REQ_GET_MAX_OFFSET, CALL_FIELDS(fields)}; */
#ifndef CROCKET_CLIENT_CALL_H
#define CROCKET_CLIENT_CALL_H

#include "common/net/peer.h"
#include "common/protocol/codes.h"

enum { CALL_TIMEOUT_DEFAULT_MS = 5000 };

struct call_field {
    const char *key;
    struct slice text; /* SLICE_NONE leaves the field out. */
    int64_t number;
    bool is_number;
};

#define CALL_TEXT(name, value) ((struct call_field){.key = (name), .text = (value)})
#define CALL_INT(name, value)                                                                      \
    ((struct call_field){.key = (name), .number = (value), .is_number = true})
#define CALL_FIELDS(array) .fields = (array), .field_count = ARRAY_SIZE(array)

struct call {
    int32_t code;
    bool binary;         /* The header's encoding, and so the reply's. It costs less than JSON. */
    uint64_t timeout_ms; /* 0 stands for CALL_TIMEOUT_DEFAULT_MS. */
    const struct call_field *fields;
    size_t field_count;
    struct slice body;
};

void call_write_fields(const struct call *call, struct frame_writer *w);
/* Copies the call into the peer's output. Without a callback it is one-way. Thread: the peer's. */
void call_start(const struct call *call, struct peer *peer, reply_callback *done, void *context);

/* CRK_OK if the reply's result is RESULT_OK. Otherwise as call_refused. */
int call_check(const struct frame *reply, crk_error *err);
/* Fails with the reply's result as the code, which is positive, and its remark as the cause.
 * A denial is RESULT_NO_PERMISSION under either ACL. */
int call_refused(const struct frame *reply, crk_error *err);
/* Turns a failure of `struct args` on a reply into CRK_EPROTO, so that it is no refusal. */
int call_malformed(crk_error *err);
/* Apache's name for a result, such as "TOPIC_NOT_EXIST", or NULL if we know none. */
const char *call_result_name(int32_t result);

#endif
