#include "filtersrv/worker/message.h"

#include <lauxlib.h>

#include "common/protocol/body.h"
#include "common/protocol/properties.h"
#include "common/protocol/script_wire.h"

#define METATABLE "message"

enum { USUAL_PROPERTY_COUNT = 8, FIELD_COUNT = 4 };

static void push_slice(lua_State *lua, struct slice text) {
    lua_pushlstring(lua, (const char *)text.data, text.size);
}

static void push_keys(lua_State *lua, struct slice rest) {
    lua_newtable(lua);
    struct slice key;
    for (lua_Integer count = 0; slice_split(&rest, ' ', &key);) {
        if (key.size == 0) continue;
        push_slice(lua, key);
        lua_rawseti(lua, -2, ++count);
    }
}

static void push_properties(lua_State *lua, struct slice rest) {
    lua_createtable(lua, 0, USUAL_PROPERTY_COUNT);
    struct slice key, value;
    while (properties_next(&rest, &key, &value)) {
        if (slice_equal(key, PROPERTY_TRAILER)) continue;
        push_slice(lua, key);
        push_slice(lua, value);
        lua_rawset(lua, -3);
    }
}

static void push_body(lua_State *lua, struct message_source *source) {
    struct slice body;
    crk_error err;
    if (source->record->body.data == NULL)
        luaL_error(lua, "the body has over %d bytes, which is more than a script can read",
                   (int)SCRIPT_BODY_SIZE_MAX);
    if (body_unpack(source->record, source->body_size_max, &source->scratch, &body, &err) != CRK_OK)
        luaL_error(lua, "%s%s", err.message, err.code == CRK_ELIMIT ? " (scriptMaxMemory)" : "");
    push_slice(lua, body);
}

/* A misspelt field is an error: as nil, it would quietly pass over every message. */
static int get_missing_field(lua_State *lua) {
    struct message_source *source = lua_touserdata(lua, lua_upvalueindex(1));
    const char *name = luaL_tolstring(lua, 2, NULL);
    if (strcmp(name, "body") == 0) {
        push_body(lua, source);
    } else if (strcmp(name, "properties") == 0) {
        push_properties(lua, source->record->properties);
    } else if (strcmp(name, "keys") == 0) {
        push_keys(lua, properties_get(source->record->properties, PROPERTY_KEYS));
    } else if (strcmp(name, "tags") == 0) {
        struct slice tags = properties_get(source->record->properties, PROPERTY_TAGS);
        if (tags.data == NULL) return 0;
        push_slice(lua, tags);
    } else {
        luaL_error(lua, "a message has topic, tags, keys, properties and body, but no '%s'", name);
    }
    lua_pushvalue(lua, 2);
    lua_pushvalue(lua, -2);
    lua_rawset(lua, 1);
    return 1;
}

void message_register(lua_State *lua, struct message_source *source) {
    luaL_newmetatable(lua, METATABLE);
    lua_pushlightuserdata(lua, source);
    lua_pushcclosure(lua, get_missing_field, 1);
    lua_setfield(lua, -2, "__index");
    lua_pop(lua, 1);
}

void message_push(lua_State *lua, const struct record *record) {
    lua_createtable(lua, 0, FIELD_COUNT);
    push_slice(lua, record->topic);
    lua_setfield(lua, -2, "topic");
    luaL_setmetatable(lua, METATABLE);
}
