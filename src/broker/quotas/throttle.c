#include "broker/quotas/throttle.h"

#include <inttypes.h>
#include <stdlib.h>

#include "broker/quotas/rates.h"
#include "common/protocol/codes.h"

struct throttle {
    int64_t topic_rate, user_rate;
    struct rates *topics, *users; /* NULL without that limit. */
};

struct throttle *throttle_create(int64_t topic_rate, int64_t user_rate) {
    if (topic_rate == 0 && user_rate == 0) return NULL;
    struct throttle *throttle = mem_alloc(sizeof *throttle);
    *throttle = (struct throttle){.topic_rate = topic_rate, .user_rate = user_rate};
    if (topic_rate > 0) throttle->topics = rates_create(topic_rate);
    if (user_rate > 0) throttle->users = rates_create(user_rate);
    return throttle;
}

void throttle_free(struct throttle *throttle) {
    if (throttle == NULL) return;
    rates_free(throttle->topics);
    rates_free(throttle->users);
    free(throttle);
}

int throttle_admit(struct throttle *throttle, struct slice topic, struct slice user, uint32_t count,
                   uint64_t now_ns, crk_error *err) {
    /* The user first, so that one who is over the limit takes nothing from a shared topic. */
    bool limits_user = throttle->users != NULL && user.size > 0;
    if (limits_user && !rates_take(throttle->users, user, count, now_ns))
        return crk_fail(err, RESULT_FLOW_CONTROL,
                        "flow control: user %.*s is over maxUserSendRate, %" PRId64
                        " messages a second",
                        SLICE_ARG(user), throttle->user_rate);
    if (throttle->topics == NULL || rates_take(throttle->topics, topic, count, now_ns))
        return CRK_OK;
    if (limits_user) rates_give_back(throttle->users, user, count);
    return crk_fail(err, RESULT_FLOW_CONTROL,
                    "flow control: topic %.*s is over maxTopicSendRate, %" PRId64
                    " messages a second",
                    SLICE_ARG(topic), throttle->topic_rate);
}
