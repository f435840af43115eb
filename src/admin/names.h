/* names.h: a list of names that owns them. A zeroed struct is an empty list. */
#ifndef CROCKET_ADMIN_NAMES_H
#define CROCKET_ADMIN_NAMES_H

#include "client/remoting.h"
#include "common/protocol/json_writer.h"

struct names {
    char **items;
    size_t count, capacity;
};

void names_free(struct names *names);
void names_add(struct names *names, struct slice name);
void names_sort(struct names *names); /* Also drops repeats. */
void names_write_json(const struct names *names, const char *key, struct json_writer *w);

/* Makes a call, as remoting_ask does, and adds the strings of its reply's array `key`. Leaves the
 * list sorted and without repeats. Blocks. */
int names_fetch(struct remoting *r, const char *address, const struct call *call, const char *key,
                struct names *names, crk_error *err);

#endif
