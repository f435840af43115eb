/* Reads subscriptionGroup.json. */
#include "broker/catalog/replacement.h"
#include "broker/groups/forbidden.h"
#include "broker/groups/group_json.h"
#include "broker/groups/internal.h"

/* Apache 4.9 took longer names than a new group may have, and those groups must go on working. */
enum { IMPORTED_NAME_MAX = 255 };

static int import_group(struct replacement *r, const struct json *json, crk_error *err) {
    struct slice name = json_text(json->key);
    if (name.size == 0 || name.size > IMPORTED_NAME_MAX)
        return crk_fail(err, CRK_EINVAL, "a name has 1 to %d bytes", IMPORTED_NAME_MAX);
    if (json->type != JSON_OBJECT) return crk_fail(err, CRK_EINVAL, "its config is not an object");
    struct buf text = {0};
    int status = group_json_copy(&text, name, json, err);
    if (status == CRK_OK) status = replacement_put(r, name, buf_slice(&text), err);
    buf_free(&text);
    return status;
}

int groups_import(struct groups *groups, const struct json *root, struct meta_batch *changes,
                  crk_error *err) {
    struct replacement r = {groups->catalog, META_GROUP, SIZE_MAX, changes, {0}};
    int status = CRK_OK;
    JSON_FOR_EACH (json, json_get(root, "subscriptionGroupTable")) {
        if (import_group(&r, json, err) == CRK_OK) continue;
        status = error_wrap(err, "group %.*s", SLICE_ARG(json_text(json->key)));
        break;
    }
    replacement_end(&r, replacement_delete, &r);
    if (status != CRK_OK) return status;
    return forbidden_import(groups->forbidden, json_get(root, "forbiddenTable"), changes, err);
}
