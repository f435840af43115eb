/* confirm.h: a store opened with `confirming`, whose records become readable only once a group has
 * confirmed them: readable = min(confirm, held). The rest of the log is its *tail*. Nothing is
 * derived from the tail, so it can be cut. It survives a stop or a crash, still unreadable.
 * store_flush makes such a store durable, but no more readable. See office.h for waiting.
 * Thread: any but a loop, unless noted. */
#ifndef CROCKET_STORE_CONFIRM_H
#define CROCKET_STORE_CONFIRM_H

#include "store/store.h"

enum { STORE_TAIL_MAX = 64 * MIB }; /* Beyond this store_pressure gives CRK_EBUSY. */

/* Any thread, for any store: the appended offset, or under SYNC_FLUSH the synced one. */
int64_t store_held_offset(struct store *store);
bool store_is_confirming(struct store *store); /* Any thread. */
/* Under SYNC_FLUSH the listener is called after each sync, also from inside store_flush and
 * store_close, with the sync lock held: it may call store_confirm, and must not flush or append.
 * Under ASYNC_FLUSH see store_observe_appends. After NULL, no call is under way. */
void store_observe_syncs(struct store *store, store_append_listener *listener, void *context);

/* The log is confirmed up to `offset`, which may lie beyond its end: what is copied later then
 * becomes readable as it is held. A lower offset than before changes nothing. Derives on the
 * caller's thread, so the observer and metadata listeners run inside. It never syncs, and takes
 * neither the append nor the sync lock. A failure shows in store_health. */
void store_confirm(struct store *store, int64_t offset);

/* For a copy, with no store_copy or feed at work: durably drops the log from `offset` on. A crash
 * leaves all of the tail or exactly this cut. With no change, CRK_ECORRUPT if that would drop
 * something readable or confirmed, and CRK_EINVAL if it is beyond the end or within a record. */
int store_cut(struct store *store, int64_t offset, crk_error *err);

/* For a copy that is to lead, before it serves a stream: flushes, and fixes the lineage that it
 * will write under, which is new if it is a copy of Apache's log or lacks its seed's offset.
 * store_begin_writing follows once the whole log is readable, and gives CRK_EBUSY before. */
int store_claim_log(struct store *store, crk_error *err);
/* Any thread. False while the metadata is ahead of the held log: a copy is not complete then,
 * even if it has all that its original had when they met. */
bool store_holds_seed(struct store *store);

enum { STORE_AWAITS_NOTHING = -1 };

/* Any thread; it never blocks. Where the write or the sync begins that sends are waiting for. If
 * that stays the same for long, the disk hangs. A copy awaits nothing. */
int64_t store_awaited_offset(struct store *store);

/* Whether a start has found that records which were once held may be gone: after a power cut or a
 * failed sync under ASYNC_FLUSH, with a shortened or damaged log, or with no log, as in a new
 * store. It stays true, across starts, until store_forget_loss: so first save what follows. */
bool store_may_have_lost_held(struct store *store);
int store_forget_loss(struct store *store, crk_error *err);
/* Any thread. Whether this run has met lost records in the log, other than by copying a log that is
 * damaged too. They stay lost until the store is wiped. */
bool store_found_damage(struct store *store);
void store_note_damage(struct store *store); /* For what a feed has met, which notes nothing. */

#endif
