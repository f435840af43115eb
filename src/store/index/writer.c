/* Fills one index file. Nothing is mapped: a full disk is then an error like any other, and a sync
 * leaves no page to be faulted in again. */
#include <stdlib.h>
#include <sys/mman.h>

#include "store/index/internal.h"

enum {
    RESERVE_STEP = MIB,
    SLOTS_AHEAD = 16,
    ENTRIES_PER_READ = 8192,
    COMPARE_SIZE = 64 * KIB,
};

static size_t table_size(const struct index *index) {
    return (size_t)index->shape.slots * INDEX_SLOT_SIZE;
}

static uint8_t *slot_of(const struct index *index, const struct index_writer *w, uint32_t hash) {
    return w->slots + (size_t)(hash % index->shape.slots) * INDEX_SLOT_SIZE;
}

/* Gives the entry the header's next number, and returns the one that its slot held. */
static uint32_t link_entry(uint8_t *slot, struct index_header *header) {
    uint32_t previous = load_be32(slot);
    store_be32(slot, header->next_entry++);
    header->used_slots += previous == 0;
    return previous;
}

size_t writer_room(const struct index *index, const struct index_writer *w) {
    return index->shape.entries - (writer_has_file(w) ? w->state.header.next_entry : 1);
}

void writer_release(const struct index *index, struct index_writer *w) {
    if (w->slots != NULL) munmap(w->slots, table_size(index));
    file_close(&w->file);
    *w = (struct index_writer){0};
}

static int open_file(struct index *index, struct index_writer *w, enum file_mode mode,
                     crk_error *err) {
    void *slots =
        mmap(NULL, table_size(index), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slots == MAP_FAILED)
        return crk_fail(err, CRK_ELIMIT, "no memory for %u slots", index->shape.slots);
    madvise(slots, table_size(index), MADV_HUGEPAGE); /* Each key lands on another page. */
    w->slots = slots;
    char *path = index_path(index, w->state.name);
    int status = file_open(&w->file, path, mode, err);
    free(path);
    return status;
}

static int reserve(struct index *index, struct index_writer *w, int64_t end, crk_error *err) {
    if (end <= w->reserved) return CRK_OK;
    end = MIN(end + RESERVE_STEP, index_entry_at(index->shape, index->shape.entries));
    int status = file_reserve(&w->file, w->reserved, end - w->reserved, err);
    if (status == CRK_OK) w->reserved = end;
    return status;
}

int writer_create(struct index *index, struct index_writer *w, int64_t name, int64_t log_from,
                  crk_error *err) {
    w->state = (struct index_file){
        .name = name, .range = {log_from, log_from}, .header.next_entry = 1, .open = true};
    int status = file_make_directories(index->directory, err);
    if (status == CRK_OK) status = open_file(index, w, FILE_CREATE, err);
    if (status == CRK_OK)
        status = file_resize(&w->file, index_entry_at(index->shape, index->shape.entries), err);
    if (status == CRK_OK) status = reserve(index, w, index_entry_at(index->shape, 1), err);
    if (status == CRK_OK) return CRK_OK;
    if (w->file.path != NULL) file_remove(w->file.path, &(crk_error){0});
    writer_release(index, w);
    return status;
}

/* CRK_ENOTFOUND at an entry beyond the file's range. */
static int relink(struct index *index, struct index_writer *w, const uint8_t *entries, size_t count,
                  crk_error *err) {
    struct index_header *header = &w->state.header;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *at = entries + i * INDEX_ENTRY_SIZE;
        if (i + SLOTS_AHEAD < count)
            __builtin_prefetch(
                slot_of(index, w, load_be32(at + (size_t)SLOTS_AHEAD * INDEX_ENTRY_SIZE)), 1);
        struct index_entry entry = index_entry_decode(at);
        if (entry.log_offset >= w->state.range.to) return CRK_ENOTFOUND;
        if (entry.hash > INT32_MAX || entry.log_offset < header->last_offset ||
            entry.previous != link_entry(slot_of(index, w, entry.hash), header))
            return crk_fail(err, CRK_ECORRUPT, "the entries of %s are damaged", w->file.path);
        header->last_offset = entry.log_offset;
    }
    return CRK_OK;
}

static int relink_all(struct index *index, struct index_writer *w, const struct index_header *known,
                      crk_error *err) {
    struct index_header *header = &w->state.header;
    uint8_t *entries = mem_alloc((size_t)ENTRIES_PER_READ * INDEX_ENTRY_SIZE);
    int status = CRK_OK;
    while (status == CRK_OK && header->next_entry < known->next_entry) {
        size_t count = MIN(ENTRIES_PER_READ, known->next_entry - header->next_entry);
        status = file_read(&w->file, entries, count * INDEX_ENTRY_SIZE,
                           index_entry_at(index->shape, header->next_entry), err);
        if (status == CRK_OK) status = relink(index, w, entries, count, err);
    }
    free(entries);
    if (status != CRK_OK && status != CRK_ENOTFOUND) return status;
    bool cut = known->last_offset >= w->state.range.to;
    if (cut || (status == CRK_OK && header->last_offset == known->last_offset)) return CRK_OK;
    return crk_fail(err, CRK_ECORRUPT, "the entries of %s end too soon", w->file.path);
}

