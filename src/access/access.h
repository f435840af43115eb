/* access.h: who sent a request, and whether they may do what it asks, under ACL 1.0 or 2.0.
 * Knows no socket. A check allocates nothing, and takes a lock only after the rules have changed.
 * Thread: any. Threads that made checks must have ended before access_close, except its caller. */
#ifndef CROCKET_ACCESS_ACCESS_H
#define CROCKET_ACCESS_ACCESS_H

#include "access/config.h"
#include "common/protocol/frame.h"
#include "common/protocol/record.h"

enum { ACCESS_NAME_MAX = 255, ACCESS_FILE_SIZE_MAX = 8 * MIB };

enum access_resource { ACCESS_CLUSTER, ACCESS_NAMESPACE, ACCESS_TOPIC, ACCESS_GROUP };

enum access_action {
    ACCESS_PUB = 1,
    ACCESS_SUB = 2,
    ACCESS_CREATE = 4,
    ACCESS_UPDATE = 8,
    ACCESS_DELETE = 16,
    ACCESS_GET = 32,
    ACCESS_LIST = 64,
};

/* Points into the rules, so it is valid only until this thread's next access_authenticate. */
struct principal {
    struct slice name; /* Proved by a signature; empty for a caller that needed none. */
    bool is_super;     /* Proved to be a super user or an admin account. */
    bool is_exempt;    /* Whitelisted, or authorization is off: access_authorize allows all. */
    struct user *user;
    struct host from;
};

/* Makes `who`, or a copy of it, valid on any thread until it is released. */
void principal_retain(const struct principal *who);
void principal_release(const struct principal *who);

struct access;

/* Finds what access_open would refuse in the settings and in the files of ACL 1.0. Writes nothing,
 * and does not read `users.json`. */
int access_validate(const struct access_config *config, crk_error *err);
/* Reads the rules; a broken file is an error. `directory` is where `users.json` is kept; with
 * NULL, the users are those in `config` at each start. `apache_directory`, which may be NULL, is
 * where Apache would have its users. `config` is copied, and its text must outlive the result. */
int access_open(const struct access_config *config, const char *directory,
                const char *apache_directory, struct access **access, crk_error *err);
void access_close(struct access *access); /* Takes NULL too. */
/* Whether requests must be checked at all. Never changes. */
bool access_is_enforced(const struct access *access);
/* The result code of a denial: 1 under ACL 1.0 and 16 under 2.0. */
int access_denial_code(const struct access *access);

/* Only while enforced. An error has the denial's code, and is the same for an unknown user, a
 * disabled one and a wrong password. */
int access_authenticate(struct access *access, const struct frame *frame, const struct host *from,
                        struct principal *who, crk_error *err);
/* Any one of `actions` is enough. A topic that is a group's %RETRY% topic is judged as that group.
 * Under ACL 1.0, an account's permissions decide if `actions` has ACCESS_PUB or ACCESS_SUB. Else
 * any account may get or list what is not listed as DENY, and all other actions need an admin. */
int access_authorize(const struct access *access, const struct principal *who,
                     enum access_resource type, struct slice name, unsigned actions,
                     crk_error *err);

/* The users and policies of ACL 2.0, for replication. Their version is 0 until the first change
 * by request, and then rises with each, never below the wall clock's milliseconds. */
int64_t access_version(struct access *access);
/* Rises after every change and import, and starts afresh with the process. One atomic load. */
uint64_t access_generation(const struct access *access);
/* Appends them, passwords included, and returns their version. Free with access_wipe. A daemon
 * that has never had a user exports nothing, and importing nothing changes nothing. */
int64_t access_export(struct access *access, struct buf *out);
/* Replaces them durably, whatever the version. Blocks. On an error nothing changes. */
int access_import(struct access *access, struct slice exported, crk_error *err);
void access_wipe(struct buf *secrets); /* Zeroes and frees. */

#endif
