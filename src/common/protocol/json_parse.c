/* json_parse.c: builds the tree that json.h describes. */
#include <stdlib.h>

#include "common/base/buf.h"
#include "common/protocol/json.h"
#include "common/protocol/json_scan.h"

enum { BLOCK_NODES_MIN = 32, BLOCK_NODES_MAX = 4096, REFERRED_BYTES_PER_VALUE = 16 };

static _Atomic int depth_max = JSON_DEPTH_MAX;
static _Atomic size_t values_max = JSON_VALUES_MAX;

void json_set_limits(int depth, size_t values) {
    depth_max = depth;
    values_max = values;
}

struct node {
    struct json value;
    size_t weight; /* Values in it, with references expanded. 0 until it is complete. */
};

struct block {
    struct block *next;
    size_t used, capacity;
    struct node nodes[];
};

struct document {
    struct node root;
    struct block *blocks;
    uint8_t *decoded; /* Strings that had escapes; the others point into the source. */
};

struct parser {
    const uint8_t *begin, *at, *end;
    struct document *document;
    uint8_t *decoded_end;
    /* What a walk of the tree would visit, and what following references has visited. Both have a
     * limit, so that references cannot make a small text expensive. */
    size_t values, reference_steps;
    crk_error *err;
};

static int fail(const struct parser *p, int code, const char *cause) {
    return crk_fail(p->err, code, "bad JSON at byte %td: %s", p->at - p->begin, cause);
}

static struct node *add_node(struct parser *p) {
    struct block *block = p->document->blocks;
    if (block == NULL || block->used == block->capacity) {
        size_t capacity =
            block == NULL ? BLOCK_NODES_MIN : MIN(block->capacity * 2, (size_t)BLOCK_NODES_MAX);
        block = mem_alloc(sizeof *block + capacity * sizeof block->nodes[0]);
        block->next = p->document->blocks;
        block->capacity = capacity;
        p->document->blocks = block;
    }
    return &block->nodes[block->used++];
}

static bool accept(struct parser *p, uint8_t c) {
    p->at = json_skip_space(p->at, p->end);
    if (p->at == p->end || *p->at != c) return false;
    p->at++;
    return true;
}

static int parse_string(struct parser *p, struct json *value) {
    value->type = JSON_STRING;
    const uint8_t *stop = json_skip_plain(p->at, p->end);
    if (stop < p->end && *stop == '"') {
        value->text = slice_of(p->at, (size_t)(stop - p->at));
        p->at = stop + 1;
        return CRK_OK;
    }
    if (p->decoded_end == NULL)
        p->decoded_end = p->document->decoded = mem_alloc((size_t)(p->end - p->at) + 1);
    const uint8_t *decoded = p->decoded_end;
    stop = json_unescape(p->at, p->end, &p->decoded_end);
    if (stop == NULL) return fail(p, CRK_EPROTO, "a string has a bad escape or no end");
    value->text = slice_of(decoded, (size_t)(p->decoded_end - decoded));
    p->at = stop;
    return CRK_OK;
}

static bool take_one_of(struct slice *rest, const char *choices) {
    if (rest->size == 0 || strchr(choices, rest->data[0]) == NULL) return false;
    *rest = slice_skip(*rest, 1);
    return true;
}

static bool take_digits(struct slice *rest) {
    size_t count = 0;
    while (count < rest->size && rest->data[count] >= '0' && rest->data[count] <= '9') count++;
    *rest = slice_skip(*rest, count);
    return count > 0;
}

static bool is_number(struct slice word) {
    take_one_of(&word, "-");
    if (!take_digits(&word)) return false;
    if (take_one_of(&word, ".") && !take_digits(&word)) return false;
    if (take_one_of(&word, "eE")) {
        take_one_of(&word, "+-");
        if (!take_digits(&word)) return false;
    }
    return word.size == 0;
}

static int parse_word(struct parser *p, struct json *value) {
    struct slice word = slice_of(p->at, (size_t)(json_skip_word(p->at, p->end) - p->at));
    if (is_number(word))
        value->type = JSON_NUMBER;
    else if (slice_is(word, "true") || slice_is(word, "false"))
        value->type = JSON_BOOL;
    else if (!slice_is(word, "null"))
        return fail(p, CRK_EPROTO, "expected a value");
    value->text = word;
    p->at += word.size;
    return CRK_OK;
}

/* Takes one ".name" or "[index]" from `path`. A backslash in a name quotes the next byte. */
static const struct json *follow_step(struct parser *p, const struct json *parent,
                                      struct slice *path, struct buf *name) {
    int64_t index = -1;
    struct slice digits;
    name->size = 0;
    if (path->data[0] == '[') {
        slice_split(path, ']', &digits);
        if (!slice_to_i64(slice_skip(digits, 1), &index) || index < 0) return NULL;
    } else if (path->data[0] == '.' && parent->type == JSON_OBJECT) {
        size_t i = 1;
        for (; i < path->size && path->data[i] != '.' && path->data[i] != '['; i++) {
            if (path->data[i] == '\\' && i + 1 < path->size) i++;
            buf_add_u8(name, path->data[i]);
        }
        *path = slice_skip(*path, i);
    } else {
        return NULL;
    }
    int64_t position = 0;
    JSON_FOR_EACH (child, parent) {
        p->reference_steps++;
        if (index >= 0 ? position++ == index : slice_equal(child->key->text, buf_slice(name)))
            return child;
    }
    return NULL;
}

