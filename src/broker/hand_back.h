/* hand_back.h: leaves a store as a clean stop does, so that Apache RocketMQ opens it.
 * Thread: the main one. Blocks. */
#ifndef CROCKET_BROKER_HAND_BACK_H
#define CROCKET_BROKER_HAND_BACK_H

#include "common/base/error.h"

/* `config_path` is the broker's config file, or NULL. `root` overrides its storePathRootDir. */
int hand_back_store(const char *root, const char *config_path, crk_error *err);

#endif
