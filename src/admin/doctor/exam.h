/* exam.h: what the parts of one examination share. Whatever is behind at the first look is put on
 * watch, and counts as a problem only if the second look finds that it has not caught up. */
#ifndef CROCKET_ADMIN_DOCTOR_EXAM_H
#define CROCKET_ADMIN_DOCTOR_EXAM_H

#include "admin/doctor.h"
#include "admin/progress.h"
#include "admin/settings.h"

struct watched_slave {
    const char *broker_name, *address; /* Borrowed from the exam's brokers. */
    int64_t master_end;
};

struct watched_group {
    char *name;
    struct group_progress progress;
};

struct exam {
    struct remoting *remoting;
    const struct doctor_options *options;
    struct diagnosis *diagnosis;
    struct route brokers; /* Without the members that do not answer, so none is waited for twice. */
    bool creates_topics;  /* Some master has autoCreateTopicEnable. */
    struct watched_slave *slaves;
    size_t slave_count, slave_capacity;
    struct watched_group *groups;
    size_t group_count, group_capacity;
};

/* findings.c. These take over the three texts, and drop a repeat of a kind and subject. */
void exam_problem(struct exam *e, const char *kind, char *subject, char *explanation, char *advice);
void exam_note(struct exam *e, const char *kind, char *subject, char *explanation, char *advice);
void exam_unchecked(struct exam *e, char *subject, const char *what, const crk_error *cause);

/* name_servers.c. Returns whether any answers. */
bool exam_name_servers(struct exam *e);
/* brokers.c. Fills `brokers`. */
void exam_brokers(struct exam *e);
/* replicas.c */
void exam_master(struct exam *e, const struct route_broker *broker,
                 const struct server_settings *settings);
void exam_slave(struct exam *e, const struct route_broker *broker, const char *address, int64_t end,
                int64_t master_end);
void exam_slave_again(struct exam *e, const struct watched_slave *slave);
/* routes.c */
void exam_topics(struct exam *e);
void exam_subscribed_topic(struct exam *e, const char *group, const char *topic);
/* consumers.c */
void exam_groups(struct exam *e);
/* lag.c */
void exam_progress(struct exam *e, const char *group, bool online);
void exam_progress_again(struct exam *e, const struct watched_group *group);

#endif
