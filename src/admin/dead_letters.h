/* dead_letters.h: the messages that a group has given up on: listing, replaying and purging them.
 * Thread: any but the client's loop; every call that takes a remoting blocks. */
#ifndef CROCKET_ADMIN_DEAD_LETTERS_H
#define CROCKET_ADMIN_DEAD_LETTERS_H

#include "admin/message_search.h"
#include "admin/names.h"

/* The offsets `min`..`max` - 1 hold letters, and a replay has passed those before `cursor`. */
struct dlq_queue {
    struct route_queue queue;
    int64_t min, cursor, max;
};

/* A group's dead-letter queues as they stood when it was opened. */
struct dlq {
    char *group, *topic;
    struct route route;
    struct dlq_queue *queues;
    size_t count;
};

/* The groups that have a dead-letter topic, which may be empty. Adds to `groups`. */
int admin_dlq_groups(struct remoting *r, struct names *groups, crk_error *err);

/* `broker` is a name, or empty for all. A group that never had a dead letter has no queues. Fails
 * if no broker runs, or one has letters that cannot be read. Close `dlq` after a failure too. */
int admin_dlq_open(struct remoting *r, struct slice group, struct slice broker, struct dlq *dlq,
                   crk_error *err);
void dlq_close(struct dlq *dlq);
int dlq_check_exists(const struct dlq *dlq, crk_error *err); /* Fails if it has no queues. */
int64_t dlq_letter_count(const struct dlq *dlq);
int64_t dlq_waiting_count(const struct dlq *dlq); /* Those that no replay has passed. */
/* Adds to the open object: group, topic, total, waiting, and queues, an array of {brokerName,
 * queueId, minOffset, replayOffset, maxOffset}. */
void dlq_write_json(struct json_writer *w, const struct dlq *dlq);

/* Up to `count_max` letters in all, of each queue in turn, from `offset` or, if that is negative,
 * from the queue's cursor. `letters` is as in message_search.h. */
int admin_dlq_list(struct remoting *r, const struct dlq *dlq, int64_t offset, size_t count_max,
                   struct found_messages *letters, crk_error *err);
/* Likewise without keeping them. Of `browse`, the topic, `choice` and `enter` are ignored. */
int admin_dlq_browse(struct remoting *r, const struct dlq *dlq, const struct browse *browse,
                     crk_error *err);

/* Which of a group's retry topics gets the copies. */
enum replay_mode { REPLAY_AUTO, REPLAY_PULL, REPLAY_POP };

struct replay {
    enum replay_mode mode;
    int64_t count_max; /* 0 for no limit. */
    bool again;        /* Begin at the oldest letter, not at the cursor. */
    void (*progress)(void *context, int64_t done, int64_t total); /* Or NULL. */
    void *context;

    int64_t replayed; /* Counts up, and is right after a failure too. */
    int64_t popped;   /* How many of those went to a POP retry topic. */
};

/* Gives the group, and no other, a copy of each waiting letter with a retry count of 0, and moves
 * the cursors, in `dlq` and on the brokers. The letters stay. After a failure or a kill, the next
 * replay may repeat a few and skips none. */
int admin_dlq_replay(struct remoting *r, struct dlq *dlq, struct replay *replay, crk_error *err);
/* Replays one letter, found in the group's dead-letter topic by any search. The cursor moves only
 * if it stood at that letter. */
int admin_dlq_replay_one(struct remoting *r, struct dlq *dlq, const struct found_message *letter,
                         struct replay *replay, crk_error *err);

/* Removes the letters before offset `end` of one of the queues. Only Crocket's brokers can. */
int admin_dlq_purge(struct remoting *r, const struct dlq *dlq, const struct dlq_queue *queue,
                    int64_t end, int64_t *purged, crk_error *err);

#endif
