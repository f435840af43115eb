#include "broker/live_settings.h"

#include "broker/expiry/expiry.h"
#include "broker/registration/registration.h"
#include "broker/role.h"
#include "broker/topics/topics.h"

static bool pass_on(void *context, const void *settings, const struct reply_to *reply_to) {
    struct services *s = context;
    const struct broker_config *before = settings, *now = s->config;
    expiry_reconfigure(s->expiry, now);
    if (now->auto_create_topic && !before->auto_create_topic) topics_offer_template(s->topics);
    if (now->broker_permission != before->broker_permission) registration_renew(s->registration);
    /* So that a script which drains a broker finds the routes changed when its command returns. */
    return registration_announce(s->registration, reply_to);
}

static void describe(void *context, void *copy, struct buf *out) {
    const struct services *s = context;
    struct broker_config *config = copy;
    config->broker_id = role_broker_id(s->role);
    if (config->failover)
        config->broker_role =
            config->broker_id == MASTER_BROKER_ID ? BROKER_SYNC_MASTER : BROKER_SLAVE;
    /* Apache 4's exportConfigs fails without this. */
    buf_add_text(out, "filterServerNums=0\n");
}

struct reconfigure *live_settings_create(struct services *s) {
    return reconfigure_create(&broker_schema, s->config,
                              &(struct reconfigure_hooks){pass_on, describe, s});
}
