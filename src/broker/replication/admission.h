/* admission.h: who may use the replication and election ports. With access control off, anyone
 * who passes the handshake. With it on, only a peer that is vouched for: by haSecret or, with
 * haTrustCertificates, by its certificate. Both ends of a link judge the other.
 * Thread: any. */
#ifndef CROCKET_BROKER_REPLICATION_ADMISSION_H
#define CROCKET_BROKER_REPLICATION_ADMISSION_H

#include "broker/config.h"
#include "broker/replication/link.h"

/* At start. CRK_EINVAL if this broker could never take its part; logs what it will refuse. */
int admission_check_config(const struct broker_config *config, crk_error *err);

/* These two are for a link whose handshake is done. */
bool admission_vouches(const struct broker_config *config, const struct link *link);
int admission_judge(const struct broker_config *config, const struct link *link, crk_error *err);

/* For Apache's stream, which has no handshake. */
int admission_judge_classic(const struct broker_config *config, const struct host *peer,
                            crk_error *err);

#endif
