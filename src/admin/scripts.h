/* scripts.h: a broker's filter scripts. A script that it lacks is RESULT_QUERY_NOT_FOUND.
 * Thread: any but the client's loop; every call blocks. */
#ifndef CROCKET_ADMIN_SCRIPTS_H
#define CROCKET_ADMIN_SCRIPTS_H

#include "admin/messages.h"

/* Reads a script from a file of UTF-8 text into the empty `source`, without a byte order mark. */
int admin_script_read_file(const char *path, struct buf *source, crk_error *err);

int admin_script_update(struct remoting *r, const char *address, struct slice name,
                        struct slice source, crk_error *err);
int admin_script_delete(struct remoting *r, const char *address, struct slice name, crk_error *err);

struct script_info {
    struct slice name, hash;
    struct slice source; /* Only if it was asked for by name. */
    int64_t size, updated_ms;
};

/* Visits the script of that name, or with SLICE_NONE all of them. `info` lasts for the call. */
int admin_scripts_list(struct remoting *r, const char *address, struct slice name,
                       void (*visit)(void *context, const struct script_info *info), void *context,
                       crk_error *err);

struct trial_outcome {
    const struct route_queue *queue;
    int64_t offset;
    struct slice tags, keys;
    bool matched;
};

struct script_trial {
    struct slice name, source; /* One of them; the other is SLICE_NONE. */
    struct slice topic;
    struct queue_choice choice;
    int64_t offset;    /* The lowest to try in each queue. */
    int64_t count_max; /* Over all queues. */
    void (*visit)(void *context, const struct trial_outcome *outcome);
    void *context;
};

/* Runs a script on stored messages, queue after queue. Fails at the first on which it does. */
int admin_script_try(struct remoting *r, const struct script_trial *trial, crk_error *err);

#endif
