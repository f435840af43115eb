/* monitor.h: the broker's HTTP ports, with /metrics, /healthz and /readyz. They open before the
 * store does, so that a supervisor can tell a long recovery from a dead process.
 * Thread: the main one. */
#ifndef CROCKET_BROKER_METRICS_MONITOR_H
#define CROCKET_BROKER_METRICS_MONITOR_H

#include "common/base/error.h"

struct broker_config;
struct monitor;

/* What the routes look at. */
struct monitored {
    const struct broker_config *config;
    struct store *store;
    struct loops *loops;
    struct role *role;
    struct master *master;
    struct replicas *replicas;
    struct registration *registration;
    struct topics *topics;
    struct groups *groups;
    struct clients *clients;
    struct offsets *offsets;
    struct timers *timers;
    struct transactions *transactions;
    struct reviver *reviver;
};

/* Opens the ports that the settings ask for, which may be none. */
int monitor_open(const struct broker_config *config, struct monitor **monitor, crk_error *err);
void monitor_attach(struct monitor *monitor, const struct monitored *broker); /* Once it runs. */
void monitor_detach(struct monitor *monitor); /* Waits for the requests that look at it. */
void monitor_close(struct monitor *monitor);

/* readiness.c. Blocks, on any thread but a loop's. Fails with why it cannot serve its role now. */
int readiness_test(const struct monitored *broker, crk_error *err);

#endif
