#include "access/gate.h"

#include <stdlib.h>

#include "access/audit.h"
#include "access/gate_internal.h"
#include "common/base/log.h"
#include "common/net/address.h"

enum { CHANGES = ACCESS_CREATE | ACCESS_UPDATE | ACCESS_DELETE, LOOPBACK_NETWORK = 127 };

int gate_open(struct access *access, const struct access_config *config, const char *cluster,
              struct gate **gate, crk_error *err) {
    *gate = NULL;
    if (!access_is_enforced(access) && config->audit_file[0] == '\0') return CRK_OK;
    if (audit_open(config->audit_file, err) != CRK_OK) return err->code;
    *gate = mem_alloc(sizeof **gate);
    **gate = (struct gate){access, cluster};
    return CRK_OK;
}

void gate_close(struct gate *gate) {
    if (gate != NULL) audit_close();
    free(gate);
}

static bool is_loopback(const char *bind_address) {
    static const uint8_t loopback_v6[16] = {[15] = 1};
    struct address address = {0};
    struct host host;
    crk_error err;
    if (address_parse_host(slice_text(bind_address), &address, &err) != CRK_OK ||
        host_resolve(&address, &host, &err) != CRK_OK)
        return false;
    return host.v6 ? memcmp(host.ip, loopback_v6, sizeof host.ip) == 0
                   : host.ip[0] == LOOPBACK_NETWORK;
}

void gate_warn_if_open(const struct access *access, const char *bind_address) {
    if (access_is_enforced(access) || is_loopback(bind_address)) return;
    log_warn("listening on %s without access control, so whoever can connect may do everything: "
             "set authenticationEnabled and authorizationEnabled, aclEnable, or bindAddress",
             bind_address);
}

static int check_policies(const struct permit *permit, const struct need *need,
                          const struct frame *frame, crk_error *err) {
    int status = CRK_OK;
    if (need->on_cluster)
        status = permit_check(permit, ACCESS_CLUSTER, slice_text(permit->gate->cluster),
                              need->actions, err);
    if (status == CRK_OK && need->group_field != NULL)
        status = permit_check(permit, ACCESS_GROUP, frame_field(frame, need->group_field),
                              need->actions, err);
    if (status == CRK_OK && need->topic_field != NULL)
        status =
            permit_check_topic(permit, frame_field(frame, need->topic_field), need->actions, err);
    if (status == CRK_OK && need->find != NULL)
        status = need->find(permit, frame, need->actions, err);
    return status;
}

static int check(const struct need *need, struct request *request, struct permit *permit,
                 crk_error *err) {
    const struct host *from = conn_peer(request->conn);
    if (access_authenticate(permit->gate->access, request->frame, from, &permit->who, err) !=
        CRK_OK) {
        /* The name that was tried is left out: people type passwords in its place. */
        permit->who = (struct principal){.from = *from};
        return permit_deny(permit, err);
    }
    if (need->kind == NEED_UNSTATED) return permit_refuse(permit, "nobody may do this", err);
    request->user = permit->who.name;
    request->is_admin = permit->who.is_super;
    if (permit->who.is_exempt || need->kind == NEED_USER) return CRK_OK;
    request->permit = permit;
    return need->kind == NEED_ADMIN ? permit_check_admin(permit, err)
                                    : check_policies(permit, need, request->frame, err);
}

int gate_admit(const struct gate *gate, const struct need *need, const char *name,
               struct request *request, struct permit *room, crk_error *err) {
    if (need->kind == NEED_NOTHING) return CRK_OK;
    *room = (struct permit){gate, {.from = *conn_peer(request->conn)}, name, need->actions};
    if (access_is_enforced(gate->access) && check(need, request, room, err) != CRK_OK)
        return err->code;
    if (need->actions == 0 || (need->actions & ~(unsigned)CHANGES) != 0) return CRK_OK;
    struct buf details = {0};
    permit_describe(room, &details);
    subject_describe(request->frame, &details);
    request->reply_to.ticket = audit_change(buf_slice(&details));
    buf_free(&details);
    return CRK_OK;
}
