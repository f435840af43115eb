/* tools_file.h: the YAML file in which Apache's mqadmin keeps its credentials. Thread: any. */
#ifndef CROCKET_ADMIN_TOOLS_FILE_H
#define CROCKET_ADMIN_TOOLS_FILE_H

#include "common/base/error.h"

enum { TOOLS_FILE_SIZE_MAX = 16 * KIB };

/* Both or neither: the file may be empty, or all comments. */
struct tools_file {
    char *access_key, *secret_key;
};

/* Values are taken as written, so 007 is no number. An error quotes nothing from the file.
 * `file` is zeroed beforehand, and needs tools_file_free even after a failure. */
int tools_file_read(const char *path, struct tools_file *file, crk_error *err);
void tools_file_free(struct tools_file *file);

#endif
