/* names.h: what topics and groups may be called. A name that passes is safe in a path. */
#ifndef CROCKET_COMMON_PROTOCOL_NAMES_H
#define CROCKET_COMMON_PROTOCOL_NAMES_H

#include "common/base/error.h"
#include "common/base/slice.h"

#define RETRY_TOPIC_PREFIX "%RETRY%"
#define DLQ_TOPIC_PREFIX "%DLQ%"
#define DLQ_REPLAY_GROUP "CROCKET_DLQ_REPLAY" /* Sends replays, and keeps their place. */
#define AUTO_CREATE_TOPIC "TBW102"
#define SCHEDULE_TOPIC "SCHEDULE_TOPIC_XXXX"

enum { TOPIC_NAME_MAX = 127, RETRY_TOPIC_NAME_MAX = 255, GROUP_NAME_MAX = 120 };
enum { PERM_INHERIT = 1, PERM_WRITE = 2, PERM_READ = 4, PERM_PRIORITY = 8 };

/* CRK_EINVAL, with a cause that shows the name and the rule. */
int name_check_topic(struct slice topic, crk_error *err);
int name_check_group(struct slice group, crk_error *err);

#endif
