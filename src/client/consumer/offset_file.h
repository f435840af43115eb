/* offset_file.h: a broadcasting consumer's offsets, in DIRECTORY/GROUP/INSTANCE.json, which one
 * consumer at a time may use. Thread: any; opening, saving and closing block. */
#ifndef CROCKET_CLIENT_CONSUMER_OFFSET_FILE_H
#define CROCKET_CLIENT_CONSUMER_OFFSET_FILE_H

#include "common/protocol/message_queue.h"

struct offset_file;

/* A file that cannot be read is an error, never an empty one. All failures are CRK_EIO. */
int offset_file_open(const char *directory, const char *group, const char *instance,
                     struct offset_file **out, crk_error *err);
void offset_file_close(struct offset_file *f); /* Without saving. Takes NULL too. */

int64_t offset_file_get(struct offset_file *f, const struct message_queue *queue); /* Or -1. */
/* A change is saved soon, by a thread of the file's own. */
void offset_file_put(struct offset_file *f, const struct message_queue *queue, int64_t offset);
int offset_file_save(struct offset_file *f, crk_error *err);

#endif
