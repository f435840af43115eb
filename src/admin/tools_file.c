#include "admin/tools_file.h"

#include <stdlib.h>
#include <yaml.h>

#include "common/base/file.h"

static struct slice text_of(const yaml_node_t *node) {
    if (node->type != YAML_SCALAR_NODE) return SLICE_NONE;
    return slice_of(node->data.scalar.value, node->data.scalar.length);
}

static int take(const yaml_node_t *node, const char *key, char **value, crk_error *err) {
    size_t line = node->start_mark.line + 1;
    struct slice text = text_of(node);
    if (*value != NULL) return crk_fail(err, CRK_EINVAL, "line %zu: a second %s", line, key);
    if (text.data == NULL || memchr(text.data, '\0', text.size) != NULL)
        return crk_fail(err, CRK_EINVAL, "line %zu: %s must be text; quote it", line, key);
    if (text.size > 0) *value = slice_dup(text);
    return CRK_OK;
}

static int read_document(yaml_document_t *document, struct tools_file *file, crk_error *err) {
    const yaml_node_t *root = yaml_document_get_root_node(document);
    if (root == NULL || (root->type == YAML_SCALAR_NODE && text_of(root).size == 0)) return CRK_OK;
    if (root->type != YAML_MAPPING_NODE)
        return crk_fail(err, CRK_EINVAL, "expected \"accessKey: ...\" and \"secretKey: ...\"");
    int status = CRK_OK;
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start;
         status == CRK_OK && pair < root->data.mapping.pairs.top; pair++) {
        struct slice key = text_of(yaml_document_get_node(document, pair->key));
        const yaml_node_t *value = yaml_document_get_node(document, pair->value);
        if (slice_is(key, "accessKey")) status = take(value, "accessKey", &file->access_key, err);
        if (slice_is(key, "secretKey")) status = take(value, "secretKey", &file->secret_key, err);
    }
    if (status != CRK_OK || (file->access_key == NULL) == (file->secret_key == NULL)) return status;
    return crk_fail(err, CRK_EINVAL, "%s is missing",
                    file->access_key == NULL ? "accessKey" : "secretKey");
}

static int parse(struct slice text, struct tools_file *file, crk_error *err) {
    yaml_parser_t parser;
    int made = yaml_parser_initialize(&parser);
    CRK_ASSERT(made);
    yaml_parser_set_input_string(&parser, text.data, text.size);
    yaml_document_t document;
    int status;
    if (yaml_parser_load(&parser, &document)) {
        status = read_document(&document, file, err);
        yaml_document_delete(&document);
    } else {
        status = crk_fail(err, CRK_EINVAL, "line %zu: %s", parser.problem_mark.line + 1,
                          parser.problem != NULL ? parser.problem : "not YAML");
    }
    yaml_parser_delete(&parser);
    return status;
}

int tools_file_read(const char *path, struct tools_file *file, crk_error *err) {
    struct buf text = {0};
    int status = file_load(path, TOOLS_FILE_SIZE_MAX, &text, err);
    if (status == CRK_OK && text.size > 0 && parse(buf_slice(&text), file, err) != CRK_OK)
        status = error_wrap(err, "%s", path);
    buf_free(&text);
    return status;
}

void tools_file_free(struct tools_file *file) {
    if (file->secret_key != NULL) explicit_bzero(file->secret_key, strlen(file->secret_key));
    free(file->access_key);
    free(file->secret_key);
}
