/* admission_settings.h: the settings that admission.h follows. None can change remotely.
 * Thread: any. */
#ifndef CROCKET_BROKER_REPLICATION_ADMISSION_SETTINGS_H
#define CROCKET_BROKER_REPLICATION_ADMISSION_SETTINGS_H

#include "common/base/settings.h"

struct host;

#define ADMISSION_SETTINGS(X)                                                                      \
    X(BOOL, ha_trust_certificates, "haTrustCertificates", "false",                                 \
      "Lets a verified TLS certificate stand in for haSecret. Whoever has one can then read the "  \
      "log and all passwords.")                                                                    \
    X(TEXT, ha_apache_slaves, "haApacheSlaves", "",                                                \
      "IP addresses, separated by commas, that may read the log by Apache's stream in spite of "   \
      "access control or haSecret.",                                                               \
      .check = admission_check_addresses)

int admission_check_addresses(struct slice value, crk_error *err);
bool admission_is_listed(struct slice list, const struct host *peer);

#endif
