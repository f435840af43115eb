/* replay_target.h: which retry topic takes a replayed letter. A group that pulls reads
 * %RETRY%group, and one that pops reads a retry topic for each of its topics.
 * Thread: any but the client's loop; every call that takes a remoting blocks. */
#ifndef CROCKET_ADMIN_REPLAY_TARGET_H
#define CROCKET_ADMIN_REPLAY_TARGET_H

#include "admin/dead_letters.h"

/* What one broker knows of a group. */
struct group_habits {
    const char *group;     /* Borrowed. */
    enum replay_mode mode; /* REPLAY_AUTO if only each letter can tell. */
    bool has_retry_topic;  /* %RETRY%group exists, as it does once the group has pulled. */
    bool is_ordered;       /* If it pops, it then reads no retry topic. */
    bool on_crocket;
};

int group_habits_fetch(struct remoting *r, const char *address, const char *group,
                       enum replay_mode mode, struct group_habits *habits, crk_error *err);
/* Replaces `topic`'s content. Fails if the group would never get the letter. */
int replay_target_choose(const struct group_habits *habits, const struct record *letter,
                         struct buf *topic, bool *pops, crk_error *err);

#endif