int writer_resume(struct index *index, struct index_writer *w, const struct index_file *file,
                  crk_error *err) {
    w->state = *file;
    w->state.header.last_offset = file->header.first_offset;
    w->state.header.used_slots = 0;
    w->state.header.next_entry = 1;
    int status = open_file(index, w, FILE_UPDATE, err);
    if (status == CRK_OK) status = relink_all(index, w, &file->header, err);
    if (status != CRK_OK) writer_release(index, w);
    return status;
}

static void link_batch(struct index *index, struct index_writer *w, struct index_header *header,
                       uint8_t *entries) {
    const struct index_batch *batch = &index->batch;
    if (header->next_entry == 1) {
        header->first_ms = batch->keys[0].store_ms;
        header->first_offset = batch->keys[0].log_offset;
    }
    for (size_t i = 0; i < batch->count; i++) {
        const struct index_key *key = &batch->keys[i];
        if (i + SLOTS_AHEAD < batch->count)
            __builtin_prefetch(slot_of(index, w, key[SLOTS_AHEAD].hash), 1);
        uint64_t elapsed_ms = key->store_ms > header->first_ms
                                  ? (uint64_t)key->store_ms - (uint64_t)header->first_ms
                                  : 0;
        struct index_entry entry = {key->hash, key->log_offset,
                                    (uint32_t)MIN(elapsed_ms / 1000, INT32_MAX),
                                    link_entry(slot_of(index, w, key->hash), header)};
        index_entry_encode(entries + i * INDEX_ENTRY_SIZE, &entry);
        header->last_ms = MAX(header->last_ms, key->store_ms);
    }
    header->last_offset = batch->keys[batch->count - 1].log_offset;
}

static void unlink_batch(struct index *index, struct index_writer *w, const uint8_t *entries) {
    for (size_t i = index->batch.count; i-- > 0;) {
        struct index_entry entry = index_entry_decode(entries + i * INDEX_ENTRY_SIZE);
        store_be32(slot_of(index, w, entry.hash), entry.previous);
    }
}

int writer_add(struct index *index, struct index_writer *w, crk_error *err) {
    struct index_batch *batch = &index->batch;
    if (batch->count > 0) {
        struct index_header header = w->state.header;
        size_t size = batch->count * INDEX_ENTRY_SIZE;
        int64_t at = index_entry_at(index->shape, header.next_entry);
        int status = reserve(index, w, at + (int64_t)size, err);
        if (status != CRK_OK) return status;
        uint8_t *entries = buf_reserve(&batch->entries, size);
        link_batch(index, w, &header, entries);
        status = file_write(&w->file, slice_of(entries, size), at, err);
        if (status != CRK_OK) {
            unlink_batch(index, w, entries);
            return status;
        }
        w->state.header = header;
    }
    w->state.range.to = batch->range.to;
    return CRK_OK;
}

/* Most of a quiet broker's table is as the file has it, and need not be written and synced. */
static int write_changed_slots(struct index *index, struct index_writer *w, crk_error *err) {
    uint8_t *stored = mem_alloc(COMPARE_SIZE);
    int status = CRK_OK;
    for (size_t at = 0; status == CRK_OK && at < table_size(index); at += COMPARE_SIZE) {
        struct slice part = slice_of(w->slots + at, MIN(COMPARE_SIZE, table_size(index) - at));
        int64_t position = INDEX_HEADER_SIZE + (int64_t)at;
        status = file_read(&w->file, stored, part.size, position, err);
        if (status == CRK_OK && memcmp(stored, part.data, part.size) != 0)
            status = file_write(&w->file, part, position, err);
    }
    free(stored);
    return status;
}

int writer_write_out(struct index *index, struct index_writer *w, crk_error *err) {
    int status = write_changed_slots(index, w, err);
    /* The checkpoint may still list a lost file of this name, and would trust a matching header. */
    if (status == CRK_OK && w == &index->mender && file_sync(&w->file, err) != CRK_OK)
        status = store_fail(index->store, err);
    uint8_t header[INDEX_HEADER_SIZE];
    index_header_encode(header, &w->state.header);
    return status != CRK_OK ? status
                            : file_write(&w->file, slice_of(header, sizeof header), 0, err);
}
