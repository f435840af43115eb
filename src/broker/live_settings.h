/* live_settings.h: carries a change of settings to the services that do not read them at each use.
 * Thread: as reconfigure.h says. */
#ifndef CROCKET_BROKER_LIVE_SETTINGS_H
#define CROCKET_BROKER_LIVE_SETTINGS_H

#include "broker/services.h"
#include "common/net/reconfigure.h"

/* Once the other services exist. */
struct reconfigure *live_settings_create(struct services *s);

#endif
