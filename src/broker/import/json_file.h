/* json_file.h: one copy of one of Apache's JSON files, in memory. Blocks. */
#ifndef CROCKET_BROKER_IMPORT_JSON_FILE_H
#define CROCKET_BROKER_IMPORT_JSON_FILE_H

#include "common/base/buf.h"
#include "common/protocol/json.h"

struct json_file {
    char *path; /* Owned. The caller sets it, and zeroes the rest. */
    bool exists;
    struct buf text;
    struct json *root; /* NULL unless it was parsed and is good. */
    crk_error flaw;    /* Why parsing left no root. */
};

int json_file_load(struct json_file *file, crk_error *err); /* A missing file is no error. */
/* Whether the file is JSON that has the object `table_key`. */
bool json_file_parse(struct json_file *file, const char *table_key);
void json_file_free(struct json_file *file);

#endif
