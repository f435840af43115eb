/* message.h: a record as the table that a script is given. Fields are made, and the body
 * decompressed, only when the script reads them. Thread: the worker's only one. Raises Lua errors.
 */
#ifndef CROCKET_FILTERSRV_WORKER_MESSAGE_H
#define CROCKET_FILTERSRV_WORKER_MESSAGE_H

#include <lua.h>

#include "common/protocol/record.h"

struct message_source {
    const struct record *record; /* Valid while the script runs. */
    size_t body_size_max;
    struct buf scratch; /* The owner frees it, as a Lua error can leave it in use. */
};

/* Once for a state, which `source` outlives. */
void message_register(lua_State *lua, struct message_source *source);
void message_push(lua_State *lua, const struct record *record);

#endif
