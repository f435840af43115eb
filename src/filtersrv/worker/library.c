#include "filtersrv/worker/library.h"

#include <lauxlib.h>
#include <lualib.h>

#include "common/base/slice.h"

#define BASE_NAMES "assert error ipairs next pairs pcall select tonumber tostring type"

static const struct module {
    const char *name;
    lua_CFunction open;
    const char *allowed;
} modules[] = {
    {"string", luaopen_string,
     "byte char find format gmatch gsub len lower match pack packsize rep reverse sub unpack "
     "upper"},
    {"table", luaopen_table, "concat insert move pack remove sort unpack"},
    {"math", luaopen_math,
     "abs acos asin atan ceil cos deg exp floor fmod huge log max maxinteger min mininteger modf "
     "pi rad sin sqrt tan tointeger type ult"},
    {"utf8", luaopen_utf8, "char charpattern codepoint codes len offset"},
};

/* Pushes a new table with the allowed part of what `open` provides. */
static void push_selection(lua_State *lua, lua_CFunction open, const char *allowed) {
    lua_newtable(lua);
    lua_pushcfunction(lua, open);
    lua_call(lua, 0, 1);
    struct slice rest = slice_text(allowed), name;
    while (slice_split(&rest, ' ', &name)) {
        lua_pushlstring(lua, (const char *)name.data, name.size);
        lua_pushvalue(lua, -1);
        lua_rawget(lua, -3);
        lua_rawset(lua, -4);
    }
    lua_pop(lua, 1);
}

/* Replaces the table on top with a metatable that looks names up in it. */
static void wrap_as_index(lua_State *lua) {
    lua_createtable(lua, 0, 1);
    lua_insert(lua, -2);
    lua_setfield(lua, -2, "__index");
}

/* Replaces the table on top with a userdata, which has no fields to assign. */
static void wrap_read_only(lua_State *lua) {
    wrap_as_index(lua);
    lua_pushliteral(lua, "read-only library");
    lua_setfield(lua, -2, "__name");
    lua_newuserdatauv(lua, 0, 0);
    lua_insert(lua, -2);
    lua_setmetatable(lua, -2);
}

/* Strings find their methods in the whole module, until told otherwise. */
static void restrict_string_methods(lua_State *lua) {
    lua_pushliteral(lua, "");
    lua_getmetatable(lua, -1);
    lua_pushvalue(lua, -3);
    lua_setfield(lua, -2, "__index");
    lua_pop(lua, 2);
}

void library_push_metatable(lua_State *lua) {
    push_selection(lua, luaopen_base, BASE_NAMES);
    for (const struct module *m = modules; m < modules + ARRAY_SIZE(modules); m++) {
        push_selection(lua, m->open, m->allowed);
        if (m->open == luaopen_string) restrict_string_methods(lua);
        wrap_read_only(lua);
        lua_setfield(lua, -2, m->name);
    }
    wrap_as_index(lua);
}
