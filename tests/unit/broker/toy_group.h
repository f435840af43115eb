/* toy_group.h: members whose logs are only lengths, driven step by step. The test says who leads
 * Raft, and moves every stream by hand. */
#ifndef CROCKET_TESTS_TOY_GROUP_H
#define CROCKET_TESTS_TOY_GROUP_H

#include "broker/failover/member.h"

struct toy {
    struct member *member; /* NULL while it is down. */
    struct member_log log;
    struct buf record;
    struct buf outbox[MEMBERS_MAX]; /* The latest status for each, until it is delivered. */
    bool deaf[MEMBERS_MAX];         /* To that member. */
    bool lost_writes;               /* For its next start. */
    bool saves_fail;
    int64_t confirm;
    /* A letter for each callback: Save, Flush, Cut, fence (X), Lead, Open, Drain, follow (W). */
    struct buf calls;
    struct member_stream stream, masters_stream; /* The two ends of the one that it follows. */
};

struct toy_group {
    struct toy toys[MEMBERS_MAX];
    int count, preferred;
    uint64_t now_ms, starts;
    int64_t term;
};

void toys_init(struct toy_group *g, int count); /* All are down, with empty disks. */
void toys_free(struct toy_group *g);
void toys_start(struct toy_group *g, int i);     /* Also restarts it. */
void toys_start_all(struct toy_group *g);        /* And lets them talk. */
void toys_kill(struct toy_group *g, int i);      /* The others see its connections close. */
void toys_lose_disk(struct toy_group *g, int i); /* And restarts it. */
void toys_isolate(struct toy_group *g, int i, bool isolated);

void toys_deliver(struct toy_group *g, int from, int to);
void toys_talk(struct toy_group *g); /* Until nobody has news. No time passes. */
void toys_run(struct toy_group *g, uint64_t duration_ms);
void toys_elect(struct toy_group *g, int leader); /* In a new term, and lets them talk. */
int toys_master(const struct toy_group *g);       /* The one with the newest epoch, if any. */

/* Opens a stream, as far as the follower's verdict. */
enum member_verdict toys_connect(struct toy_group *g, int follower);
void toys_copy(struct toy_group *g, int follower, int64_t end); /* And acknowledges. */
void toys_catch_up(struct toy_group *g, int follower);          /* Both, to the master's end. */
void toys_append(struct toy_group *g, int master, int64_t end);
/* A new group whose Raft leader is 0 and whose master is 1. All hold 100 confirmed bytes. */
void toys_form(struct toy_group *g, int count);

/* These are all of the member's calls since the last check. NULL only forgets them. */
void toys_expect_calls(struct toy_group *g, int i, const char *calls);
void toys_expect_refusal(struct toy_group *g, int i, const char *part);
struct member_report toys_report(const struct toy_group *g, int i);

#endif
