/* script_wire.h: what a broker asks of mqfiltersrv, in ordinary frames on a Unix socket.
 * Every request carries the script's source, so mqfiltersrv has nothing to remember or to lose.
 * Requests may be pipelined. Those of one script are answered in order, and no script waits for
 * another. Does no I/O. Thread: any. Ownership: what is read borrows the frame's bytes.
 *
 *   request  field `script`: the name. Body: u32 size, source, then the batch.
 *   batch    for each message: u32 sysFlag, and u32 size + bytes of its topic, properties and body.
 *            A body size of 0xFFFFFFFF, with no bytes, stands for one over SCRIPT_BODY_SIZE_MAX.
 *   reply    code: an `enum script_outcome`. Remark: the cause. Body: one byte for each verdict. */
#ifndef CROCKET_COMMON_PROTOCOL_SCRIPT_WIRE_H
#define CROCKET_COMMON_PROTOCOL_SCRIPT_WIRE_H

#include "common/protocol/frame.h"
#include "common/protocol/record.h"

enum script_request_code {
    SCRIPT_REQ_CHECK = 9100, /* Does the source compile, and yield a function? No batch. */
    SCRIPT_REQ_RUN = 9101,
};

enum {
    SCRIPT_WIRE_NAME_MAX = 255,
    SCRIPT_SOURCE_SIZE_MAX = 64 * KIB,
    SCRIPT_BATCH_COUNT_MAX = 1024,
    SCRIPT_BATCH_SIZE_MAX = 1 * MIB, /* A batch of one message may be larger. */
    SCRIPT_BODY_SIZE_MAX = 15 * MIB, /* A script that reads a larger body fails. */
    SCRIPT_CALL_TIMEOUT_MS = 10000,  /* A running mqfiltersrv answers sooner, whatever happens. */
};

enum script_outcome {
    /* To a run, at least one verdict. There are fewer than messages if the batch took long: ask
     * again for the rest. */
    SCRIPT_ANSWERED = 0,
    /* The verdicts that come with these are good. The cause concerns the message after them. */
    SCRIPT_INVALID = 9110,     /* The source does not compile, or yields no function. */
    SCRIPT_FAILED = 9111,      /* It raised an error. */
    SCRIPT_EXHAUSTED = 9112,   /* It ran out of time or memory, or its worker died. */
    SCRIPT_UNAVAILABLE = 9113, /* Not the script's fault: busy, stopping, a bad request. */
};

/* Zeroed, it is empty. Release `bytes` with buf_free. */
struct script_batch {
    struct buf bytes;
    size_t count;
};

/* Copies what scripts see of the record, with the body as it is stored. False, adding nothing, if
 * the batch is full; an empty one takes any record. */
bool script_batch_add(struct script_batch *batch, const struct record *record);
/* Takes the next message from `rest`, setting only sys_flag, topic, properties and body, which is
 * SLICE_NONE if it was too large. False if the bytes are malformed. */
bool script_batch_next(struct slice *rest, struct record *record);

struct script_request {
    struct slice name, source;
    struct slice batch; /* Empty in a check. */
};

/* Completes and ends the frame that peer_call began. */
void script_request_write(struct frame_writer *w, const struct script_request *request);
/* Checks the limits and every message of the batch, and counts them. */
int script_request_read(const struct frame *frame, struct script_request *request, size_t *count,
                        crk_error *err);

struct script_answer {
    enum script_outcome outcome;
    struct slice verdicts; /* For the batch's first messages: 1 matches, 0 does not. */
    struct slice cause;    /* UTF-8, with the line where Lua knows it. Empty if answered. */
};

/* `count` is that of the batch that was sent, and 0 for a check. CRK_EPROTO if the reply cannot be
 * an answer to it. */
int script_answer_read(const struct frame *reply, size_t count, struct script_answer *answer,
                       crk_error *err);

#endif
