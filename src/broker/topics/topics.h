/* topics.h: the broker's topics: their configs, creation on demand, and the admin requests.
 * The table follows the store's metadata. Built-in topics come from the settings, and are stored
 * only if someone changes them.
 * Thread: any. A call that creates appends to the store, so hold no lock that a listener takes. */
#ifndef CROCKET_BROKER_TOPICS_TOPICS_H
#define CROCKET_BROKER_TOPICS_TOPICS_H

#include "common/net/request.h"
#include "common/protocol/names.h"
#include "store/store.h"

struct broker_config;
struct catalog;
struct catalog_page;
struct commit_wait;
struct json;
struct meta_batch;

enum { TOPIC_QUEUES_MAX = STORE_QUEUES_PER_TOPIC_MAX };
enum { TOPIC_FLAG_UNIT = 1, TOPIC_FLAG_HAS_UNIT_SUB = 2 }; /* Bits of `sys_flag`. */
/* The `generation` of a built-in topic, and of one whose creation is not yet readable. */
enum { TOPIC_GENERATION_BUILT_IN = -1, TOPIC_GENERATION_PENDING = -2 };

enum message_type {
    MESSAGE_TYPE_NORMAL,
    MESSAGE_TYPE_FIFO,
    MESSAGE_TYPE_DELAY,
    MESSAGE_TYPE_TRANSACTION,
    MESSAGE_TYPE_PRIORITY,
    MESSAGE_TYPE_MIXED,
    MESSAGE_TYPE_UNSPECIFIED,
};

struct topic_config {
    int32_t read_queues, write_queues; /* 0..TOPIC_QUEUES_MAX */
    int32_t perm, sys_flag;
    bool order, multi_tag;
    bool internal; /* Only the broker itself may write to it. */
    enum message_type message_type;
    int64_t generation; /* As in store/meta.h: differs once it is deleted and made again. */
};

struct topics;

struct topics *topics_create(const struct broker_config *config, struct store *store,
                             struct commit_wait *commit_wait);
void topics_free(struct topics *topics); /* Before the store closes. */

/* Once autoCreateTopicEnable is switched on: adds the template topic, if it is missing. */
void topics_offer_template(struct topics *topics);

/* Allocates nothing, and takes no lock that another loop's look-up takes. */
bool topics_find(struct topics *topics, struct slice name, struct topic_config *found);

/* These two find the topic or create it. Whatever the caller appends next follows the creation in
 * the log, so it can go on with `found` at once, although under SYNC_FLUSH topics_find misses the
 * topic until the next sync. Errors are ready for reply_error. */

/* For a send, with its defaultTopic and defaultTopicQueueNums. RESULT_TOPIC_NOT_EXIST if the
 * settings or the template do not allow it, CRK_EINVAL for a bad name, and CRK_ELIMIT. */
int topics_ensure_from_template(struct topics *topics, struct slice name,
                                struct slice template_name, int32_t queues, int32_t sys_flag,
                                struct topic_config *found, crk_error *err);
/* For a whole %RETRY% or %DLQ% name, whatever autoCreateTopicEnable and the limits say: a message
 * that was accepted must have somewhere to go. For any other purpose, ask topics_check_room first.
 */
int topics_ensure_for_group(struct topics *topics, struct slice name, int32_t queues,
                            int32_t sys_flag, struct topic_config *found, crk_error *err);

/* CRK_ELIMIT if the topic is missing, and maxTopicCount or maxQueueCount leaves no room for it. */
int topics_check_room(struct topics *topics, struct slice name, int32_t queues, crk_error *err);

/* Sets the one function that hears of each deletion as it takes effect; NULL removes it. It runs
 * as a meta_listener does: quickly, with the store's locks held, and without appending. */
typedef void topic_deleted(void *context, struct slice name);
void topics_on_delete(struct topics *topics, topic_deleted *deleted, void *context);

/* Sets the function that takes over the reply to a successful update, to send it once routes show
 * the change. It returns false to have the reply sent now. Set it before requests can arrive. */
typedef bool topic_announcer(void *context, const struct reply_to *reply_to);
void topics_on_update(struct topics *topics, topic_announcer *announce, void *context);

struct catalog *topics_catalog(struct topics *topics); /* For listing them all. */
/* Appends the text of topics.json. Takes time, so never on a loop. */
void topics_write_json(struct topics *topics, struct buf *out);
void topics_write_page(struct topics *topics, struct catalog_page *page, struct buf *out);
/* Adds the changes that topics.json asks for. A topic that it lacks is kept, with a warning. */
int topics_import(struct topics *topics, const struct json *root, struct meta_batch *changes,
                  crk_error *err);
/* The same for an Apache master's listing, but each topic that it lacks is passed to `unlisted`. */
int topics_mirror(struct topics *topics, const struct json *root, struct meta_batch *changes,
                  void (*unlisted)(void *context, struct slice name), void *context,
                  crk_error *err);
/* Leaves only the stored topics, for an export by someone who may not know the broker's settings.
 */
void topics_forget_built_in(struct topics *topics);

request_handler topics_handle_update;      /* REQ_UPDATE_AND_CREATE_TOPIC */
request_handler topics_handle_update_list; /* REQ_UPDATE_AND_CREATE_TOPIC_LIST */
request_handler topics_handle_delete;      /* REQ_DELETE_TOPIC_IN_BROKER */
request_handler topics_handle_get;         /* REQ_GET_TOPIC_CONFIG */
request_handler topics_handle_get_system;  /* REQ_GET_SYSTEM_TOPIC_LIST_FROM_BROKER */

#endif
