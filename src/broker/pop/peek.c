#include "broker/pop/peek.h"

#include <stdlib.h>

#include "broker/pop/pop_internal.h"

enum { PEEK_BYTES_MAX = 4 * MIB }; /* The record that passes it is the last. */

struct pop_scope peek_scope_read(struct args *args) {
    struct pop_scope scope = {.from_first = true};
    scope.group = args_text(args, "consumerGroup");
    scope.topic = args_text(args, "topic");
    scope.queue_id = (int32_t)args_int(args, "queueId", INT32_MIN, INT32_MAX);
    return scope;
}

/* Moves each source past what was read from it. */
static int read_sources(const struct pop_scope *scope, struct pop_sources *sources,
                        struct store_reader *reader, size_t wanted, struct buf *body,
                        crk_error *err) {
    for (size_t i = 0; i < sources->count && wanted > 0 && body->size < PEEK_BYTES_MAX; i++) {
        struct pop_source *source = &sources->items[i];
        if (!source->exists) continue;
        struct read_result read;
        int status =
            pop_source_read(scope, source, reader, wanted, PEEK_BYTES_MAX - body->size, &read, err);
        if (status != CRK_OK) return status;
        for (size_t j = 0; j < read.count; j++)
            pop_render(body, scope, source, read.records[j], SLICE_NONE);
        source->offset = read.next_offset;
        wanted -= read.count;
    }
    return CRK_OK;
}

static int peek(const struct lookup *lookup, crk_error *err) {
    const struct pops *pops = lookup->service;
    struct args args = {lookup->frame, err, CRK_OK};
    struct pop_scope scope = peek_scope_read(&args);
    size_t wanted = (size_t)args_int(&args, "maxMsgNums", 1, POP_COUNT_MAX);
    if (args.status != CRK_OK) return args.status;
    if (pop_scope_admit(&pops->needs, &scope, err) != CRK_OK) return err->code;
    struct pop_sources sources = {0};
    struct buf body = {0};
    pop_sources_list(&pops->needs, &scope, lookup->reader, 0, &sources);
    int status = read_sources(&scope, &sources, lookup->reader, wanted, &body, err);
    if (status == CRK_OK && body.size == 0)
        status = crk_fail(err, RESULT_PULL_NOT_FOUND, "NO_MESSAGE_IN_QUEUE");
    if (status == CRK_OK) {
        frame_add_int(lookup->reply, "restNum", pop_sources_rest(&sources));
        frame_body(lookup->reply);
        buf_add(lookup->reply->out, buf_slice(&body));
    }
    buf_free(&body);
    free(sources.items);
    return status;
}

int pops_handle_peek(void *service, struct request *request, crk_error *err) {
    const struct pops *pops = service;
    return readers_look_up(pops->needs.readers, request, peek, service, err);
}
