#include "common/protocol/names.h"
#include "console/api/handlers.h"

struct slice api_text(const struct api_call *call, const char *name) {
    struct slice text = call->fields != NULL ? json_text(json_get(call->fields, name))
                                             : http_query(call->request, name);
    return text.size > 0 ? text : SLICE_NONE;
}

int api_required(const struct api_call *call, const char *name, struct slice *value,
                 crk_error *err) {
    *value = api_text(call, name);
    return value->size > 0 ? CRK_OK : crk_fail(err, CRK_EINVAL, "%s is missing", name);
}

int api_number(const struct api_call *call, const char *name, int64_t min, int64_t max,
               int64_t *value, crk_error *err) {
    if (slice_to_i64(api_text(call, name), value) && *value >= min && *value <= max) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "%s must be an integer in %jd..%jd", name, (intmax_t)min,
                    (intmax_t)max);
}

int api_optional_number(const struct api_call *call, const char *name, int64_t min, int64_t max,
                        int64_t *value, crk_error *err) {
    return api_text(call, name).size > 0 ? api_number(call, name, min, max, value, err) : CRK_OK;
}

int api_topic(const struct api_call *call, struct slice *topic, crk_error *err) {
    int status = api_required(call, "topic", topic, err);
    return status == CRK_OK ? name_check_topic(*topic, err) : status;
}

int api_group(const struct api_call *call, struct slice *group, crk_error *err) {
    int status = api_required(call, "group", group, err);
    return status == CRK_OK ? name_check_group(*group, err) : status;
}

int api_message(const struct api_call *call, struct slice topic, struct found_messages *found,
                crk_error *err) {
    struct slice broker;
    int64_t id, offset;
    int status = api_required(call, "brokerName", &broker, err);
    if (status == CRK_OK) status = api_number(call, "queueId", 0, INT32_MAX, &id, err);
    if (status == CRK_OK) status = api_number(call, "queueOffset", 0, INT64_MAX, &offset, err);
    if (status != CRK_OK) return status;
    struct queue_choice queue = {broker, (int32_t)id};
    return admin_search_by_offset(call->r, topic, queue, offset, found, err);
}
