/* The table of groups, and creation on demand. */
#include "broker/groups/groups.h"

#include <stdlib.h>

#include "broker/config.h"
#include "broker/groups/forbidden.h"
#include "broker/groups/group_json.h"
#include "broker/groups/internal.h"
#include "broker/metrics/series.h"
#include "common/base/log.h"
#include "store/office.h"

#define SYSTEM_GROUP_PREFIX "CID_RMQ_SYS_"

/* Where the record that makes a group ends. */
struct arrival {
    uint64_t office;
    int64_t end;
};

static const char *const built_in_groups[] = {
    "TOOLS_CONSUMER",  "FILTERSRV_CONSUMER",    "SELF_TEST_C_GROUP", "CID_ONS-HTTP-PROXY",
    "CID_ONSAPI_PULL", "CID_ONSAPI_PERMISSION", "CID_ONSAPI_OWNER",  "CID_RMQ_SYS_TRANS",
};

static bool is_built_in(struct slice name) {
    for (size_t i = 0; i < ARRAY_SIZE(built_in_groups); i++)
        if (slice_is(name, built_in_groups[i])) return true;
    return false;
}

void groups_write_default(struct buf *out, struct slice name) {
    crk_error err;
    CRK_ASSERT(group_json_write(out, name, NULL, NULL, &err) == CRK_OK);
}

static void put(struct groups *groups, struct slice name, struct slice text) {
    struct group_config config;
    struct json *json = NULL;
    crk_error err;
    if (json_parse(text, &json, &err) == CRK_OK && group_json_read(json, &config, &err) == CRK_OK)
        catalog_put(groups->catalog, name, text, &config);
    else
        log_error("ignoring the stored config of group %.*s: %s", SLICE_ARG(name), err.message);
    json_free(json);
}

static void put_default(struct groups *groups, struct slice name) {
    struct buf json = {0};
    groups_write_default(&json, name);
    put(groups, name, buf_slice(&json));
    buf_free(&json);
}

static void apply_change(void *context, const struct meta_entry *entry) {
    struct groups *groups = context;
    if (entry->value.data == NULL) series_forget_group(entry->key);
    if (entry->value.data != NULL)
        put(groups, entry->key, entry->value);
    else if (is_built_in(entry->key))
        put_default(groups, entry->key);
    else
        catalog_remove(groups->catalog, entry->key);
    if (catalog_count(groups->arriving) > 0) catalog_remove(groups->arriving, entry->key);
}

struct groups *groups_create(const struct broker_config *config, struct store *store,
                             struct commit_wait *commit_wait) {
    struct groups *groups = mem_alloc(sizeof *groups);
    groups->config = config;
    groups->store = store;
    groups->commit_wait = commit_wait;
    groups->catalog = catalog_create(sizeof(struct group_config));
    groups->arriving = catalog_create(sizeof(struct arrival));
    groups->forbidden = forbidden_create(store);
    for (size_t i = 0; i < ARRAY_SIZE(built_in_groups); i++)
        put_default(groups, slice_text(built_in_groups[i]));
    store_follow_meta(store, META_GROUP, apply_change, groups);
    return groups;
}

void groups_free(struct groups *groups) {
    if (groups == NULL) return;
    store_follow_meta(groups->store, META_GROUP, NULL, NULL);
    forbidden_free(groups->forbidden, groups->store);
    catalog_free(groups->arriving);
    catalog_free(groups->catalog);
    free(groups);
}

void groups_on_clean_offsets(struct groups *groups, group_offsets_cleaner *clean, void *context) {
    groups->clean_offsets = clean;
    groups->clean_context = context;
}

/* False too if a change of master may have cut the record off. */
static bool is_arriving(struct groups *groups, struct slice name) {
    struct arrival arrival;
    if (!catalog_find(groups->arriving, name, &arrival)) return false;
    crk_error err;
    return store_check_readable(groups->store, arrival.office, arrival.end, &err) == CRK_EBUSY;
}

static void note_arriving(struct groups *groups, struct slice name, struct arrival arrival) {
    if (store_readable_offset(groups->store) >= arrival.end) return;
    catalog_put(groups->arriving, name, SLICE(""), &arrival);
    /* apply_change may have come first. */
    if (catalog_find(groups->catalog, name, NULL)) catalog_remove(groups->arriving, name);
}

