/* manage.h: carries out requests 50 to 54 and 3001 to 3010. A change is on disk and in force when
 * the call returns. Thread: any that may block. */
#ifndef CROCKET_ACCESS_MANAGE_H
#define CROCKET_ACCESS_MANAGE_H

#include "access/access.h"

struct access_answer {
    struct buf body;                   /* May hold secrets. */
    struct buf version, file_versions; /* The fields of the reply to 52. */
    bool changed_users;
};

/* `caller` is the name that the request's signature proved, or empty. `answer` starts zeroed.
 * mqadmin sends a change to slaves too, before or after their master. So with `is_copy`, one that
 * has arrived already is no error, and the version stays: the master's next users replace these. */
int access_manage(struct access *access, const struct frame *request, struct slice caller,
                  bool is_copy, struct access_answer *answer, crk_error *err);
void access_answer_free(struct access_answer *answer);

#endif
