/* In the metadata, a key is a queue id in 4 bytes and a value an offset in 8, both big-endian.
 * Apache's file is keyed by level, which is one more. */
#include "broker/delay/cursors.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "broker/delay/levels.h"
#include "common/protocol/json_writer.h"

enum { KEY_SIZE = 4, VALUE_SIZE = 8 };

struct delay_cursors {
    struct store *store;
    _Atomic uint64_t version;
    _Atomic int64_t offsets[DELAY_LEVELS_MAX];
};

static void apply_change(void *context, const struct meta_entry *entry) {
    struct delay_cursors *cursors = context;
    if (entry->key.size != KEY_SIZE || load_be32(entry->key.data) >= DELAY_LEVELS_MAX) return;
    int64_t offset = entry->value.size == VALUE_SIZE ? (int64_t)load_be64(entry->value.data) : 0;
    cursors->offsets[load_be32(entry->key.data)] = offset;
    cursors->version++;
}

struct delay_cursors *delay_cursors_create(struct store *store) {
    struct delay_cursors *cursors = mem_alloc(sizeof *cursors);
    cursors->store = store;
    store_follow_meta(store, META_DELAY_CURSORS, apply_change, cursors);
    return cursors;
}

void delay_cursors_free(struct delay_cursors *cursors) {
    if (cursors == NULL) return;
    store_follow_meta(cursors->store, META_DELAY_CURSORS, NULL, NULL);
    free(cursors);
}

int64_t delay_cursors_get(const struct delay_cursors *cursors, int32_t queue_id) {
    CRK_ASSERT(queue_id >= 0 && queue_id < DELAY_LEVELS_MAX);
    return cursors->offsets[queue_id];
}

void delay_cursors_put(struct meta_batch *changes, int32_t queue_id, int64_t offset) {
    uint8_t key[KEY_SIZE], value[VALUE_SIZE];
    store_be32(key, (uint32_t)queue_id);
    store_be64(value, (uint64_t)offset);
    meta_batch_add(changes, META_PUT, META_DELAY_CURSORS, slice_of(key, sizeof key),
                   slice_of(value, sizeof value));
}

uint64_t delay_cursors_version(const struct delay_cursors *cursors) {
    return cursors->version;
}

void delay_cursors_write_json(const struct delay_cursors *cursors, struct buf *out) {
    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    json_begin_object(&w, "offsetTable");
    for (int32_t id = 0; id < DELAY_LEVELS_MAX; id++) {
        int64_t offset = cursors->offsets[id];
        if (offset == 0) continue;
        json_key_int(&w, id + 1, true);
        json_add_int(&w, NULL, offset);
    }
    json_end_object(&w);
    json_end_object(&w);
}

int delay_cursors_import(const struct delay_cursors *cursors, const struct json *root,
                         struct meta_batch *changes, crk_error *err) {
    int64_t offsets[DELAY_LEVELS_MAX] = {0};
    JSON_FOR_EACH (member, json_get(root, "offsetTable")) {
        int64_t level = json_int(member->key, 0), offset = json_int(member, -1);
        if (level < 1 || level > DELAY_LEVELS_MAX)
            return crk_fail(err, CRK_EINVAL, "\"%.*s\" is not a level in 1..%d",
                            SLICE_ARG(json_text(member->key)), DELAY_LEVELS_MAX);
        if (offset < 0)
            return crk_fail(err, CRK_EINVAL, "level %jd: \"%.*s\" is not an offset",
                            (intmax_t)level, SLICE_ARG(json_text(member)));
        offsets[level - 1] = offset;
    }
    for (int32_t id = 0; id < DELAY_LEVELS_MAX; id++)
        if (offsets[id] != cursors->offsets[id]) delay_cursors_put(changes, id, offsets[id]);
    return CRK_OK;
}
