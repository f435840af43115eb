#include "filtersrv/worker/budget.h"

#include <lauxlib.h>
#include <stdlib.h>
#include <time.h>

enum { INSTRUCTIONS_PER_LOOK = 2000, GARBAGE_MAX = 128 * KIB, NS_PER_MS = 1000000 };

static void *allocate(void *context, void *block, size_t old_size, size_t new_size) {
    struct meter *meter = context;
    size_t others = meter->used - (block != NULL ? old_size : 0);
    if (new_size == 0) {
        free(block);
        meter->used = others;
        return NULL;
    }
    if (new_size > meter->budget.memory_max - others) return NULL;
    void *moved = realloc(block, new_size);
    if (moved != NULL) meter->used = others + new_size;
    return moved;
}

static uint64_t cpu_time_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000 * NS_PER_MS + (uint64_t)now.tv_nsec;
}

static void look_at_time(lua_State *lua, lua_Debug *where) {
    (void)where;
    void *context;
    lua_getallocf(lua, &context);
    struct meter *meter = context;
    uint64_t now_ns = cpu_time_ns();
    if (meter->deadline_ns == 0) meter->deadline_ns = now_ns + meter->budget.timeout_ms * NS_PER_MS;
    if (now_ns < meter->deadline_ns) return;
    meter->out_of_time = true;
    /* Every instruction fails from here on, so catching the error gains nothing. */
    lua_sethook(lua, look_at_time, LUA_MASKCOUNT, 1);
    luaL_error(lua, "out of time");
}

lua_State *meter_new_state(struct meter *meter) {
    lua_State *lua = lua_newstate(allocate, meter);
    CRK_ASSERT(lua != NULL);
    return lua;
}

void meter_restart(struct meter *meter, lua_State *lua) {
    /* Lua's string buffers fail without collecting first, so old garbage would count. */
    if (meter->used > meter->used_when_clean + GARBAGE_MAX) {
        lua_gc(lua, LUA_GCCOLLECT);
        meter->used_when_clean = meter->used;
    }
    meter->used_when_clean = MIN(meter->used_when_clean, meter->used);
    meter->deadline_ns = 0;
    meter->out_of_time = false;
    lua_sethook(lua, look_at_time, LUA_MASKCOUNT, INSTRUCTIONS_PER_LOOK);
}
