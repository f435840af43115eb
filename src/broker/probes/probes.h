/* probes.h: an operator's questions to running consumers, which the broker passes on. No thread
 * waits for an answer; the number, size and duration of those under way are bounded.
 * Thread: a loop, apart from create and free. */
#ifndef CROCKET_BROKER_PROBES_PROBES_H
#define CROCKET_BROKER_PROBES_PROBES_H

#include "common/net/request.h"

struct probe_needs {
    const struct broker_config *config;
    struct loops *loops;
    struct readers *readers;
    struct topics *topics;
    struct groups *groups;
    struct clients *clients;
};

struct probes;

struct probes *probes_create(const struct probe_needs *needs);
void probes_free(struct probes *probes); /* After loops_free. */

request_handler probes_handle_consumer_status;  /* 223 */
request_handler probes_handle_running_info;     /* 307 */
request_handler probes_handle_consume_directly; /* 309 */

#endif
