/* audit.h: what each member owes the others, remembered where no accident can reach it. A broken
 * rule seldom costs a message, because that takes further faults at just the right moments. These
 * checks notice the breach itself. */
#ifndef CROCKET_TESTS_SIMULATION_AUDIT_H
#define CROCKET_TESTS_SIMULATION_AUDIT_H

#include "world.h"

/* Its log up to `end` counts towards confirming in `epoch`. */
void audit_vouch(struct node *n, int64_t epoch, int end);
/* All that have promised the epoch are bound by it from now on, even if they lose their disks. */
void audit_office(struct node *master, int64_t epoch);
/* After a start, a save or a cut. A member that claims to be sound must have every confirmed
 * message that it has vouched for, and its table must say truly in which epoch each was written. */
void audit_member(struct node *n);

#endif
