#include "export.h"

#include <stdlib.h>

#include "../output.h"
#include "admin/groups.h"
#include "common/base/file.h"
#include "common/protocol/names.h"

enum { TOPICS_TIMEOUT_MS = 10000 };

int metadata_fetch(struct remoting *r, const char *address, struct metadata *metadata,
                   crk_error *err) {
    *metadata = (struct metadata){0};
    struct call topics = {.code = REQ_GET_ALL_TOPIC_CONFIG, .timeout_ms = TOPICS_TIMEOUT_MS};
    struct call system = {.code = REQ_GET_SYSTEM_TOPIC_LIST_FROM_BROKER};
    int status = document_fetch(r, address, &topics, &metadata->topics, err);
    if (status == CRK_OK) status = admin_group_configs(r, address, &metadata->groups, err);
    if (status == CRK_OK)
        status = names_fetch(r, address, &system, "topicList", &metadata->system_topics, err);
    return status;
}

void metadata_free(struct metadata *metadata) {
    document_free(&metadata->topics);
    document_free(&metadata->groups);
    names_free(&metadata->system_topics);
}

const struct json *metadata_topics(const struct metadata *metadata) {
    return json_get(metadata->topics.root, "topicConfigTable");
}

bool metadata_is_user_topic(const struct metadata *metadata, struct slice topic,
                            bool with_special) {
    for (size_t i = 0; i < metadata->system_topics.count; i++)
        if (slice_is(topic, metadata->system_topics.items[i])) return false;
    if (slice_starts_with(topic, SLICE("rmq_sys_"))) return false;
    return with_special || (!slice_starts_with(topic, SLICE(RETRY_TOPIC_PREFIX)) &&
                            !slice_starts_with(topic, SLICE(DLQ_TOPIC_PREFIX)));
}

int export_save(const struct invocation *in, const char *name, struct buf *json, crk_error *err) {
    char *path = mem_printf("%s/%s", flag_text(in, 'f'), name);
    buf_add_u8(json, '\n');
    int status = file_make_directories(flag_text(in, 'f'), err);
    if (status == CRK_OK) status = file_replace(path, buf_slice(json), NULL, err);
    if (status == CRK_OK) {
        print("export %s success\n", path);
        json_add_text(json_out(), "file", path);
    }
    free(path);
    return status;
}
