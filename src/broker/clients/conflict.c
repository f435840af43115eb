#include "broker/clients/conflict.h"

/* A member that the newcomer disagrees with, provided that it agrees with none. Agreeing with one
 * is enough, so that a group can grow while its members change their subscriptions one by one. */
static const struct member *find_rival(const struct member_group *group, struct slice client_id,
                                       const struct consumer_claim *claim) {
    if (group == NULL || claim->subscriptions == NULL || claim->subscriptions->meaning == 0)
        return NULL;
    const struct member *rival = NULL;
    LIST_FOR_EACH (link, &group->members) {
        const struct member *other = CONTAINER_OF(link, struct member, in_group);
        if (other->subscriptions == NULL || other->subscriptions->meaning == 0) continue;
        if (slice_is(client_id, other->client_id)) return NULL; /* It has reconnected. */
        if (other->subscriptions->meaning == claim->subscriptions->meaning) return NULL;
        /* Broadcasting members share no queues, so each can want what it likes. */
        if (other->style.model == MODEL_CLUSTERING || claim->style.model == MODEL_CLUSTERING)
            rival = other;
    }
    return rival;
}

static const char *expression_for(const struct subscription_set *set, const char *topic) {
    const struct topic_subscription *s = subscription_set_find(set, slice_text(topic));
    return s == NULL ? "not subscribed" : s->expression[0] != '\0' ? s->expression : "*";
}

bool conflict_find(const struct member_group *group, struct slice client_id,
                   const struct consumer_claim *claim, crk_error *conflict) {
    const struct member *rival = find_rival(group, client_id, claim);
    if (rival == NULL) return false;
    const char *topic = subscription_sets_differ_on(claim->subscriptions, rival->subscriptions);
    CRK_ASSERT(topic != NULL);
    error_set(conflict, RESULT_NO_PERMISSION,
              "conflicting subscriptions in group %s: on topic %s, %.*s has [%.80s] and %s has "
              "[%.80s]",
              group->name, topic, SLICE_ARG(client_id), expression_for(claim->subscriptions, topic),
              rival->client_id, expression_for(rival->subscriptions, topic));
    return true;
}

void conflict_describe(const struct member_group *group, struct buf *out) {
    const struct member *first = NULL;
    LIST_FOR_EACH (link, &group->members) {
        const struct member *member = CONTAINER_OF(link, struct member, in_group);
        if (member->subscriptions == NULL || member->subscriptions->meaning == 0) continue;
        if (first == NULL) first = member;
        if (first->subscriptions->meaning == member->subscriptions->meaning) continue;
        const char *topic =
            subscription_sets_differ_on(first->subscriptions, member->subscriptions);
        if (topic == NULL) continue;
        buf_printf(out, "On topic %s, %s has [%.80s] and %s has [%.80s]", topic, first->client_id,
                   expression_for(first->subscriptions, topic), member->client_id,
                   expression_for(member->subscriptions, topic));
        return;
    }
}
