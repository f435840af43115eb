/* apache_keys.h: the keys of Apache RocketMQ's broker that are not settings here. */
#ifndef CROCKET_BROKER_APACHE_KEYS_H
#define CROCKET_BROKER_APACHE_KEYS_H

#include "common/base/settings.h"

extern const struct foreign_keys broker_apache_keys[];

#endif
