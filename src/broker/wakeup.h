/* wakeup.h: carries news from any thread to just those loops that have asked for it, once for each
 * time that they ask. */
#ifndef CROCKET_BROKER_WAKEUP_H
#define CROCKET_BROKER_WAKEUP_H

#include "common/net/loop.h"

struct wakeup;

typedef void wakeup_callback(void *context, struct loop *loop);

struct wakeup *wakeup_create(struct loops *loops, wakeup_callback *woken, void *context);
void wakeup_free(struct wakeup *wakeup); /* After loops_free. */

/* On `loop`. Asks for one call there after the next signal. Check the awaited condition again
 * afterwards: news that came just before is not repeated. */
void wakeup_arm(struct wakeup *wakeup, struct loop *loop);
/* Any thread. One atomic operation if no loop has asked. */
void wakeup_signal(struct wakeup *wakeup);

#endif
