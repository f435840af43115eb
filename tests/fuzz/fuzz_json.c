/* JSON that parses is a finite tree, and writing it out gives text that reads as the same tree. */
#include "common/protocol/json.h"
#include "common/protocol/json_writer.h"
#include "fuzz.h"

/* References share values, so a short text can stand for a vast or a deep tree. */
enum { VISITS_MAX = 4096 };

struct walk {
    struct json_writer writer;
    size_t visits;
    bool changed; /* What was written is not the whole tree. */
};

static void read_as_everything(const struct json *value) {
    static const char *const names[] = {"CLUSTERING", "BROADCASTING"};
    int choice = json_enum(value, names, ARRAY_SIZE(names), -1);
    CRK_ASSERT(choice >= -1 && choice < (int)ARRAY_SIZE(names));
    bool is_scalar = value->type != JSON_NULL && value->type < JSON_ARRAY;
    CRK_ASSERT(is_scalar || (json_int(value, 7) == 7 && json_text(value).data == NULL));
    CRK_ASSERT(json_get(value, "a") == NULL || value->type == JSON_OBJECT);
    json_int(value, 0);
    json_real(value, 0);
    json_bool(value, false);
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by JSON_DEPTH_MAX. */
static void write_value(struct walk *walk, const struct json *value, size_t depth) {
    struct json_writer *w = &walk->writer;
    if (++walk->visits > VISITS_MAX || depth >= JSON_DEPTH_MAX) {
        walk->changed = true;
        return;
    }
    read_as_everything(value);
    if (value->type == JSON_STRING) {
        walk->changed |= !fuzz_is_utf8(value->text) || slice_is(value->text, "$ref");
        json_add(w, NULL, value->text);
    } else if (value->type == JSON_ARRAY) {
        json_begin_array(w, NULL);
        JSON_FOR_EACH (child, value) write_value(walk, child, depth + 1);
        json_end_array(w);
    } else if (value->type == JSON_OBJECT) {
        json_begin_object(w, NULL);
        JSON_FOR_EACH (child, value) {
            write_value(walk, child->key, depth + 1);
            json_key_from_value(w);
            write_value(walk, child, depth + 1);
        }
        json_end_object(w);
    } else {
        json_add_raw(w, NULL, value->type == JSON_NULL ? SLICE("null") : value->text);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by JSON_DEPTH_MAX. */
static void check_same(const struct json *a, const struct json *b) {
    CRK_ASSERT(a->type == b->type && json_count(a) == json_count(b));
    CRK_ASSERT(slice_equal(json_text(a), json_text(b)));
    const struct json *other = json_first(b);
    JSON_FOR_EACH (child, a) {
        if (a->type == JSON_OBJECT) check_same(child->key, other->key);
        check_same(child, other);
        other = other->next;
    }
}

void fuzz_one(struct slice input) {
    struct json *root, *again;
    crk_error err;
    if (!fuzz_ok(json_parse(input, &root, &err), &err)) return;
    struct buf out = {0};
    struct walk walk = {.writer = {.out = &out}};
    write_value(&walk, root, 0);
    if (!walk.changed) {
        CRK_ASSERT(json_parse(buf_slice(&out), &again, &err) == CRK_OK);
        check_same(root, again);
        json_free(again);
    }
    buf_free(&out);
    json_free(root);
}

void fuzz_seeds(void) {
    fuzz_seed(SLICE("{\"a\": [1, -2.5E+3, true, false, null], \"model\": \"BROADCASTING\"}"));
    fuzz_seed(SLICE("{0:\"127.0.0.1:10911\",{\"queueId\":1}:9223372036854775807}"));
    fuzz_seed(SLICE("[\"\\u00e9\\ud83d\\ude00\\n\\\"\", \"caf\xC3\xA9 and sixteen more bytes\"]"));
    fuzz_seed(
        SLICE("{\"a\":{\"b\":[1,{}]},\"c\":{\"$ref\":\"$.a.b[1]\"},\"d\":{\"$ref\":\"..\"}}"));
    fuzz_seed(SLICE("[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[0]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]"));
}
