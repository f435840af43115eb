/* group_internal.h: what the parts of group.h share. */
#ifndef CROCKET_BROKER_FAILOVER_GROUP_INTERNAL_H
#define CROCKET_BROKER_FAILOVER_GROUP_INTERNAL_H

#include <pthread.h>
#include <stdatomic.h>

#include "broker/failover/group.h"
#include "broker/failover/member.h"
#include "broker/failover/mesh.h"
#include "broker/failover/state_file.h"
#include "broker/replication/group_hooks.h"

enum { NO_EPOCH = 0, NO_HANDOVER = GROUP_NOBODY - 1 };

/* The election port's loop, and what only it uses. */
struct control {
    struct loops *loops;
    struct mesh *mesh;
    struct election *election; /* NULL while the member may not vote. */
    struct ballot ballot;
    struct election_view told; /* To the member. */
    struct timer tick;
    uint64_t next_escape_ms; /* The earliest that a failing disk is again a reason to hand over. */
    int64_t awaited;         /* By sends, from the disk, at the last tick. */
    int64_t awaited_ms;
    struct task held_notice;
    atomic_bool held_notice_posted;
};

/* The thread that starts and stops the services. */
struct office {
    struct chore *chore;
    int64_t epoch;         /* For which the master's services run. The thread's own. */
    _Atomic int successor; /* Asked for, or NO_HANDOVER. */
};

/* What was last published, so that loops never wait for the member's lock. */
struct board {
    pthread_mutex_t lock;
    struct member_view view;
    struct group_state state;
};

struct failover {
    struct group_needs needs;
    struct peers peers;
    struct state_file *file;
    struct group_hooks hooks;
    struct control control;
    struct office office;
    struct board board;

    pthread_mutex_t lock; /* Guards the rest. It comes before the store's, and every other. */
    struct member *member;
    _Atomic int64_t lead_epoch; /* Of this member's office. May be read without the lock. */
    int64_t open_epoch;         /* The same, once a majority has it, until a handover. */
    bool changed;               /* Since the board was written. */
    bool stopped, damage_told;
    bool silent;       /* It sends the others nothing. Only the control loop changes this. */
    crk_error failure; /* Of a callback that cannot return one. Zeroed if there is none. */
};

uint64_t group_random(void); /* Never 0. */
void group_lock(struct failover *f);
void group_unlock(struct failover *f); /* Publishes any change. */

struct member_host host_of(struct failover *f);
void host_report_held(struct failover *f); /* Under the lock, like the next two. */
void host_check_store(struct failover *f);
void board_publish(struct failover *f);

int control_open(struct failover *f, struct ballot ballot, crk_error *err);
void control_start(struct failover *f);
void control_stop(struct failover *f);
void control_free(struct failover *f);

void office_start(struct failover *f);
void office_review(struct failover *f); /* Any thread. `open_epoch` or `successor` has changed. */
void office_leave(struct failover *f);  /* Ends the thread, and hands over. */

#endif
