/* config_file.h: the syntax of Java's properties files. Does no I/O.
 * Text is UTF-8, or UTF-16 with a byte order mark. Unlike Java, it ignores the mark and the blanks
 * at the end of a line, even after a backslash: write a last space as \u0020. */
#ifndef CROCKET_COMMON_BASE_CONFIG_FILE_H
#define CROCKET_COMMON_BASE_CONFIG_FILE_H

#include "common/base/buf.h"
#include "common/base/error.h"

enum { CONFIG_FILE_SIZE_MAX = MIB };

/* Borrowed for the call. Neither text holds a NUL, and neither is SLICE_NONE. */
struct config_entry {
    struct slice key, value;
    size_t line; /* Where it begins, from 1. */
};

typedef int config_visitor(void *context, const struct config_entry *entry, crk_error *err);

/* Visits the entries in order, until an error, which then begins with "`name`:line: ". */
int config_file_parse(struct slice text, const char *name, config_visitor *visit, void *context,
                      crk_error *err);

/* Appends a line that parses to this key and value. */
void config_file_add(struct buf *out, struct slice key, struct slice value);

#endif
