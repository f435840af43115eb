/* plain.h: ACL 1.0's accounts and their YAML files. Thread: any. */
#ifndef CROCKET_ACCESS_PLAIN_H
#define CROCKET_ACCESS_PLAIN_H

#include "access/rules.h"
#include "common/protocol/json_writer.h"

enum { PLAIN_DEPTH_MAX = 16, PLAIN_ALIASES_MAX = 256, PLAIN_NODES_MAX = 500000 };
enum { PLAIN_FILES_MAX = 256, PLAIN_KEY_SIZE_MIN = 7 };

int account_create(struct slice key, struct slice secret, struct user **account, crk_error *err);
int account_set_secret(struct user *account, struct slice secret, crk_error *err);
/* `word` is such as PUB|SUB, and `item` such as orders=PUB. A word that is no permission gives
 * CRK_ENOTSUP, having been stored as DENY, which is how Apache reads it. */
int account_set_default(struct user *account, enum access_resource type, struct slice word,
                        crk_error *err);
int account_add_permission(struct user *account, enum access_resource type, struct slice item,
                           crk_error *err);
/* Writes members into an open object, under the keys of the file. */
void account_write_json(const struct user *account, bool with_secret, struct json_writer *w);

/* Adds a file's accounts and whitelist to `rules`, where an account that is there already stays.
 * An error begins with `name` and the line. CRK_ENOTFOUND if the text has no content. */
int plain_parse(struct slice text, const char *name, struct rules *rules, crk_error *err);
void plain_format(const struct rules *rules, struct buf *out);

struct plain_files {
    char *paths[PLAIN_FILES_MAX];
    size_t count;
    size_t main; /* The one that takes new accounts. */
};

/* Finds at least one file, or fails. Free the list either way. These calls block. */
int plain_files_find(const struct access_config *config, struct plain_files *files, crk_error *err);
void plain_files_free(struct plain_files *files);
int plain_file_read(const char *path, struct rules *rules, crk_error *err); /* As plain_parse. */
int plain_load(const struct access_config *config, struct rules **rules, crk_error *err);
/* Differs after any of the files has changed, come or gone. */
uint64_t plain_fingerprint(const struct access_config *config);

#endif
