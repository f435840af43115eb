/* hand_back.h: leaves a store as a clean stop does, so that Apache RocketMQ opens it.
 * Thread: the main one. Blocks. */
#ifndef CROCKET_BROKER_HAND_BACK_H
#define CROCKET_BROKER_HAND_BACK_H

#include <stdbool.h>

#include "common/base/error.h"

/* `config_path` is the broker's config file, or NULL. `root` overrides its storePathRootDir. */
int hand_back_store(const char *root, const char *config_path, crk_error *err);
/* Records in the store whether it is a slave's, to which a hand-back must append nothing even if it
 * is given no config file. A failure is only logged. */
void hand_back_note_role(const char *root, bool is_slave);

#endif
