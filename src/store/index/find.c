/* Look-ups. The index only suggests records: each is checked against its queue and its real keys.
 */
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "store/index/internal.h"

enum {
    ENTRIES_PER_READ = 200,
    READS_MAX = 1000 * 1000, /* Of entries or records, for one look-up. */
    ATTEMPTS_MAX = 3,
    NS_PER_MS = 1000 * 1000,
};

struct search {
    struct index *index;
    struct store_reader *reader;
    const struct index_query *query;
    uint32_t hash;
    size_t reads;

    /* The index as of one moment. */
    struct index_file *files;
    size_t file_count;
    uint32_t open_slot; /* What the key's slot held in the open file. */
    uint64_t drops;
    crk_error behind; /* Its code is CRK_OK if nothing is missing. */

    struct buf found; /* Newest first. */
    size_t starts[INDEX_RESULTS_MAX], count;
    int64_t last_tried;
    bool full, met_damage;
};

/* One file's chain, from the newest entry back. */
struct chain {
    const struct index_file *state;
    struct file file;
    uint32_t next;
    uint32_t buffered_from; /* The number of the first of `entries`; none follows `next`. */
    uint8_t entries[ENTRIES_PER_READ * INDEX_ENTRY_SIZE];
};

static bool is_whole(const struct index *index) {
    return index->loaded && index->gap_count == 0 && !list_has_damage(index);
}

static void wait_for_index(struct index *index, int64_t log_end, uint64_t deadline_ms) {
    uv_mutex_lock(&index->lock);
    while ((!is_whole(index) || index->position < log_end) && index->pause.code == CRK_OK) {
        uint64_t now_ms = clock_monotonic_ms();
        chore_request(index->chore, 0);
        if (now_ms >= deadline_ms) break;
        uv_cond_timedwait(&index->progressed, &index->lock, (deadline_ms - now_ms) * NS_PER_MS);
    }
    uv_mutex_unlock(&index->lock);
}

static void explain_lag(struct search *s, int64_t log_end) {
    const struct index *index = s->index;
    bool reaches =
        index->position >= log_end ||
        (s->file_count > 0 && s->files[s->file_count - 1].header.last_ms > s->query->end_ms);
    s->behind.code = CRK_OK;
    if (is_whole(index) && reaches) return;
    if (index->pause.code != CRK_OK)
        error_set(&s->behind, CRK_EBUSY, "the key index is behind, and paused: %s",
                  index->pause.message);
    else if (is_whole(index))
        error_set(&s->behind, CRK_EBUSY, "the key index is behind by %jd bytes of log; try again",
                  (intmax_t)(log_end - index->position));
    else
        error_set(&s->behind, CRK_EBUSY, "the key index is behind while it is %s; try again",
                  index->loaded ? "rebuilt" : "loaded");
}

static void take_view(struct search *s, int64_t log_end) {
    struct index *index = s->index;
    free(s->files);
    uv_mutex_lock(&index->head_lock);
    uv_mutex_lock(&index->lock);
    s->files = list_copy(index, &s->file_count);
    if (!index->loaded) s->file_count = 0;
    s->open_slot = 0;
    if (index->loaded && writer_has_file(&index->head))
        s->open_slot =
            load_be32(index->head.slots + (size_t)(s->hash % index->shape.slots) * INDEX_SLOT_SIZE);
    s->drops = index->drops;
    explain_lag(s, log_end);
    uv_mutex_unlock(&index->lock);
    uv_mutex_unlock(&index->head_lock);
}

static bool matches(const struct index_query *query, const struct record *record) {
    if (!slice_equal(record->topic, query->topic) || record->store_ms < query->begin_ms ||
        record->store_ms > query->end_ms)
        return false;
    struct index_keys keys = index_keys_of(record->properties);
    if (query->by_tag) return slice_equal(keys.tag, query->key);
    for (struct slice word; slice_split(&keys.words, ' ', &word);)
        if (slice_equal(word, query->key)) return true;
    return slice_equal(keys.unique, query->key);
}

static int try_record(struct search *s, int64_t log_offset, crk_error *err) {
    if (log_offset == s->last_tried) return CRK_OK; /* It has the key twice. */
    s->last_tried = log_offset;
    s->reads++;
    struct record record;
    int status = store_read_at(s->reader, log_offset, &record, err);
    if (status != CRK_OK) return status == CRK_ENOTFOUND ? CRK_OK : status;
    if (!matches(s->query, &record)) return CRK_OK;
    s->full = s->count > 0 && s->found.size + record.bytes.size > s->query->bytes_max;
    if (s->full) return CRK_OK;
    s->starts[s->count++] = s->found.size;
    buf_add(&s->found, record.bytes);
    s->full = s->count >= MIN(s->query->count_max, INDEX_RESULTS_MAX);
    return CRK_OK;
}

static int chain_open(struct search *s, struct chain *chain, crk_error *err) {
    char *path = index_path(s->index, chain->state->name);
    int status = file_open(&chain->file, path, FILE_READ, err);
    free(path);
    chain->next = s->open_slot;
    if (status != CRK_OK || chain->state->open) return status;
    uint8_t slot[INDEX_SLOT_SIZE] = {0};
    status = file_read(&chain->file, slot, sizeof slot,
                       index_slot_at(s->hash % s->index->shape.slots), err);
    chain->next = load_be32(slot);
    return status;
}

