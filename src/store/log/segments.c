#include "store/log/segments.h"

#include <stdlib.h>

#include "common/base/log.h"

int segments_init(struct segments *s, const char *paths, int64_t size, crk_error *err) {
    *s = (struct segments){
        .size = size, .create_lock = PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER};
    return log_paths_add(&s->paths, paths, err);
}

static void segment_free(const struct segments *s, struct segment *segment) {
    file_unmap(segment->map, (size_t)s->size);
    file_close(&segment->file);
    free(segment->path);
    free(segment);
}

void segments_free(struct segments *s) {
    for (size_t i = 0; i < s->count; i++) segment_free(s, s->items[i]);
    log_paths_free(&s->paths);
    for (size_t i = 0; i < s->spare_count; i++) free(s->spares[i]);
    free(s->spares);
    free(s->items);
}

bool segment_name_parse(const char *name, int64_t *offset) {
    return strlen(name) == SEGMENT_NAME_SIZE && name[0] == '0' &&
           slice_to_i64(slice_text(name), offset);
}

/* The index of the first segment that ends after `offset`. */
static size_t position_of(const struct segments *s, int64_t offset) {
    size_t low = 0, high = s->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (s->items[middle]->base <= offset - s->size)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct segment *find_locked(const struct segments *s, int64_t offset) {
    if (offset < 0) return NULL;
    size_t at = position_of(s, offset);
    return at < s->count && s->items[at]->base <= offset ? s->items[at] : NULL;
}

static struct segment *find(struct segments *s, int64_t offset) {
    pthread_mutex_lock(&s->lock);
    struct segment *segment = find_locked(s, offset);
    pthread_mutex_unlock(&s->lock);
    return segment;
}

static struct segment *segment_new(const char *directory, int64_t base) {
    struct segment *segment = mem_alloc(sizeof *segment);
    segment->base = base;
    segment->path = mem_printf("%s/%020jd", directory, (intmax_t)base);
    return segment;
}

static void insert(struct segments *s, struct segment *segment) {
    pthread_mutex_lock(&s->lock);
    size_t at = position_of(s, segment->base);
    ARRAY_RESERVE(s->items, s->capacity, s->count + 1);
    memmove(s->items + at + 1, s->items + at, (s->count - at) * sizeof *s->items);
    s->items[at] = segment;
    s->count++;
    pthread_mutex_unlock(&s->lock);
}

struct listing {
    struct segments *segments;
    const char *directory;
};

static int check_found(struct segments *s, const struct segment *segment, crk_error *err) {
    int64_t size = 0;
    int status = file_size_at(segment->path, &size, err);
    if (status != CRK_OK) return status;
    if (size > s->size || segment->base % s->size != 0)
        return crk_fail(err, CRK_EINVAL,
                        "%s (%jd bytes) does not fit mappedFileSizeCommitLog=%jd: "
                        "set the size that the store was written with",
                        segment->path, (intmax_t)size, (intmax_t)s->size);
    return CRK_OK;
}

/* A segment that was removed, or never finished, can be back after a crash although another
 * directory has taken its place. It is blank then. Leaves the one to keep in `twin`. */
static int set_twin_aside(struct segments *s, struct segment *twin, struct segment *found,
                          crk_error *err) {
    bool blank;
    struct segment *spare = found;
    int status = file_is_blank(spare->path, &blank, err);
    if (status == CRK_OK && !blank) status = file_is_blank((spare = twin)->path, &blank, err);
    if (status != CRK_OK) return status;
    if (!blank)
        return crk_fail(err, CRK_ECORRUPT, "%s and %s are the same part of the log: move one away",
                        twin->path, found->path);
    ARRAY_RESERVE(s->spares, s->spare_capacity, s->spare_count + 1);
    s->spares[s->spare_count++] = spare->path;
    spare->path = found->path;
    found->path = NULL;
    return CRK_OK;
}

static int add_found(void *context, const char *name, crk_error *err) {
    const struct listing *listing = context;
    int64_t base;
    if (!segment_name_parse(name, &base)) return CRK_OK;
    struct segment *segment = segment_new(listing->directory, base);
    int status = check_found(listing->segments, segment, err);
    struct segment *twin = find(listing->segments, base);
    if (status == CRK_OK && twin != NULL)
        status = set_twin_aside(listing->segments, twin, segment, err);
    if (status == CRK_OK && twin == NULL)
        insert(listing->segments, segment);
    else
        segment_free(listing->segments, segment);
    return status;
}

int segments_load(struct segments *s, crk_error *err) {
    int status = CRK_OK;
    for (size_t i = 0; i < s->paths.count && status == CRK_OK; i++)
        status =
            file_list(s->paths.items[i], add_found, &(struct listing){s, s->paths.items[i]}, err);
    return status;
}

int64_t segments_begin(struct segments *s) {
    int64_t base = segments_next_base(s, 0);
    return MAX(base, 0);
}

int64_t segments_end(struct segments *s) {
    pthread_mutex_lock(&s->lock);
    int64_t end = s->count > 0 ? s->items[s->count - 1]->base + s->size : 0;
    pthread_mutex_unlock(&s->lock);
    return end;
}

char *segments_path(struct segments *s, int64_t base) {
    const struct segment *segment = find(s, base);
    CRK_ASSERT(segment != NULL);
    return mem_strdup(segment->path);
}

int64_t segments_next_base(struct segments *s, int64_t offset) {
    pthread_mutex_lock(&s->lock);
    size_t at = position_of(s, offset);
    int64_t base = at < s->count ? s->items[at]->base : -1;
    pthread_mutex_unlock(&s->lock);
    return base;
}

/* Detaches the mapping that has gone unused longest, for the caller to unmap outside the lock. */
static uint8_t *take_coldest_map(struct segments *s) {
    struct segment *coldest = NULL;
    for (size_t i = 0; i < s->count; i++) {
        struct segment *other = s->items[i];
        if (other->map != NULL && other->pins == 0 &&
            (coldest == NULL || other->last_used < coldest->last_used))
            coldest = other;
    }
    if (coldest == NULL) return NULL;
    uint8_t *map = coldest->map;
    coldest->map = NULL;
    s->mapped_count--;
    return map;
}

static int map_pinned(struct segments *s, struct segment *segment, crk_error *err) {
    struct file file;
    uint8_t *map = NULL;
    int status = file_open(&file, segment->path, FILE_READ, err);
    if (status == CRK_OK) status = file_map(&file, (size_t)s->size, &map, err);
    file_close(&file);
    if (status != CRK_OK) return status;
    pthread_mutex_lock(&s->lock);
    if (segment->map == NULL) { /* Another thread may have been quicker. */
        segment->map = map;
        map = !segment->removed && ++s->mapped_count > SEGMENTS_MAPPED_MAX ? take_coldest_map(s)
                                                                           : NULL;
    }
    pthread_mutex_unlock(&s->lock);
    file_unmap(map, (size_t)s->size);
    return CRK_OK;
}

int segments_pin(struct segments *s, int64_t offset, bool may_block, struct segment **segment,
                 crk_error *err) {
    *segment = NULL;
    pthread_mutex_lock(&s->lock);
    struct segment *found = find_locked(s, offset);
    bool mapped = found != NULL && found->map != NULL;
    if (mapped || (found != NULL && may_block)) {
        found->pins++;
        found->last_used = ++s->use_count;
    }
    pthread_mutex_unlock(&s->lock);
    if (found == NULL)
        return crk_fail(err, CRK_ENOTFOUND, "no segment holds offset %jd", (intmax_t)offset);
    if (!mapped && !may_block) return crk_fail(err, CRK_EBUSY, "the segment is not mapped");
    int status = mapped ? CRK_OK : map_pinned(s, found, err);
    if (status == CRK_OK)
        *segment = found;
    else
        segments_unpin(s, found);
    return status;
}

void segments_unpin(struct segments *s, struct segment *segment) {
    if (segment == NULL) return;
    pthread_mutex_lock(&s->lock);
    bool last = --segment->pins == 0 && segment->removed;
    pthread_mutex_unlock(&s->lock);
    if (last) segment_free(s, segment);
}

static int create_in(struct segments *s, const char *directory, int64_t base, crk_error *err) {
    struct segment *segment = segment_new(directory, base);
    int status = file_open(&segment->file, segment->path, FILE_CREATE, err);
    if (status == CRK_OK) status = file_reserve(&segment->file, 0, s->size, err);
    if (status == CRK_OK) status = file_sync(&segment->file, err);
    if (status == CRK_OK) status = file_sync_directory(directory, err);
    if (status == CRK_OK) {
        insert(s, segment);
        return CRK_OK;
    }
    file_remove(segment->path, &(crk_error){0});
    segment_free(s, segment);
    return status;
}

/* Directories take turns, as in Apache. One that fails is passed over, and full ones come last. */
static int create(struct segments *s, int64_t base, crk_error *err) {
    size_t count = s->paths.writable_count, roomy = 0, order[LOG_DIRECTORIES_MAX];
    for (size_t i = 0, back = count; i < count; i++) order[s->paths.full[i] ? --back : roomy++] = i;
    int status = CRK_EIO;
    for (size_t i = 0; i < count && status != CRK_OK; i++) {
        size_t turn = i < roomy ? ((size_t)(base / s->size) + i) % roomy : i;
        status = create_in(s, s->paths.items[order[turn]], base, err);
    }
    return status;
}

int segments_open_for_writing(struct segments *s, int64_t offset, struct segment **segment,
                              crk_error *err) {
    pthread_mutex_lock(&s->create_lock);
    int status = find(s, offset) != NULL ? CRK_OK : create(s, segments_base_of(s, offset), err);
    *segment = find(s, offset);
    CRK_ASSERT(status != CRK_OK || *segment != NULL);
    if (status == CRK_OK && (*segment)->file.path == NULL)
        status = file_open(&(*segment)->file, (*segment)->path, FILE_UPDATE, err);
    pthread_mutex_unlock(&s->create_lock);
    return status;
}

void segments_start_sync(struct segments *s, int64_t offset, int64_t size) {
    const struct segment *segment = find(s, offset);
    if (segment != NULL && segment->file.path != NULL)
        file_start_sync(&segment->file, offset - segment->base, size);
}

int segments_sync(struct segments *s, int64_t begin, int64_t end, crk_error *err) {
    for (int64_t base = segments_base_of(s, begin); begin < end && base < end; base += s->size) {
        struct segment *segment = find(s, base);
        if (segment == NULL || segment->file.path == NULL) continue; /* Never written by us. */
        int status = file_sync(&segment->file, err);
        if (status != CRK_OK) return status;
        if (base + s->size <= end) file_close(&segment->file);
    }
    return CRK_OK;
}

int segments_settle_names(struct segments *s, crk_error *err) {
    int status = CRK_OK;
    for (size_t i = 0; i < s->spare_count && status == CRK_OK; i++) {
        log_warn("removing %s, a blank twin of another segment", s->spares[i]);
        status = file_remove(s->spares[i], err);
    }
    return status == CRK_OK ? log_paths_sync(&s->paths, err) : status;
}

int segments_extend_short(struct segments *s, crk_error *err) {
    int status = CRK_OK;
    for (size_t i = 0; i < s->count && status == CRK_OK; i++) {
        struct segment *segment = s->items[i];
        int64_t size = 0;
        status = file_size_at(segment->path, &size, err);
        if (status != CRK_OK || size == s->size) continue;
        log_warn("%s has only %jd bytes; giving it its full size", segment->path, (intmax_t)size);
        status = segments_open_for_writing(s, segment->base, &segment, err);
        if (status == CRK_OK) status = file_resize(&segment->file, s->size, err);
        if (status == CRK_OK) status = file_sync(&segment->file, err);
    }
    return status;
}

int segments_remove(struct segments *s, int64_t base, crk_error *err) {
    struct segment *segment = find(s, base);
    if (segment == NULL) return CRK_OK;
    int status = file_remove(segment->path, err);
    if (status != CRK_OK) return status;
    pthread_mutex_lock(&s->lock);
    size_t at = position_of(s, base);
    memmove(s->items + at, s->items + at + 1, (--s->count - at) * sizeof *s->items);
    s->mapped_count -= segment->map != NULL;
    segment->removed = true;
    segment->pins++;
    pthread_mutex_unlock(&s->lock);
    segments_unpin(s, segment);
    return CRK_OK;
}
