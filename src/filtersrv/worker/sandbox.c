#include "filtersrv/worker/sandbox.h"

#include <lauxlib.h>
#include <stdlib.h>

#include "filtersrv/worker/library.h"
#include "filtersrv/worker/message.h"

struct sandbox {
    lua_State *lua;
    struct meter meter;
    struct message_source message; /* Without a record in a check. */
    char *chunk_name;
    struct slice source;
    int chunk, globals_metatable; /* References into the registry. */
    bool called;                  /* The run has got as far as the script's function. */
};

static int prepare(lua_State *lua) {
    struct sandbox *s = lua_touserdata(lua, 1);
    library_push_metatable(lua);
    s->globals_metatable = luaL_ref(lua, LUA_REGISTRYINDEX);
    message_register(lua, &s->message);
    return 0;
}

static int protect(struct sandbox *s, lua_CFunction function) {
    lua_settop(s->lua, 0);
    lua_pushcfunction(s->lua, function);
    lua_pushlightuserdata(s->lua, s);
    return lua_pcall(s->lua, 1, 1, 0);
}

struct sandbox *sandbox_create(const char *name, struct slice source, const struct budget *budget) {
    struct sandbox *s = mem_alloc(sizeof *s);
    *s = (struct sandbox){.meter.budget = *budget,
                          .message.body_size_max = budget->memory_max,
                          .chunk_name = mem_printf("=%s", name),
                          .source = source,
                          .chunk = LUA_NOREF};
    if (slice_starts_with(source, SLICE("\xEF\xBB\xBF")))
        s->source = slice_skip(source, 3); /* A BOM. */
    s->lua = meter_new_state(&s->meter);
    int status = protect(s, prepare);
    CRK_ASSERT(status == LUA_OK); /* The least budget holds the library many times over. */
    return s;
}

void sandbox_free(struct sandbox *s) {
    lua_close(s->lua);
    free(s->chunk_name);
    free(s);
}

static void compile(lua_State *lua, struct sandbox *s) {
    /* Text only: Lua does not verify byte code, which can therefore do anything. */
    if (luaL_loadbufferx(lua, (const char *)s->source.data, s->source.size, s->chunk_name, "t") !=
        LUA_OK)
        lua_error(lua);
    s->chunk = luaL_ref(lua, LUA_REGISTRYINDEX);
}

static void push_function(lua_State *lua, struct sandbox *s) {
    if (s->chunk == LUA_NOREF) compile(lua, s);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, s->chunk);
    lua_newtable(lua);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, s->globals_metatable);
    lua_setmetatable(lua, -2);
    lua_setupvalue(lua, -2, 1); /* A chunk's only upvalue is its _ENV. */
    lua_call(lua, 0, 1);
    if (!lua_isfunction(lua, -1))
        luaL_error(lua,
                   "a script must end in \"return function(message) ... end\", and this returns %s",
                   luaL_typename(lua, -1));
}

static int run(lua_State *lua) {
    struct sandbox *s = lua_touserdata(lua, 1);
    push_function(lua, s);
    if (s->message.record == NULL) return 0;
    s->called = true;
    message_push(lua, s->message.record);
    lua_call(lua, 1, 1);
    return 1;
}

/* Outside a protected call, so it must not make Lua allocate. */
static int explain(const struct sandbox *s, int status, crk_error *err) {
    if (s->meter.out_of_time)
        return crk_fail(err, SCRIPT_EXHAUSTED, BUDGET_OUT_OF_TIME, s->meter.budget.timeout_ms);
    if (status == LUA_OK) return SCRIPT_ANSWERED;
    if (status == LUA_ERRMEM)
        return crk_fail(err, SCRIPT_EXHAUSTED, BUDGET_OUT_OF_MEMORY, s->meter.budget.memory_max);
    int outcome = s->called ? SCRIPT_FAILED : SCRIPT_INVALID;
    if (lua_type(s->lua, -1) == LUA_TSTRING && lua_tostring(s->lua, -1)[0] != '\0')
        return crk_fail(err, outcome, "%s", lua_tostring(s->lua, -1));
    return crk_fail(err, outcome, "it raised an error with no text (a %s value)",
                    luaL_typename(s->lua, -1));
}

/* The globals of the last run would otherwise count against the next. */
static void forget_run(struct sandbox *s) {
    lua_settop(s->lua, 0);
    if (s->chunk != LUA_NOREF) {
        lua_rawgeti(s->lua, LUA_REGISTRYINDEX, s->chunk);
        lua_pushnil(s->lua);
        lua_setupvalue(s->lua, -2, 1);
    }
    s->message.record = NULL;
    s->called = false;
    buf_free(&s->message.scratch);
}

int sandbox_judge(struct sandbox *s, const struct record *record, bool *matches, crk_error *err) {
    s->message.record = record;
    meter_restart(&s->meter, s->lua);
    int outcome = explain(s, protect(s, run), err);
    *matches = outcome == SCRIPT_ANSWERED && lua_toboolean(s->lua, -1);
    forget_run(s);
    return outcome;
}

int sandbox_check(struct sandbox *s, crk_error *err) {
    bool matches;
    return sandbox_judge(s, NULL, &matches, err);
}
