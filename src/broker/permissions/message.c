#include "broker/permissions/message.h"

#include "broker/pop/sources.h"
#include "broker/relay/relay.h"
#include "common/protocol/names.h"
#include "common/protocol/properties.h"

static bool is_brokers_own(struct slice topic) {
    return slice_is(topic, SCHEDULE_TOPIC) || slice_is(topic, SET_ASIDE_TOPIC) ||
           slice_is(topic, "TRANS_CHECK_MAX_TIME_TOPIC") ||
           slice_starts_with(topic, SLICE("RMQ_SYS_TRANS_")) ||
           slice_starts_with(topic, SLICE("rmq_sys_"));
}

int permit_check_source(const struct permit *permit, struct slice topic, unsigned actions,
                        crk_error *err) {
    return is_brokers_own(topic) ? permit_check_admin(permit, err)
                                 : permit_check_topic(permit, topic, actions, err);
}

int permit_check_message(const struct permit *permit, const struct record *record, crk_error *err) {
    if (permit == NULL) return CRK_OK;
    struct slice topic = record->topic;
    struct slice real = properties_get(record->properties, PROPERTY_REAL_TOPIC);
    if (is_brokers_own(topic) && real.size > 0) topic = real;
    /* The name of a POP retry topic need not tell where its group's ends. */
    struct slice group = properties_get(record->properties, PROPERTY_ORIGIN_GROUP);
    if (pop_retry_origin(topic, group).size > 0)
        return permit_check(permit, ACCESS_GROUP, group, permit->actions, err);
    return permit_check_source(permit, topic, permit->actions, err);
}
