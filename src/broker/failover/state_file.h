/* state_file.h: what a member of a failover group must not forget: the election's ballot, and the
 * member's record, which is opaque here. Both are in one file, crocket/failover in the store, which
 * is replaced atomically and outlasts a re-seed. It names the group, its members and this one,
 * since votes and majorities mean nothing under other settings.
 *
 *     "CRKGROUP"  version:2  group  ids  own id  term:8  vote+1:1  damaged:1
 *     record size:4  record  CRC-32 of all that:4
 *
 * Texts have a size of two bytes. Whatever lies between the record and the checksum is ignored.
 * Thread: any, but a save waits for the disk. */
#ifndef CROCKET_BROKER_FAILOVER_STATE_FILE_H
#define CROCKET_BROKER_FAILOVER_STATE_FILE_H

#include "broker/failover/election.h"
#include "broker/failover/peers.h"

enum { STATE_FILE_RECORD_MAX = 64 * MIB };

struct saved_state {
    struct ballot ballot; /* BALLOT_BLANK if none was saved. */
    struct buf record;    /* Empty if none was saved. The caller frees it. */
    /* There was a file, but it is damaged, so the log's epochs are unknown: the log must not pass
     * for one from before the group. This is reported at every start until a record is saved. */
    bool damaged;
};

struct state_file;

/* Whether the store has been a member of a group. */
bool state_file_exists(const char *store_root);
/* Call it with the store locked. Writes nothing. CRK_EINVAL if the file is another member's or
 * group's, and CRK_ENOTSUP if it is of a later version. */
int state_file_open(const char *store_root, const char *group, const struct peers *peers,
                    struct state_file **file, struct saved_state *saved, crk_error *err);
void state_file_close(struct state_file *file); /* Takes NULL too. */

/* Each keeps the other part. After a failure the disk has either the old state or the new. */
int state_file_save_ballot(struct state_file *file, struct ballot ballot, crk_error *err);
int state_file_save_record(struct state_file *file, struct slice record, crk_error *err);

#endif