static const struct node *follow_path(struct parser *p, struct slice path) {
    if (!slice_starts_with(path, SLICE("$"))) return NULL; /* "@" and ".." name an ancestor. */
    path = slice_skip(path, 1);
    struct buf name = {0};
    const struct json *target = &p->document->root.value;
    while (target != NULL && path.size > 0) target = follow_step(p, target, &path, &name);
    buf_free(&name);
    return (const struct node *)target;
}

/* An ancestor is not complete, and is left out because it would make the tree a cycle. */
static void resolve_reference(struct parser *p, struct json *object) {
    const struct json *member = object->first;
    if (member == NULL || member->next != NULL || member->type != JSON_STRING ||
        !slice_is(member->key->text, "$ref"))
        return;
    const struct node *target = follow_path(p, member->text);
    const struct node null = {{.type = JSON_NULL, .text = SLICE("null")}, 1};
    if (target == NULL || target->weight == 0) target = &null;
    object->type = target->value.type;
    object->text = target->value.text;
    object->first = target->value.first;
    /* Readers copy what they find, so a long text counts for each time that it is referred to. */
    p->values += target->weight + target->value.text.size / REFERRED_BYTES_PER_VALUE;
}

static int parse_value(struct parser *p, struct node *node, int depth);

static int parse_key(struct parser *p, struct json *member, int depth) {
    struct node *key = add_node(p);
    member->key = &key->value;
    int status = parse_value(p, key, depth);
    if (status != CRK_OK) return status;
    return accept(p, ':') ? CRK_OK : fail(p, CRK_EPROTO, "expected ':'");
}

static int parse_children(struct parser *p, struct json *parent, enum json_type type, int depth) {
    if (depth >= depth_max) return fail(p, CRK_ELIMIT, "it is nested too deeply");
    const uint8_t *opening = p->at - 1;
    bool is_object = type == JSON_OBJECT;
    parent->type = type;
    for (struct node *last = NULL; !accept(p, is_object ? '}' : ']');) {
        if (last != NULL && !accept(p, ','))
            return fail(p, CRK_EPROTO, is_object ? "expected ',' or '}'" : "expected ',' or ']'");
        struct node *child = add_node(p);
        int status = is_object ? parse_key(p, &child->value, depth + 1) : CRK_OK;
        if (status != CRK_OK) return status;
        /* Linked first, since a reference's path may lead through it. */
        if (last == NULL)
            parent->first = &child->value;
        else
            last->value.next = &child->value;
        last = child;
        status = parse_value(p, child, depth + 1);
        if (status != CRK_OK) return status;
    }
    parent->text = slice_of(opening, (size_t)(p->at - opening));
    if (is_object) resolve_reference(p, parent);
    return CRK_OK;
}

static int parse_value(struct parser *p, struct node *node, int depth) {
    size_t values_before = p->values++;
    int status;
    if (accept(p, '"'))
        status = parse_string(p, &node->value);
    else if (accept(p, '{'))
        status = parse_children(p, &node->value, JSON_OBJECT, depth);
    else if (accept(p, '['))
        status = parse_children(p, &node->value, JSON_ARRAY, depth);
    else
        status = parse_word(p, &node->value);
    if (status != CRK_OK) return status;
    if (MAX(p->values, p->reference_steps) > values_max)
        return fail(p, CRK_ELIMIT, "it holds too many values");
    node->weight = p->values - values_before;
    return CRK_OK;
}

int json_parse(struct slice text, struct json **root, crk_error *err) {
    *root = NULL;
    if (text.size == 0) return crk_fail(err, CRK_EPROTO, "bad JSON at byte 0: the text is empty");
    struct parser p = {
        .begin = text.data, .at = text.data, .end = text.data + text.size, .err = err};
    p.document = mem_alloc(sizeof *p.document);
    const struct slice byte_order_mark = SLICE("\xEF\xBB\xBF");
    if (slice_starts_with(text, byte_order_mark)) p.at += byte_order_mark.size;

    int status = parse_value(&p, &p.document->root, 0);
    if (status == CRK_OK && json_skip_space(p.at, p.end) != p.end)
        status = fail(&p, CRK_EPROTO, "text follows the value");
    if (status == CRK_OK)
        *root = &p.document->root.value;
    else
        json_free(&p.document->root.value);
    return status;
}

void json_free(struct json *root) {
    if (root == NULL) return;
    struct document *document = CONTAINER_OF(root, struct document, root.value);
    for (struct block *block = document->blocks, *next; block != NULL; block = next) {
        next = block->next;
        free(block);
    }
    free(document->decoded);
    free(document);
}