/* Numbers must fall, so a damaged chain can neither loop nor leave the file. */
static int chain_take(struct search *s, struct chain *chain, struct index_entry *entry,
                      crk_error *err) {
    const struct index_header *header = &chain->state->header;
    struct index_shape shape = s->index->shape;
    uint32_t number = chain->next;
    if (number >= header->next_entry)
        return crk_fail(err, CRK_ECORRUPT, "a slot of %s is damaged", chain->file.path);
    if (number < chain->buffered_from) {
        uint32_t count = MIN(number, ENTRIES_PER_READ);
        chain->buffered_from = number - count + 1;
        s->reads++;
        int status = file_read(&chain->file, chain->entries, (size_t)count * INDEX_ENTRY_SIZE,
                               index_entry_at(shape, chain->buffered_from), err);
        if (status != CRK_OK) return status;
    }
    *entry = index_entry_decode(chain->entries +
                                (size_t)(number - chain->buffered_from) * INDEX_ENTRY_SIZE);
    if (entry->previous >= number || entry->hash % shape.slots != s->hash % shape.slots ||
        entry->log_offset < header->first_offset || entry->log_offset > header->last_offset)
        return crk_fail(err, CRK_ECORRUPT, "entry %u of %s is damaged", number, chain->file.path);
    if (number == 1) entry->seconds = 0; /* Apache counts this one from the file before. */
    chain->next = entry->previous;
    return CRK_OK;
}

/* Turns what went wrong with a file into a request to rebuild it, where that would help. */
static int suspect_file(struct search *s, const struct index_file *file, const crk_error *cause) {
    if (cause->code != CRK_ECORRUPT && cause->code != CRK_ENOTFOUND) return cause->code;
    uv_mutex_lock(&s->index->lock);
    struct index_file *listed = list_find(s->index, file->name); /* It may just have expired. */
    bool news = listed != NULL && !listed->damaged && s->index->drops == s->drops;
    if (news) listed->damaged = true;
    uv_mutex_unlock(&s->index->lock);
    if (news) log_warn("rebuilding part of the key index: %s", cause->message);
    if (listed != NULL) s->met_damage = true;
    chore_request(s->index->chore, 0);
    return CRK_OK;
}

static int walk(struct search *s, struct chain *chain, crk_error *err) {
    const struct index_query *query = s->query;
    if (chain_open(s, chain, err) != CRK_OK) return suspect_file(s, chain->state, err);
    int status = CRK_OK;
    while (status == CRK_OK && chain->next != 0 && !s->full) {
        struct index_entry entry = {0};
        if (s->reads > READS_MAX)
            return crk_fail(err, CRK_ELIMIT,
                            "the look-up takes over %d reads: narrow its time range", READS_MAX);
        if (chain_take(s, chain, &entry, err) != CRK_OK) return suspect_file(s, chain->state, err);
        int64_t second_ms =
            (int64_t)((uint64_t)chain->state->header.first_ms + entry.seconds * 1000ULL);
        if (entry.log_offset < s->index->store->min) break;
        if (query->begin_ms > 0 && second_ms <= query->begin_ms - 1000) break;
        if (entry.hash == s->hash && second_ms <= query->end_ms)
            status = try_record(s, entry.log_offset, err);
    }
    return status;
}

static int search_files(struct search *s, crk_error *err) {
    s->found.size = s->count = 0;
    s->last_tried = -1;
    s->full = s->met_damage = false;
    int status = CRK_OK;
    for (size_t i = s->file_count; i-- > 0 && status == CRK_OK && !s->full;) {
        const struct index_header *header = &s->files[i].header;
        if (header->first_ms > s->query->end_ms || header->last_ms < s->query->begin_ms) continue;
        struct chain chain = {.state = &s->files[i], .buffered_from = UINT32_MAX};
        status = walk(s, &chain, err);
        file_close(&chain.file);
    }
    uv_mutex_lock(&s->index->lock);
    if (s->index->drops != s->drops) s->met_damage = true; /* A name may be another file's now. */
    uv_mutex_unlock(&s->index->lock);
    return status;
}

static void hand_over(const struct search *s, struct index_result *result) {
    for (size_t i = s->count, end = s->found.size; i-- > 0; end = s->starts[i])
        buf_add(&result->records, slice_of(s->found.data + s->starts[i], end - s->starts[i]));
    result->count = s->count;
    if (s->file_count == 0) return;
    result->last_ms = s->files[s->file_count - 1].header.last_ms;
    result->last_offset = s->files[s->file_count - 1].header.last_offset;
}

int index_find(struct store *store, struct store_reader *reader, const struct index_query *query,
               struct index_result *result, crk_error *err) {
    *result = (struct index_result){0};
    if (!store->index->enabled)
        return crk_fail(err, CRK_ENOTSUP, "there is no key index: messageIndexEnable is false");
    if (query->key.size == 0 || query->count_max == 0) return CRK_OK;
    int32_t prefix = index_topic_prefix(query->topic);
    struct search s = {.index = store->index, .reader = reader, .query = query};
    s.hash = index_hash(query->by_tag ? index_tag_prefix(prefix) : prefix, query->key);
    int64_t log_end = store->readable;
    uint64_t deadline_ms = clock_monotonic_ms() + query->wait_ms;
    int status, attempts = 0;
    do {
        wait_for_index(s.index, log_end, deadline_ms);
        take_view(&s, log_end);
        status = search_files(&s, err);
    } while (status == CRK_OK && s.met_damage && ++attempts < ATTEMPTS_MAX);
    if (s.met_damage && s.behind.code == CRK_OK)
        error_set(&s.behind, CRK_EBUSY, "the key index is behind while it is rebuilt; try again");
    if (status == CRK_OK && s.behind.code != CRK_OK && !(query->unique && s.count > 0)) {
        *err = s.behind;
        status = err->code;
    }
    if (status == CRK_OK) hand_over(&s, result);
    store_reader_release(reader);
    buf_free(&s.found);
    free(s.files);
    return status;
}
