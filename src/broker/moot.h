/* moot.h: requests for a state that always holds here, so that they succeed with a remark.
 * Thread: a loop. The service is not used. */
#ifndef CROCKET_BROKER_MOOT_H
#define CROCKET_BROKER_MOOT_H

#include "common/net/request.h"

request_handler moot_handle; /* 316, 908, 200056 */

#endif