static void read_default(struct group_config *config) {
    crk_error err;
    CRK_ASSERT(group_json_read(NULL, config, &err) == CRK_OK);
}

bool groups_find(struct groups *groups, struct slice name, struct group_config *found) {
    if (!catalog_find(groups->catalog, name, found)) {
        /* If it is not arriving, it may have done so since the first look. */
        if (is_arriving(groups, name))
            read_default(found);
        else if (!catalog_find(groups->catalog, name, found))
            return false;
    }
    found->has_forbidden_topics = catalog_count(groups->forbidden) > 0;
    return true;
}

bool groups_find_json(struct groups *groups, struct slice name, struct buf *out) {
    return catalog_find_json(groups->catalog, name, out);
}

bool groups_forbids(struct groups *groups, struct slice group, struct slice topic) {
    return forbidden_find(groups->forbidden, group, topic);
}

struct update groups_begin_update(struct groups *groups) {
    return (struct update){.catalog = groups->catalog,
                           .kind = META_GROUP,
                           .noun = "group",
                           .limit_key = "maxGroupCount",
                           .count_max = (size_t)groups->config->groups_max};
}

static int check_creation(const struct groups *groups, struct slice name, crk_error *err) {
    if (name_check_group(name, err) != CRK_OK) return err->code = RESULT_GROUP_NOT_EXIST;
    if (groups->config->auto_create_group) return CRK_OK;
    if (groups->config->create_system_groups && slice_starts_with(name, SLICE(SYSTEM_GROUP_PREFIX)))
        return CRK_OK;
    return crk_fail(err, RESULT_GROUP_NOT_EXIST,
                    "subscription group [%.*s] does not exist, and autoCreateSubscriptionGroup is "
                    "false",
                    SLICE_ARG(name));
}

int groups_ensure(struct groups *groups, struct slice name, struct group_config *found,
                  crk_error *err) {
    if (groups_find(groups, name, found)) return CRK_OK;
    int status = check_creation(groups, name, err);
    if (status != CRK_OK) return status;
    struct buf json = {0};
    groups_write_default(&json, name);
    struct update update = groups_begin_update(groups);
    status = update_put(&update, META_PUT_IF_ABSENT, name, buf_slice(&json), err);
    buf_free(&json);
    /* With this result, a heartbeat still counts for the client's other groups. */
    if (status == CRK_ELIMIT) status = err->code = RESULT_GROUP_NOT_EXIST;
    struct arrival arrival = {.office = store_office(groups->store)};
    status = update_finish(&update, status, groups->store, &arrival.end, err);
    /* A slave stores nothing, but serves a group that its master would create. */
    if (status != CRK_OK && status != CRK_EREADONLY) return status;
    if (status == CRK_OK) {
        log_limited(LOG_LEVEL_INFO, "creating group %.*s on first use", SLICE_ARG(name));
        note_arriving(groups, name, arrival);
    }
    if (groups_find(groups, name, found)) return CRK_OK;
    read_default(found);
    found->has_forbidden_topics = catalog_count(groups->forbidden) > 0;
    return CRK_OK;
}

size_t groups_count(struct groups *groups) {
    return catalog_count(groups->catalog);
}

uint64_t groups_version(struct groups *groups) {
    return catalog_changes(groups->catalog) + catalog_changes(groups->forbidden);
}

void groups_write_json(struct groups *groups, struct buf *out) {
    groups_write_page(groups, NULL, out);
}

void groups_write_page(struct groups *groups, struct catalog_page *page, struct buf *out) {
    struct catalog_view configs = catalog_view_page(groups->catalog, page);
    struct catalog_view pairs = catalog_view_since(groups->forbidden, 0);
    struct data_version version = {configs.version.counter + pairs.version.counter,
                                   MAX(configs.version.timestamp_ms, pairs.version.timestamp_ms),
                                   0};
    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    data_version_write(&version, &w);
    forbidden_write(&pairs, &w);
    catalog_view_write(&configs, &w, "subscriptionGroupTable");
    json_end_object(&w);
    catalog_view_free(&pairs);
    catalog_view_free(&configs);
}
