#include "broker/import/json_file.h"

#include <stdlib.h>

#include "common/base/file.h"

#define BYTE_ORDER_MARK SLICE("\xEF\xBB\xBF")

enum { JSON_FILE_SIZE_MAX = 1024 * MIB };

int json_file_load(struct json_file *file, crk_error *err) {
    int status = file_load(file->path, JSON_FILE_SIZE_MAX, &file->text, err);
    file->exists = status == CRK_OK;
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}

static int parse(const struct json_file *file, const char *table_key, struct json **root,
                 crk_error *err) {
    struct slice text = buf_slice(&file->text);
    if (slice_starts_with(text, BYTE_ORDER_MARK)) text = slice_skip(text, BYTE_ORDER_MARK.size);
    if (!file->exists) return crk_fail(err, CRK_ENOTFOUND, "it is missing");
    if (text.size == 0) return crk_fail(err, CRK_ECORRUPT, "it is empty");
    if (slice_trim(text).size == 0)
        return crk_fail(err, CRK_ECORRUPT, "it holds only NULs or blanks");
    if (slice_starts_with(text, SLICE("\xFF\xFE")) || slice_starts_with(text, SLICE("\xFE\xFF")))
        return crk_fail(err, CRK_ECORRUPT, "it is UTF-16, not UTF-8");
    if (json_parse(text, root, err) != CRK_OK) return err->code;
    const struct json *table = json_get(*root, table_key);
    if (table != NULL && table->type == JSON_OBJECT) return CRK_OK;
    json_free(*root);
    return crk_fail(err, CRK_ECORRUPT, "it has no %s", table_key);
}

bool json_file_parse(struct json_file *file, const char *table_key) {
    struct json *root = NULL;
    if (parse(file, table_key, &root, &file->flaw) == CRK_OK) file->root = root;
    return file->root != NULL;
}

void json_file_free(struct json_file *file) {
    json_free(file->root);
    buf_free(&file->text);
    free(file->path);
}
