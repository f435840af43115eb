/* apache_slave.h: what a slave that is Apache's 5.x broker asks its master about timers.
 * Thread: any loop. The service is `struct timers`. */
#ifndef CROCKET_BROKER_TIMERS_APACHE_SLAVE_H
#define CROCKET_BROKER_TIMERS_APACHE_SLAVE_H

#include "common/net/request.h"

/* The start of config/timercheck. The slave adopts it, and resumes there if it is promoted. */
request_handler timers_handle_checkpoint;
/* Always an empty table, since timers are not counted by topic. */
request_handler timers_handle_metrics;

#endif
