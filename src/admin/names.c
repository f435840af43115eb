#include "admin/names.h"

#include <stdlib.h>

#include "admin/document.h"

void names_free(struct names *names) {
    for (size_t i = 0; i < names->count; i++) free(names->items[i]);
    free(names->items);
    *names = (struct names){0};
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

void names_add(struct names *names, struct slice name) {
    ARRAY_RESERVE(names->items, names->capacity, names->count + 1);
    names->items[names->count++] = slice_dup(name);
}

void names_sort(struct names *names) {
    if (names->count == 0) return;
    qsort(names->items, names->count, sizeof *names->items, compare_names);
    size_t kept = 1;
    for (size_t i = 1; i < names->count; i++) {
        if (strcmp(names->items[kept - 1], names->items[i]) == 0)
            free(names->items[i]);
        else
            names->items[kept++] = names->items[i];
    }
    names->count = kept;
}

void names_write_json(const struct names *names, const char *key, struct json_writer *w) {
    json_begin_array(w, key);
    for (size_t i = 0; i < names->count; i++) json_add_text(w, NULL, names->items[i]);
    json_end_array(w);
}

int names_fetch(struct remoting *r, const char *address, const struct call *call, const char *key,
                struct names *names, crk_error *err) {
    struct document document;
    int status = document_fetch(r, address, call, &document, err);
    if (status != CRK_OK) return status;
    JSON_FOR_EACH (name, json_get(document.root, key)) names_add(names, json_text(name));
    document_free(&document);
    names_sort(names);
    return CRK_OK;
}
