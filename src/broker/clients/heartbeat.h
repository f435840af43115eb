/* heartbeat.h: the body of a heartbeat, in the dialect of any stock client, checked and with its
 * filters compiled. Does no I/O.
 * Ownership: a heartbeat borrows the body; its subscription sets own their bytes. */
#ifndef CROCKET_BROKER_CLIENTS_HEARTBEAT_H
#define CROCKET_BROKER_CLIENTS_HEARTBEAT_H

#include "broker/clients/subscriptions.h"

enum {
    HEARTBEAT_GROUPS_MAX = 4096, /* Of each kind. */
    MEMBER_GROUP_NAME_MAX = 255,
};

/* All three are in the order of Apache's enums, whose ordinals the C++ client sends. */
enum consume_type { CONSUME_ACTIVELY, CONSUME_PASSIVELY, CONSUME_POP, CONSUME_TYPE_COUNT };
enum message_model { MODEL_BROADCASTING, MODEL_CLUSTERING, MODEL_COUNT };
enum { CONSUME_FROM_LAST_OFFSET = 0, CONSUME_FROM_COUNT = 6 };

extern const char *const consume_type_names[CONSUME_TYPE_COUNT];
extern const char *const message_model_names[MODEL_COUNT];
extern const char *const consume_from_names[CONSUME_FROM_COUNT];

struct consumer_style {
    enum consume_type type;
    enum message_model model;
    int from_where;
};

struct consumer_claim {
    struct slice group;
    struct consumer_style style;
    bool unit_mode;
    /* NULL means "as before": a V2 heartbeat without subscriptions. Whoever keeps the set puts NULL
     * or another set here. */
    struct subscription_set *subscriptions;
};

struct heartbeat {
    struct json *root;
    struct slice client_id;
    int64_t fingerprint; /* 0 unless it is a V2 heartbeat. */
    struct consumer_claim *consumers;
    struct slice *producer_groups;
    size_t consumer_count, producer_count;
};

/* On failure there is nothing to free. */
int heartbeat_parse(struct slice body, struct heartbeat *heartbeat, crk_error *err);
void heartbeat_free(struct heartbeat *heartbeat);

#endif
