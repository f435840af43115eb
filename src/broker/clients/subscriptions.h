/* subscriptions.h: all that one consumer subscribes to in one group. Takes no lock. */
#ifndef CROCKET_BROKER_CLIENTS_SUBSCRIPTIONS_H
#define CROCKET_BROKER_CLIENTS_SUBSCRIPTIONS_H

#include "broker/filter/filter.h"
#include "common/base/list.h"
#include "common/base/table.h"
#include "common/protocol/json.h"
#include "common/protocol/json_writer.h"

/* Memory for one heartbeat's subscriptions. Its size is no bound, as "$ref" can repeat a value. */
enum { SUBSCRIPTION_ALLOWANCE = 32 * MIB };

struct topic_subscription {
    char *topic, *type, *expression;
    int64_t version;
    bool class_filter, broadcasting;
    struct filter *filter; /* NULL if the expression did not compile, for this cause: */
    crk_error *problem;
    size_t bytes;
    uint64_t meaning;     /* A hash that ignores the order and spacing of tags. */
    struct list in_group; /* For whoever keeps the set. */
};

struct subscription_set {
    struct table by_topic;
    size_t bytes;     /* Roughly the memory that it takes. */
    uint64_t meaning; /* Of all but retry topics; 0 if there are no others. */
};

/* Reads a subscriptionDataSet, which may be NULL, taking its bytes off `allowance`. An expression
 * that does not compile is no error here: its pulls report it, and other topics are unharmed. */
int subscription_set_parse(const struct json *list, size_t *allowance,
                           struct subscription_set **set, crk_error *err);
void subscription_set_free(struct subscription_set *set); /* Takes NULL too. */

/* Both take NULL for an empty set. */
struct topic_subscription *subscription_set_find(const struct subscription_set *set,
                                                 struct slice topic);
bool subscription_sets_share_all_topics(const struct subscription_set *a,
                                        const struct subscription_set *b);
/* A topic, other than a retry topic, that the two treat differently; NULL if there is none. */
const char *subscription_sets_differ_on(const struct subscription_set *a,
                                        const struct subscription_set *b);

/* As Apache's SubscriptionData. */
void subscription_write_json(const struct topic_subscription *s, struct json_writer *w,
                             const char *key);

#endif
