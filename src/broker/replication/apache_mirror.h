/* apache_mirror.h: puts an Apache master's listings into the metadata of a copy of its log. A
 * listing that has not changed is passed over, so an idle master costs its slave no writes. Thread:
 * one at a time, and no loop. */
#ifndef CROCKET_BROKER_REPLICATION_APACHE_MIRROR_H
#define CROCKET_BROKER_REPLICATION_APACHE_MIRROR_H

#include "broker/export/hashes.h"
#include "common/base/table.h"

struct mirror {
    struct store *store;
    const struct document_owners *owners;
    struct file_hash topics, groups, modes, offsets; /* Of the listings that are in effect. */
    struct table unlisted;                           /* The topics that the last listing lacked. */
    struct table doomed;                             /* Those of them that are to be deleted. */
    int64_t timers_log_end; /* The log's, when the timers' cursor was last put. */
    uint64_t timers_due_until_ms;
};

void mirror_init(struct mirror *mirror, struct store *store, const struct document_owners *owners);
void mirror_free(struct mirror *mirror);

/* Each takes the body of the reply that lists them. */
typedef int mirror_reader(struct mirror *mirror, struct slice body, crk_error *err);
mirror_reader mirror_topics, mirror_groups, mirror_modes;
mirror_reader mirror_offsets, mirror_delays, mirror_timers;

/* mirror_topics deletes none. These two do, apart from those that are listed again in between. */
void mirror_doom_unlisted(struct mirror *mirror);
int mirror_delete_doomed(struct mirror *mirror, crk_error *err);

#endif
