/* permit.c: the checks that a caller who has been let in is put to. */
#include <stdlib.h>

#include "access/audit.h"
#include "access/gate_internal.h"
#include "common/net/address.h"
#include "common/protocol/names.h"

void permit_describe(const struct permit *permit, struct buf *out) {
    char from[ADDRESS_TEXT_SIZE];
    audit_add(out, "user", permit->who.name);
    buf_printf(out, " from=%s request=%s", host_format(&permit->who.from, from),
               permit->request_name + strlen("REQ_"));
}

int permit_deny(const struct permit *permit, crk_error *err) {
    struct buf details = {0};
    permit_describe(permit, &details);
    audit_add(&details, "cause", slice_text(err->message));
    audit_denial(buf_slice(&details));
    buf_free(&details);
    /* ACL 1.0 has no result code of its own, so clients tell a denial by this word. */
    return error_wrap(err, "%s",
                      err->code == RESULT_SYSTEM_ERROR ? "AclException" : "access denied");
}

int permit_refuse(const struct permit *permit, const char *cause, crk_error *err) {
    error_set(err, access_denial_code(permit->gate->access), "%s", cause);
    return permit_deny(permit, err);
}

static int judge(const struct permit *permit, enum access_resource type, struct slice name,
                 unsigned actions, crk_error *err) {
    return access_authorize(permit->gate->access, &permit->who, type, name, actions, err);
}

int permit_check(const struct permit *permit, enum access_resource type, struct slice name,
                 unsigned actions, crk_error *err) {
    if (permit == NULL || judge(permit, type, name, actions, err) == CRK_OK) return CRK_OK;
    return permit_deny(permit, err);
}

/* Consumers write to these topics too, so the right to consume is the one that counts. */
static unsigned as_group_actions(unsigned actions) {
    return (actions & ACCESS_PUB) != 0 ? (actions & ~(unsigned)ACCESS_PUB) | ACCESS_SUB : actions;
}

static int judge_topic(const struct permit *permit, struct slice topic, unsigned actions,
                       crk_error *err) {
    if (slice_starts_with(topic, SLICE(RETRY_TOPIC_PREFIX))) {
        /* No group's name has a plus sign: it sets a POP retry topic's group off from its topic. */
        struct slice rest = slice_skip(topic, strlen(RETRY_TOPIC_PREFIX)), group = rest;
        slice_split(&rest, '+', &group);
        return judge(permit, ACCESS_GROUP, group, as_group_actions(actions), err);
    }
    if (slice_starts_with(topic, SLICE(DLQ_TOPIC_PREFIX)) &&
        judge(permit, ACCESS_GROUP, slice_skip(topic, strlen(DLQ_TOPIC_PREFIX)),
              as_group_actions(actions), err) == CRK_OK)
        return CRK_OK;
    return judge(permit, ACCESS_TOPIC, topic, actions, err);
}

int permit_check_topic(const struct permit *permit, struct slice topic, unsigned actions,
                       crk_error *err) {
    if (permit == NULL || judge_topic(permit, topic, actions, err) == CRK_OK) return CRK_OK;
    return permit_deny(permit, err);
}

bool permit_may_send(const struct permit *permit, struct slice topic) {
    crk_error err;
    return permit == NULL || judge_topic(permit, topic, ACCESS_PUB, &err) == CRK_OK;
}

int permit_check_admin(const struct permit *permit, crk_error *err) {
    if (permit == NULL || permit->who.is_super) return CRK_OK;
    return permit_refuse(permit, "only an admin may do this", err);
}

const char *permit_cluster(const struct permit *permit) {
    return permit->gate->cluster;
}

struct permit *permit_keep(const struct permit *permit) {
    if (permit == NULL) return NULL;
    struct permit *kept = mem_alloc(sizeof *kept);
    *kept = *permit;
    principal_retain(&kept->who);
    return kept;
}

void permit_free(struct permit *permit) {
    if (permit != NULL) principal_release(&permit->who);
    free(permit);
}
