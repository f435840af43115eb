/* send.h: a send, with the fields and properties that Apache's Java client gives it, and its
 * result. Bodies go as they are, never compressed. Thread: any; a builder has one at a time. */
#ifndef CROCKET_CLIENT_SEND_H
#define CROCKET_CLIENT_SEND_H

#include "client/route.h"
#include "common/protocol/unique_key.h"

enum { SEND_FIELD_COUNT = 13 };

struct message {
    struct slice topic, body;
    struct slice tags, keys; /* Empty for none. Keys are separated by spaces. */
    struct slice properties; /* Any others, made with properties_add. */
    int32_t flag;
};

/* Keeps its memory from one send to the next. */
struct send_builder {
    struct call call;
    char unique_key[UNIQUE_KEY_SIZE + 1]; /* The id that users know the latest message by. */

    struct slice group;
    struct call_field fields[SEND_FIELD_COUNT];
    struct buf properties;
    struct unique_keys keys;
    struct host maker;
};

void send_builder_init(struct send_builder *b, struct slice producer_group); /* Borrowed. */
void send_builder_free(struct send_builder *b);

/* Renews `unique_key` and returns it. send_build does so itself. */
struct slice send_next_unique_key(struct send_builder *b, int64_t now_wall_ms);

/* CRK_EINVAL for what no broker would store: a bad topic, no body, too much, or separators in the
 * tags or keys. A broker may have lower limits of its own. */
int message_check(const struct message *m, crk_error *err);

/* All that a send says apart from its queue and its body. */
struct send_header {
    struct slice group, topic, properties;
    int32_t sys_flag, flag;
    int64_t born_ms;
    bool is_batch;
};

/* The fields borrow from the other arguments. */
void send_fill_fields(struct call_field fields[SEND_FIELD_COUNT], const struct send_header *header,
                      const struct route_queue *queue);

/* The call for a message that has passed message_check. It borrows from the arguments, and lasts
 * until the builder's next use. */
struct call *send_build(struct send_builder *b, const struct message *m,
                        const struct route_queue *queue, int64_t now_wall_ms);

struct send_result {
    int32_t status; /* RESULT_OK, or one of the three results that mean "stored, but". */
    int32_t queue_id;
    int64_t queue_offset;
    struct slice offset_id; /* Borrowed from the reply. */
};

/* A send that was not stored fails as in call_refused. */
int send_result_read(const struct frame *reply, struct send_result *result, crk_error *err);
const char *send_status_name(int32_t status); /* As Java prints it: "SEND_OK" and so on. */

#endif
