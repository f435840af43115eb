/* show.h: parts of a message in the forms that Apache's mqadmin prints. Thread: the main one. */
#ifndef CROCKET_MQADMIN_MESSAGES_SHOW_H
#define CROCKET_MQADMIN_MESSAGES_SHOW_H

#include "../command.h"
#include "admin/message_search.h"

void show_properties(struct slice properties); /* As Java prints a map. */
void show_queue(struct slice topic, const char *broker, int32_t queue_id);
void show_send_result(struct slice topic, const struct sent_message *sent);
/* Fails if the broker stored the message, but not as safely as it should. */
int check_send_status(const struct sent_message *sent, crk_error *err);
struct slice text_or_null(struct slice text);

/* NULL stands for UTF-8, whose bytes are printed as they are. */
int charset_check(const char *charset, crk_error *err);
void show_body(struct slice body, const char *charset);

void warn_of_gap(const struct found_messages *found);

/* Saves a body for this user alone, and returns its path, which the caller frees. `index` tells
 * messages with one id apart. */
int body_file_write(const struct record *record, struct slice body, size_t index, char **path,
                    crk_error *err);

#endif
