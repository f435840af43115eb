/* library.h: the part of Lua's library that scripts get. It is a list of what is allowed, so a
 * newer Lua adds nothing unseen. Scripts can change none of it: they reach its tables only through
 * read-only stand-ins, and have no access to metatables, and so none to finalizers.
 * Thread: the worker's only one. Raises Lua errors. */
#ifndef CROCKET_FILTERSRV_WORKER_LIBRARY_H
#define CROCKET_FILTERSRV_WORKER_LIBRARY_H

#include <lua.h>

/* Pushes the metatable that gives an empty table of globals the library. */
void library_push_metatable(lua_State *lua);

#endif
