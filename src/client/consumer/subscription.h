/* subscription.h: a topic, and which of its messages are wanted. It never changes once made. */
#ifndef CROCKET_CLIENT_CONSUMER_SUBSCRIPTION_H
#define CROCKET_CLIENT_CONSUMER_SUBSCRIPTION_H

#include "common/base/error.h"
#include "common/protocol/json_writer.h"

enum { EXPRESSION_SIZE_MAX = 32 * KIB };

struct subscription {
    char *topic;      /* As brokers know it, with the namespace. */
    char *expression; /* "*" for all. */
    bool is_sql;
    int64_t version;
    struct slice *tags; /* Within `expression`. None for "*" and for SQL92. */
    size_t tag_count;
};

/* A NULL or empty expression of tags stands for all. */
int subscription_new(const char *topic, const char *expression, bool is_sql, int64_t version,
                     struct subscription **out, crk_error *err);
struct subscription *subscription_copy(const struct subscription *s);
void subscription_free(struct subscription *s);
void subscriptions_free(struct subscription **array, size_t count);

/* Brokers compare only the hashes of tags. `tag` is SLICE_NONE for a message without one. */
bool subscription_matches(const struct subscription *s, struct slice tag);
/* As a SubscriptionData object. */
void subscription_write(struct json_writer *w, const char *key, const struct subscription *s);

#endif
