/* retry_filter.c: filterSupportRetry. A group takes all of its retry topic, and this holds each
 * retry to the SQL92 filter that the group now has for the topic that the message came from. */
#include "broker/clients/clients.h"
#include "broker/config.h"
#include "broker/pull/pull_internal.h"
#include "common/protocol/names.h"
#include "common/protocol/properties.h"

/* In doubt the retry is delivered, as it matched once. So no script is asked again. */
static bool is_still_wanted(void *context, const struct record *record) {
    const struct pull *pull = context;
    struct slice origin = properties_get(record->properties, PROPERTY_RETRY_TOPIC);
    struct subscription found;
    crk_error err;
    if (clients_find_subscription(pull->pulls->needs.clients, pull->group, origin,
                                  pull->reply_to.conn, &found, &err) != CRK_OK)
        return true;
    bool wanted = filter_may_match(found.filter, record);
    filter_unref(found.filter);
    return wanted;
}

int pull_filter_retries(const struct pull *pull, const struct store_reader *reader,
                        struct read_query *query, crk_error *err) {
    const struct broker_config *config = pull->pulls->needs.config;
    if (!config->filter_retries || !config->property_filter || query->filter.glance != NULL ||
        !slice_starts_with(pull->topic, SLICE(RETRY_TOPIC_PREFIX)))
        return CRK_OK;
    /* Which expression applies, and so how long it takes, is known only from each record. */
    if (!store_reader_may_block(reader) && query->offset < queue_max_offset(query->queue))
        return crk_fail(err, CRK_EBUSY, "retries are not filtered on an event loop");
    query->filter.glance = is_still_wanted;
    query->filter.glance_context = (void *)pull;
    query->deadline_ns = filter_deadline_ns(reader);
    return CRK_OK;
}
