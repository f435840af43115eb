/* unsupported.h: the requests of Apache RocketMQ that belong to features which Crocket lacks.
 * Thread: any. */
#ifndef CROCKET_COMMON_PROTOCOL_UNSUPPORTED_H
#define CROCKET_COMMON_PROTOCOL_UNSUPPORTED_H

#include <stdint.h>

/* Completes "Crocket does not have ...". NULL for any other request. */
const char *unsupported_feature(int32_t code);

#endif
