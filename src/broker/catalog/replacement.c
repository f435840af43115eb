#include "broker/catalog/replacement.h"

int replacement_put(struct replacement *r, struct slice name, struct slice json, crk_error *err) {
    table_put(&r->listed, name, r);
    if (r->listed.count > r->count_max)
        return crk_fail(err, CRK_ELIMIT, "a broker holds at most %zu of them", r->count_max);
    struct buf held = {0};
    if (!catalog_find_json(r->catalog, name, &held) || !slice_equal(buf_slice(&held), json))
        meta_batch_add(r->changes, META_PUT, r->kind, name, json);
    buf_free(&held);
    return CRK_OK;
}

void replacement_end(struct replacement *r, replacement_visitor *unlisted, void *context) {
    struct catalog_view view = catalog_view_since(r->catalog, 0);
    for (size_t i = 0; unlisted != NULL && i < view.count; i++)
        if (table_get(&r->listed, view.items[i]->name) == NULL)
            unlisted(context, view.items[i]->name);
    catalog_view_free(&view);
    table_free(&r->listed, NULL);
}

void replacement_delete(void *context, struct slice name) {
    struct replacement *r = context;
    meta_batch_add(r->changes, META_DELETE, r->kind, name, SLICE_NONE);
}
