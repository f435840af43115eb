/* catch_up.h: a master that may have lost the end of its log, or all of it, fetches that from its
 * slaves before it writes anything. Its first record would make them diverge.
 * Thread: the main one, between opening the store and creating any service. */
#ifndef CROCKET_BROKER_REPLICATION_CATCH_UP_H
#define CROCKET_BROKER_REPLICATION_CATCH_UP_H

#include "broker/replication/roster.h"

/* Returns at once if there is no reason to ask. Otherwise waits until every known slave has
 * answered, or for haRecoveryTimeout; copying does not count as waiting. Slaves that stayed silent
 * leave the roster. After a failure, or a signal to stop, the next start tries again. */
int catch_up(const struct broker_config *config, struct store *store, struct roster *roster,
             crk_error *err);
/* For offline work, which would hide an unclean stop: fails if a known slave has yet to be asked.
 */
int catch_up_require_none(const struct broker_config *config, struct store *store,
                          struct roster *roster, crk_error *err);
/* Then the store must be opened as a copy. */
bool catch_up_is_unfinished(const struct broker_config *config);

#endif
