/* Makes each index file's slots again from its entries, and looks every entry up in the log. */
#include <stdlib.h>

#include "store/check/survey.h"
#include "store/index/internal.h"

struct walk {
    struct survey *survey;
    const uint8_t *map;
    uint8_t *slots;
    struct log_scan scan;
    struct record record; /* The latest entry's, which the next may share. */
};

static bool has_key(const struct record *record, uint32_t hash) {
    struct index_keys keys = index_keys_of(record->properties);
    int32_t prefix = index_topic_prefix(record->topic);
    for (struct slice word; slice_split(&keys.words, ' ', &word);)
        if (index_hash(prefix, word) == hash) return true;
    return index_hash(prefix, keys.unique) == hash ||
           index_hash(index_tag_prefix(prefix), keys.tag) == hash;
}

/* Expired and lost records cannot be asked, and Apache keeps the entries of a log that it cut. */
static bool agrees_with_log(struct walk *w, const struct index_entry *entry) {
    const struct survey *s = w->survey;
    int64_t offset = entry->log_offset;
    size_t range = survey_range_after(s, offset);
    if (offset < 0) return false;
    if (offset < s->store->min || (range < s->range_count && s->ranges[range].from <= offset))
        return true;
    if (offset >= s->end) return !s->by_snapshot;
    w->scan.offset = offset;
    if (w->record.log_offset != offset &&
        log_scan_next(&w->scan, &w->record, &(crk_error){0}) != CRK_OK)
        return false;
    return w->record.log_offset == offset && has_key(&w->record, entry->hash);
}

/* What is wrong with the file, or NULL. */
static const char *find_fault(struct walk *w, struct index_shape shape) {
    struct index_header header =
        index_header_decode(&(struct cursor){slice_of(w->map, INDEX_HEADER_SIZE), false});
    if (header.next_entry > shape.entries) return "its header is damaged";
    for (uint32_t number = 1; number < header.next_entry; number++) {
        struct index_entry entry = index_entry_decode(w->map + index_entry_at(shape, number));
        uint8_t *slot = w->slots + (size_t)(entry.hash % shape.slots) * INDEX_SLOT_SIZE;
        if (entry.previous != load_be32(slot)) return "a chain of entries is broken";
        if (!agrees_with_log(w, &entry)) return "an entry does not match the log";
        store_be32(slot, number);
        if (number % RECORDS_PER_PROGRESS == 0)
            survey_tell(w->survey, "reading an index file", number, header.next_entry);
    }
    return memcmp(w->slots, w->map + INDEX_HEADER_SIZE, (size_t)shape.slots * INDEX_SLOT_SIZE) != 0
               ? "its slots do not match its entries"
               : NULL;
}

static void report_fault(struct survey *s, const char *path, const char *fault) {
    s->index_is_damaged = true;
    survey_add(s, FINDING_INDEX, 0, 0, "%s: %s", path, fault);
}

/* `listed` is the header that the snapshot has for it, or NULL. */
static int check_file(struct survey *s, const char *path, const struct index_header *listed,
                      crk_error *err) {
    struct index_shape shape = s->store->index->shape;
    int64_t size = 0;
    uint8_t *map = NULL, header[INDEX_HEADER_SIZE];
    struct file file;
    int status = file_open(&file, path, FILE_READ, err);
    if (status == CRK_OK) status = file_size(&file, &size, err);
    if (status == CRK_OK && size == index_entry_at(shape, shape.entries))
        status = file_map(&file, (size_t)size, &map, err);
    file_close(&file);
    if (status != CRK_OK && status != CRK_ENOTFOUND) return status;
    if (map == NULL) {
        report_fault(s, path, status == CRK_OK ? "its size is wrong" : "it is missing");
        return CRK_OK;
    }
    struct walk w = {s, map, mem_alloc((size_t)shape.slots * INDEX_SLOT_SIZE),
                     .scan = {&s->store->segments, 0, INT64_MAX, INT64_MAX, NULL},
                     .record.log_offset = -1};
    if (listed != NULL) index_header_encode(header, listed);
    const char *fault = listed != NULL && memcmp(header, map, sizeof header) != 0
                            ? "its header is damaged"
                            : find_fault(&w, shape);
    if (fault != NULL) report_fault(s, path, fault);
    log_scan_end(&w.scan);
    free(w.slots);
    file_unmap(map, (size_t)size);
    return CRK_OK;
}

struct listing {
    struct survey *survey;
    char *pending; /* The latest file's path: whether it is the last is not known yet. */
};

static int check_previous(void *context, const char *name, crk_error *err) {
    struct listing *l = context;
    int status = l->pending != NULL ? check_file(l->survey, l->pending, NULL, err) : CRK_OK;
    free(l->pending);
    l->pending = mem_printf("%s/%s", l->survey->store->index->directory, name);
    return status;
}

/* After an unclean stop the file that was being filled is unfinished, and a start sees to it. */
int survey_index(struct survey *s, crk_error *err) {
    const struct index *index = s->store->index;
    int status = CRK_OK;
    if (s->by_snapshot && !index->enabled) return CRK_OK;
    if (!s->by_snapshot || !index->listed) {
        struct listing l = {s, NULL};
        status = file_list(index->directory, check_previous, &l, err);
        if (status == CRK_OK && !s->report->unclean) status = check_previous(&l, "", err);
        free(l.pending);
        return status;
    }
    for (size_t i = 0; i < index->file_count && status == CRK_OK; i++) {
        const struct index_file *file = &index->files[i];
        if ((file->open && s->report->unclean) || file->range.to <= s->store->min) continue;
        char *path = index_path(index, file->name);
        status = check_file(s, path, &file->header, err);
        free(path);
    }
    return status;
}
