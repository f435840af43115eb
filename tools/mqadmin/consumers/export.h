/* export.h: what the export commands share. */
#ifndef CROCKET_MQADMIN_CONSUMERS_EXPORT_H
#define CROCKET_MQADMIN_CONSUMERS_EXPORT_H

#include "../command.h"
#include "admin/document.h"
#include "admin/names.h"

#define EXPORT_FOLDER_FLAG                                                                         \
    { 'f', "filePath", FLAG_TEXT, "The folder to write in.", .initial = "/tmp/rocketmq/export" }

/* One broker's topics and groups. */
struct metadata {
    struct document topics, groups;
    struct names system_topics;
};

/* Free it after a failure too. */
int metadata_fetch(struct remoting *r, const char *address, struct metadata *metadata,
                   crk_error *err);
void metadata_free(struct metadata *metadata);
const struct json *metadata_topics(const struct metadata *metadata);
/* Retry and dead-letter topics count only `with_special`. */
bool metadata_is_user_topic(const struct metadata *metadata, struct slice topic, bool with_special);

/* Replaces the file `name` in folder -f with the JSON, whole or not at all, and says so. */
int export_save(const struct invocation *in, const char *name, struct buf *json, crk_error *err);

#endif
