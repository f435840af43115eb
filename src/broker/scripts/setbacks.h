/* setbacks.h: a script's recent costly failures, so that consumers' retries do not repeat them at
 * once. After one, the whole script rests briefly, and the message that it failed on for longer:
 * a script that fails on everything then takes little CPU, and one that fails on one message goes
 * on serving other queues. Reads no clock and takes no lock. Zeroed, it holds none. */
#ifndef CROCKET_BROKER_SCRIPTS_SETBACKS_H
#define CROCKET_BROKER_SCRIPTS_SETBACKS_H

#include "common/base/error.h"

enum { SCRIPT_REST_MS = 1000, MESSAGE_REST_MS = 10000, SETBACKS_KEPT = 16 };

struct setbacks {
    struct setback {
        int64_t log_offset;
        uint64_t at_ms;
        crk_error cause;
    } items[SETBACKS_KEPT];
    size_t count; /* Ever. The items are a ring. */
};

void setbacks_add(struct setbacks *s, int64_t log_offset, const crk_error *cause, uint64_t now_ms);
/* Why the script is not to be run now, at all or on that message; or NULL. */
const crk_error *setbacks_of_script(const struct setbacks *s, uint64_t now_ms);
const crk_error *setbacks_of_message(const struct setbacks *s, int64_t log_offset, uint64_t now_ms);
/* Either of those. */
const crk_error *setbacks_bar(const struct setbacks *s, int64_t log_offset, uint64_t now_ms);

#endif
