/* overrides.h: keeps the settings that were changed while the daemon ran, in a file of its own, so
 * that the user's file stays as written. Each is stored with what the user's file said at the time,
 * and lapses once that file says something else.
 * Thread: the one that may change the config. Calls block. */
#ifndef CROCKET_COMMON_BASE_OVERRIDES_H
#define CROCKET_COMMON_BASE_OVERRIDES_H

#include "common/base/settings.h"

/* After the user's file has been loaded. Writes nothing, and a missing file is no error. */
int overrides_load(const struct settings_schema *schema, void *config, crk_error *err);
/* Once the daemon is sure to run: logs which overrides apply, and forgets those that lapsed. */
void overrides_announce(const struct settings_schema *schema, void *config);
/* Sets a live setting, and notes it for overrides_save. */
int overrides_set(const struct settings_schema *schema, const struct setting *s, void *config,
                  struct slice value, crk_error *err);
int overrides_save(const struct settings_schema *schema, const void *config, crk_error *err);

#endif
