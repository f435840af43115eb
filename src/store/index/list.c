/* Which files make up the index, what each covers, and how a checkpoint records that. */
#include <stdlib.h>

#include "common/base/log.h"
#include "store/index/internal.h"

enum { FLAG_ENABLED = 1, FLAG_LISTED = 2 };

char *index_path(const struct index *index, int64_t name) {
    return mem_printf("%s/%017jd", index->directory, (intmax_t)name);
}

struct index_file *list_find(const struct index *index, int64_t name) {
    for (size_t i = index->file_count; i-- > 0;)
        if (index->files[i].name == name) return &index->files[i];
    return NULL;
}

void list_put(struct index *index, const struct index_file *file) {
    struct index_file *known = list_find(index, file->name);
    if (known != NULL) {
        bool damaged = known->damaged;
        *known = *file;
        known->damaged = damaged;
        return;
    }
    ARRAY_RESERVE(index->files, index->file_capacity, index->file_count + 1);
    size_t at = index->file_count++;
    for (; at > 0 && index->files[at - 1].range.from > file->range.from; at--)
        index->files[at] = index->files[at - 1];
    index->files[at] = *file;
}

void list_add_gap(struct index *index, struct log_range gap) {
    if (gap.from >= gap.to) return;
    ARRAY_RESERVE(index->gaps, index->gap_capacity, index->gap_count + 1);
    size_t at = index->gap_count++;
    /* The first may be half mended. */
    for (; at > 1 && index->gaps[at - 1].from > gap.from; at--)
        index->gaps[at] = index->gaps[at - 1];
    index->gaps[at] = gap;
}

static void list_remove(struct index *index, struct index_file *file) {
    size_t following = --index->file_count - (size_t)(file - index->files);
    memmove(file, file + 1, following * sizeof *file);
}

void list_drop(struct index *index, struct index_file *file) {
    if (file->open)
        index->position = file->range.from;
    else
        list_add_gap(index, file->range);
    list_remove(index, file);
    index->drops++;
}

void list_cut(struct index *index, int64_t log_end) {
    index->position = MIN(index->position, log_end);
    while (index->file_count > 0 && index->files[index->file_count - 1].range.from >= log_end)
        index->file_count--;
    struct index_file *last = index->file_count > 0 ? &index->files[index->file_count - 1] : NULL;
    if (last != NULL && last->range.to > log_end) {
        last->range.to = log_end;
        last->open = true;
    }
    size_t gap_count = index->gap_count;
    index->gap_count = 0;
    for (size_t i = 0; i < gap_count; i++)
        list_add_gap(index,
                     (struct log_range){index->gaps[i].from, MIN(index->gaps[i].to, log_end)});
}

bool list_has_damage(const struct index *index) {
    for (size_t i = 0; i < index->file_count; i++)
        if (index->files[i].damaged) return true;
    return false;
}

struct index_file *list_copy(const struct index *index, size_t *count) {
    *count = index->file_count;
    struct index_file *copy = mem_alloc((*count + 1) * sizeof *copy);
    if (*count > 0) memcpy(copy, index->files, *count * sizeof *copy);
    return copy;
}

void index_cut(struct index *index, int64_t log_end) {
    uv_mutex_lock(&index->lock);
    list_cut(index, log_end);
    uv_mutex_unlock(&index->lock);
}

void index_note_lineage(struct index *index) {
    uv_mutex_lock(&index->lock);
    index->listed_under = index->store->sealed_from;
    uv_mutex_unlock(&index->lock);
}

void index_expire(struct store *store, int64_t log_min) {
    struct index *index = store->index;
    for (;;) {
        uv_mutex_lock(&index->lock);
        bool expired = index->file_count > 1 && index->files[0].range.to <= log_min;
        char *path = expired ? index_path(index, index->files[0].name) : NULL;
        if (expired) list_remove(index, &index->files[0]);
        uv_mutex_unlock(&index->lock);
        if (!expired) return;
        crk_error err;
        if (file_remove(path, &err) != CRK_OK) log_warn("%s", err.message);
        free(path);
    }
}

static void add_range(struct buf *out, struct log_range range) {
    buf_add_be64(out, (uint64_t)range.from);
    buf_add_be64(out, (uint64_t)range.to);
}

static struct log_range take_range(struct cursor *c) {
    struct log_range range;
    range.from = (int64_t)cursor_be64(c);
    range.to = (int64_t)cursor_be64(c);
    if (range.from < 0 || range.to < range.from) c->failed = true;
    return range;
}

void index_encode(struct store *store, struct buf *out) {
    struct index *index = store->index;
    uv_mutex_lock(&index->lock);
    buf_add_u8(out, (index->enabled ? FLAG_ENABLED : 0) | (index->listed ? FLAG_LISTED : 0));
    buf_add_be32(out, index->shape.slots);
    buf_add_be32(out, index->shape.entries);
    buf_add_be64(out, (uint64_t)index->listed_under);
    buf_add_be64(out, (uint64_t)index->position);
    buf_add_be32(out, (uint32_t)index->gap_count);
    for (size_t i = 0; i < index->gap_count; i++) add_range(out, index->gaps[i]);
    for (size_t i = 0; i < index->file_count; i++) {
        const struct index_file *file = &index->files[i];
        buf_add_be64(out, (uint64_t)file->name);
        add_range(out, file->range);
        index_header_encode(buf_extend(out, INDEX_HEADER_SIZE), &file->header);
        buf_add_u8(out, file->open);
    }
    uv_mutex_unlock(&index->lock);
}

static void decode_list(struct index *index, struct cursor *c) {
    index->listed_under = (int64_t)cursor_be64(c);
    index->position = (int64_t)cursor_be64(c);
    for (uint32_t count = cursor_be32(c); count > 0 && !c->failed; count--)
        list_add_gap(index, take_range(c));
    while (c->rest.size > 0 && !c->failed) {
        struct index_file file = {.name = (int64_t)cursor_be64(c)};
        file.range = take_range(c);
        file.header = index_header_decode(c);
        file.open = cursor_u8(c) != 0;
        if (file.header.next_entry == 0 || file.header.next_entry > index->shape.entries)
            c->failed = true;
        if (!c->failed) list_put(index, &file);
    }
}

int index_decode(struct store *store, struct cursor *c, crk_error *err) {
    (void)err;
    struct index *index = store->index;
    if (c->rest.size == 0) return CRK_OK;
    uint8_t flags = cursor_u8(c);
    struct index_shape shape;
    shape.slots = cursor_be32(c);
    shape.entries = cursor_be32(c);
    if (store->options.index_slots == 0) {
        index->shape = shape;
        index->enabled = (flags & FLAG_ENABLED) != 0 && shape.slots > 0 && shape.entries > 1;
    }
    if ((flags & FLAG_LISTED) == 0) return CRK_OK;
    index->listed = true;
    if (shape.slots == index->shape.slots && shape.entries == index->shape.entries) {
        decode_list(index, c);
    } else { /* With an empty list, every file is a stray. */
        index->listed_under = (int64_t)cursor_be64(c);
        log_warn("maxHashSlotNum or maxIndexNum has changed, so the key index will be rebuilt");
    }
    return CRK_OK;
}
