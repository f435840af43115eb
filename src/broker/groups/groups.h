/* groups.h: the configs of consumer groups, which Apache calls subscription groups.
 * The table follows the store's metadata. Built-in groups are stored only if someone changes them.
 * Thread: any. A call that creates appends to the store, so hold no lock that a listener takes. */
#ifndef CROCKET_BROKER_GROUPS_GROUPS_H
#define CROCKET_BROKER_GROUPS_GROUPS_H

#include "common/net/request.h"
#include "common/protocol/names.h"
#include "store/store.h"

struct broker_config;
struct catalog_page;
struct commit_wait;
struct json;
struct meta_batch;

struct group_config {
    bool consume_enable, consume_from_min_enable, consume_broadcast_enable;
    bool consume_message_orderly, notify_consumer_ids_changed_enable;
    bool has_forbidden_topics; /* Only then is groups_forbids worth asking. */
    int32_t retry_queue_nums, retry_max_times;
    int32_t priority_factor; /* The percentage of its pops that go by priority. */
    int32_t sys_flag, consume_timeout_minutes;
    int64_t broker_id, which_broker_when_consume_slowly;
};

struct groups;

struct groups *groups_create(const struct broker_config *config, struct store *store,
                             struct commit_wait *commit_wait);
void groups_free(struct groups *groups); /* Before the store closes. */

/* Allocates nothing, and takes no lock that another loop's look-up takes. */
bool groups_find(struct groups *groups, struct slice name, struct group_config *found);
/* Appends the whole config in Apache's JSON, for what `struct group_config` leaves out. */
bool groups_find_json(struct groups *groups, struct slice name, struct buf *out);
/* As groups_find, but creates a missing group if autoCreateSubscriptionGroup allows. Otherwise,
 * for a bad name and at maxGroupCount, RESULT_GROUP_NOT_EXIST. groups_find has the new group
 * at once; listings have it when its record is readable. */
int groups_ensure(struct groups *groups, struct slice name, struct group_config *found,
                  crk_error *err);
/* Whether an admin has forbidden the group to read the topic. */
bool groups_forbids(struct groups *groups, struct slice group, struct slice topic);

/* Sets the function that forgets a group's offsets when a deletion asks for that. It runs on the
 * request's loop with no lock held, and may append: the reply waits for what it appended. */
typedef int group_offsets_cleaner(void *context, struct slice group, crk_error *err);
void groups_on_clean_offsets(struct groups *groups, group_offsets_cleaner *clean, void *context);

size_t groups_count(struct groups *groups);
uint64_t groups_version(struct groups *groups); /* Grows with each change. */
/* Appends the text of subscriptionGroup.json. Takes time, so never on a loop. */
void groups_write_json(struct groups *groups, struct buf *out);
void groups_write_page(struct groups *groups, struct catalog_page *page, struct buf *out);
/* Adds the changes that make the groups, and their forbidden topics, what that file says. */
int groups_import(struct groups *groups, const struct json *root, struct meta_batch *changes,
                  crk_error *err);

request_handler groups_handle_update;      /* REQ_UPDATE_AND_CREATE_SUBSCRIPTIONGROUP */
request_handler groups_handle_update_list; /* REQ_UPDATE_AND_CREATE_SUBSCRIPTIONGROUP_LIST */
request_handler groups_handle_delete;      /* REQ_DELETE_SUBSCRIPTIONGROUP */
request_handler groups_handle_get;         /* REQ_GET_SUBSCRIPTIONGROUP_CONFIG */
request_handler groups_handle_forbidden;   /* REQ_UPDATE_AND_GET_GROUP_FORBIDDEN */

#endif
