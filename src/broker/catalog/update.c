#include "broker/catalog/update.h"

#include "broker/catalog/config_json.h"

/* Small configs grow when their defaults are filled in, so the frame's limit is not enough. */
enum { UPDATE_SIZE_MAX = 16 * MIB };

int update_reserve(struct update *update, struct slice name, crk_error *err) {
    if (catalog_find(update->catalog, name, NULL)) return CRK_OK;
    size_t count = catalog_count(update->catalog) + ++update->created;
    if (count <= update->count_max) return CRK_OK;
    if (update->limit_key == NULL)
        return crk_fail(err, CRK_ELIMIT, "cannot create %s %.*s: a broker holds at most %zu",
                        update->noun, SLICE_ARG(name), update->count_max);
    return crk_fail(err, CRK_ELIMIT, "cannot create %s %.*s: that would make %zu, and %s is %zu",
                    update->noun, SLICE_ARG(name), count, update->limit_key, update->count_max);
}

int update_put(struct update *update, enum meta_op op, struct slice name, struct slice json,
               crk_error *err) {
    if (update_reserve(update, name, err) != CRK_OK) return err->code;
    if (update->batch.changes.size > UPDATE_SIZE_MAX)
        return crk_fail(err, CRK_EINVAL, "the configs are larger than %d bytes", UPDATE_SIZE_MAX);
    meta_batch_add(&update->batch, op, update->kind, name, json);
    return CRK_OK;
}

static int update_from_list(struct update *update, const struct json *root, const char *list_key,
                            update_step *step, void *context, crk_error *err) {
    const struct json *list = json_get(root, list_key);
    if (list == NULL || list->type != JSON_ARRAY || json_count(list) > CONFIG_LIST_MAX)
        return crk_fail(err, CRK_EINVAL, "%s is not a list of at most %d configs", list_key,
                        CONFIG_LIST_MAX);
    JSON_FOR_EACH (config, list) {
        int status = step(context, update, config, err);
        if (status != CRK_OK) return status;
    }
    return CRK_OK;
}

int update_from_body(struct update *update, struct slice body, const char *list_key,
                     update_step *step, void *context, crk_error *err) {
    struct json *root;
    if (json_parse(body, &root, err) != CRK_OK) {
        err->code = CRK_EINVAL;
        return error_wrap(err, "the body is not JSON");
    }
    int status = list_key != NULL ? update_from_list(update, root, list_key, step, context, err)
                                  : step(context, update, root, err);
    json_free(root);
    return status;
}

int update_finish(struct update *update, int status, struct store *store, int64_t *end,
                  crk_error *err) {
    if (status == CRK_OK && update->batch.changes.size > 0)
        return store_append_meta(store, &update->batch, end, err);
    if (end != NULL) *end = 0;
    buf_free(&update->batch.changes);
    return status;
}
