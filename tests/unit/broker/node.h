/* node.h: a broker's services in this process, with one client connection. The test changes its
 * role, carries its log to others, and stands in for its group. */
#ifndef CROCKET_TESTS_UNIT_BROKER_NODE_H
#define CROCKET_TESTS_UNIT_BROKER_NODE_H

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "broker/delay/levels.h"
#include "broker/offsets/offsets.h"
#include "broker/requests.h"
#include "broker/role.h"
#include "broker/topics/topics.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/net/peer.h"
#include "common/net/server.h"
#include "common/protocol/record.h"
#include "store/confirm.h"
#include "store/copy.h"
#include "store/feed.h"
#include "unit.h"

enum { PATIENCE_MS = 60000, DUE_MS = 1000, SLAVE_ID = 1 };
enum { QUEUE_PLAIN, QUEUE_DELAYED, QUEUE_TIMED, QUEUE_COMMITTED, QUEUE_POPPED, QUEUE_ORDERED };

#define TOPIC "BenchmarkTest"

struct node {
    char root[32];
    struct broker_config *config;
    struct delay_levels levels;
    struct store *store;
    struct loops *loops;
    struct server *server;
    struct services *services;
    struct dispatcher *dispatcher;
    struct peer *peer; /* The client's one connection. */
    bool confirming;   /* Set before open_store. */
    bool has_majority; /* Its log is confirmed whenever the test waits for it. */
};

struct exchange {
    struct node *node;
    int32_t code;
    char fields[512]; /* "key=value key=value" */
    atomic_bool answered;
    int32_t result;
    int64_t queue_offset, log_offset; /* Of a message that was sent. */
    char recall_handle[256];
};

extern struct loops *client; /* The test makes, starts and frees it. */
extern atomic_int connections_lost;

void set(struct node *n, const char *key, const char *value);
void open_store(struct node *n, bool copying);
void start_node(struct node *n);
void stop_node(struct node *n);
/* Sends a request about TOPIC, whose other fields are formatted as "key=value key=value". */
__attribute__((format(printf, 4, 5))) struct exchange *begin(struct exchange *x, struct node *n,
                                                             int32_t code, const char *format, ...);
void let_run(struct node *n);      /* One step of any wait. */
int32_t await(struct exchange *x); /* Returns the result. */

struct exchange *begin_send(struct exchange *x, struct node *n, int queue, const char *properties);
int32_t send_to(struct node *n, int queue, const char *properties);
struct exchange *begin_pop(struct exchange *x, struct node *n, const char *group, int queue,
                           int invisible_ms, int poll_ms);
int32_t commit(struct node *n, const struct exchange *half);
void lead(struct node *n);
void follow(struct node *n);
void seed(struct node *from, struct node *to);
void copy_log(struct node *from, struct node *to);
int64_t length_of(struct node *n, const char *topic, int queue);
void await_length(struct node *n, const char *topic, int queue, int64_t length);
/* A delayed, a timed, a half and a popped message. Returns when all but the half are due. */
int64_t leave_pending(struct node *n, int term, struct exchange *half);

#endif
