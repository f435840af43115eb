/* sampler.h: a thread that asks the brokers for their rates and lag, and fills a history.
 * Thread: any. */
#ifndef CROCKET_CONSOLE_SAMPLER_H
#define CROCKET_CONSOLE_SAMPLER_H

#include "client/remoting.h"
#include "console/history.h"

enum {
    SAMPLE_INTERVAL_MS = 5000,
    SAMPLE_REST_FACTOR = 5, /* A round that took long is followed by this many times the rest. */
    SAMPLE_REST_MAX_MS = 60000,
};

struct sampler;

struct sampler *sampler_start(struct remoting *r, struct history *history);
void sampler_hurry(struct sampler *sampler); /* After a change, so that the pages soon show it. */
void sampler_stop(struct sampler *sampler);  /* Takes NULL too. */

#endif
