/* gate.h: holds each request to what its row demands, and audits denials and changes.
 * Thread: any, apart from open and close. A process has one gate at a time. */
#ifndef CROCKET_ACCESS_GATE_H
#define CROCKET_ACCESS_GATE_H

#include "access/need.h"
#include "common/net/request.h"

struct gate;

/* Leaves `*gate` NULL if there is nothing to check or audit. Borrows `access` and `cluster`. */
int gate_open(struct access *access, const struct access_config *config, const char *cluster,
              struct gate **gate, crk_error *err);
void gate_close(struct gate *gate); /* Once no reply can be made any more. Takes NULL too. */
/* Says so if others than this machine can reach a daemon that checks nothing. */
void gate_warn_if_open(const struct access *access, const char *bind_address);

/* A caller who has been let in, and what the request would do. */
struct permit {
    const struct gate *gate;
    struct principal who;
    const char *request_name;
    unsigned actions;
};

/* Sets the request's user and its permit, for which `room` must last until the handler returns.
 * An error is the reply. `name` is that of the request's REQ_ constant, and is kept. */
int gate_admit(const struct gate *gate, const struct need *need, const char *name,
               struct request *request, struct permit *room, crk_error *err);

/* For a check after the handler has returned, on any thread. It keeps the rights of that moment.
 * Both take NULL. */
struct permit *permit_keep(const struct permit *permit);
void permit_free(struct permit *permit);

/* Each of these allows everything to NULL, and audits its denial. */
int permit_check(const struct permit *permit, enum access_resource type, struct slice name,
                 unsigned actions, crk_error *err);
/* A retry topic is its group's. A dead-letter topic is too, unless it is allowed by its name. */
int permit_check_topic(const struct permit *permit, struct slice topic, unsigned actions,
                       crk_error *err);
int permit_check_admin(const struct permit *permit, crk_error *err);
bool permit_may_send(const struct permit *permit, struct slice topic); /* Audits nothing. */
/* For a request whose resources cannot be told. Returns the denial. */
int permit_refuse(const struct permit *permit, const char *cause, crk_error *err);
const char *permit_cluster(const struct permit *permit);

#endif
