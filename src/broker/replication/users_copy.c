#include "broker/replication/users_copy.h"

#include "broker/replication/admission.h"

struct users_source users_source_for(const struct broker_config *config, struct access *access,
                                     const struct link *link) {
    if (!link->seal.keyed || !admission_vouches(config, link)) return (struct users_source){0};
    return (struct users_source){.access = access, .told_generation = UINT64_MAX};
}

static int add_sealed(struct link *link, int64_t version, struct slice users, crk_error *err) {
    struct buf sealed = {0};
    int status = seal_close(&link->seal, version, users, &sealed, err);
    if (status == CRK_OK) {
        wire_add_number(&link->out, WIRE_USERS, version, buf_slice(&sealed));
        buf_add(&link->out, buf_slice(&sealed));
    }
    buf_free(&sealed);
    return status;
}

int users_add_if_new(struct users_source *source, struct link *link, crk_error *err) {
    if (source->access == NULL) return CRK_OK;
    uint64_t generation = access_generation(source->access); /* First, so that none is missed. */
    if (generation == source->told_generation) return CRK_OK;
    source->told_generation = generation;
    struct buf users = {0};
    int64_t version = access_export(source->access, &users);
    int status = users.size > 0 ? add_sealed(link, version, buf_slice(&users), err) : CRK_OK;
    access_wipe(&users);
    return status;
}

int users_read(const struct broker_config *config, struct link *link,
               const struct wire_frame *frame, int64_t *version, struct buf *users,
               crk_error *err) {
    if (!link->seal.keyed || !admission_vouches(config, link))
        return crk_fail(
            err, CRK_EINVAL,
            "it sends users, which are taken only with haSecret or haTrustCertificates");
    if (wire_read_number(frame, WIRE_USERS, version, err) != CRK_OK) return err->code;
    return seal_open(&link->seal, *version, frame->bulk, users, err);
}
