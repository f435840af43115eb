/* damage.h: `crocket/damaged`, which exists from when a broker meets lost records until a repair
 * has ended. Crocket serves such a store, but Apache must not be given it. Thread: any. */
#ifndef CROCKET_STORE_CHECK_DAMAGE_H
#define CROCKET_STORE_CHECK_DAMAGE_H

#include "store/internal.h"

/* Does no file I/O: the next checkpoint calls damage_save. */
void damage_note(struct store *store);
int damage_save(struct store *store, crk_error *err);
bool damage_is_known(const struct store *store);
/* For a clean stop, after which Apache can open the store. */
void damage_warn(const struct store *store);

int damage_begin_repair(struct store *store, crk_error *err);
int damage_forget(struct store *store, crk_error *err);

#endif
