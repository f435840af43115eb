#include "broker/metrics/registry.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/list_index.h"

enum { NAME_SIZE_MAX = UINT8_MAX, KEY_HEAD = 6, KEY_SIZE_MAX = KEY_HEAD + 2 * NAME_SIZE_MAX };
enum { FIRST_MARKS = 8 };

struct family {
    struct list labelled; /* Zeroed until the first. */
    size_t labelled_count, name_bytes;
    struct amounts overflow;
    struct history history; /* Of all its series, past and present. */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table by_key;
static struct table by_topic, by_group; /* Each a list_index of series. */
static struct family families[SERIES_KINDS];

static bool has_history(enum series_kind kind) {
    return kind < SERIES_SENT;
}

static struct slice pack(const struct series_key *key, uint8_t room[KEY_SIZE_MAX]) {
    size_t topic = MIN(key->topic.size, NAME_SIZE_MAX), group = MIN(key->group.size, NAME_SIZE_MAX);
    store_be32(room, key->detail);
    room[4] = (uint8_t)key->kind;
    room[5] = (uint8_t)topic;
    if (topic > 0) memcpy(room + KEY_HEAD, key->topic.data, topic);
    if (group > 0) memcpy(room + KEY_HEAD + topic, key->group.data, group);
    return slice_of(room, KEY_HEAD + topic + group);
}

uint64_t series_key_hash(const struct series_key *key) {
    uint8_t room[KEY_SIZE_MAX];
    return table_hash(pack(key, room));
}

void amounts_add(struct amounts *to, const struct amounts *more) {
    volume_add(&to->volume, &more->volume);
    for (size_t i = 0; i < SERIES_BUCKETS_MAX; i++) to->buckets[i] += more->buckets[i];
}

static void index_add(struct table *index, struct slice name, struct list *link) {
    if (name.size > 0) list_append(list_index_ensure(index, name), link);
}

static void index_remove(struct table *index, struct slice name, struct list *link) {
    if (name.size > 0) list_index_remove(index, name, link);
}

static void label_if_room(struct series *series) {
    struct family *family = &families[series->key.kind];
    if (family->labelled.next == NULL) list_init(&family->labelled);
    series->labelled = family->labelled_count < SERIES_LABELLED_MAX;
    if (!series->labelled) return;
    list_append(&family->labelled, &series->of_kind);
    family->labelled_count++;
    family->name_bytes += series->key.topic.size + series->key.group.size;
}

static struct series *create(const struct series_key *key, struct slice packed) {
    size_t size = sizeof(struct series) + (has_history(key->kind) ? sizeof(struct history) : 0);
    struct series *series = mem_alloc(size + key->topic.size + key->group.size);
    uint8_t *room = (uint8_t *)series + size;
    series->key = *key;
    slice_relocate(&series->key.topic, &room);
    slice_relocate(&series->key.group, &room);
    series->hash = table_hash(packed);
    table_put(&by_key, packed, series);
    index_add(&by_topic, key->topic, &series->of_topic);
    index_add(&by_group, key->group, &series->of_group);
    label_if_room(series);
    return series;
}

static struct series *find(const struct series_key *key) {
    uint8_t room[KEY_SIZE_MAX];
    return table_get(&by_key, pack(key, room));
}

struct series *registry_get(const struct series_key *key) {
    uint8_t room[KEY_SIZE_MAX];
    struct slice packed = pack(key, room);
    pthread_mutex_lock(&lock);
    struct series *series = table_get(&by_key, packed);
    if (series == NULL && by_key.count < SERIES_MAX) series = create(key, packed);
    pthread_mutex_unlock(&lock);
    return series;
}

void registry_add(enum series_kind kind, struct series *series, const struct amounts *more,
                  uint64_t at_ms) {
    struct family *family = &families[kind];
    pthread_mutex_lock(&lock);
    amounts_add(series != NULL && series->labelled ? &series->total : &family->overflow, more);
    if (has_history(kind)) history_add(&family->history, &more->volume, at_ms);
    if (has_history(kind) && series != NULL) history_add(series->history, &more->volume, at_ms);
    pthread_mutex_unlock(&lock);
}

static struct marks *marks_at(struct marks *_Atomic *link, size_t count) {
    struct marks *found = *link;
    if (found != NULL) return found;
    struct marks *made = mem_alloc(sizeof *made + count * sizeof *made->offsets);
    if (atomic_compare_exchange_strong(link, &found, made)) return made;
    free(made);
    return found;
}

void series_mark(struct series *series, int32_t queue_id, int64_t offset) {
    size_t at = (size_t)queue_id, count = FIRST_MARKS;
    struct marks *marks = marks_at(&series->marks, count);
    for (; at >= count; marks = marks_at(&marks->next, count)) {
        at -= count;
        count *= 2;
    }
    atomic_store_explicit(&marks->offsets[at], offset, memory_order_relaxed);
}

int64_t series_served_offset(const struct series_key *key, int32_t queue_id) {
    size_t at = (size_t)queue_id, count = FIRST_MARKS;
    pthread_mutex_lock(&lock);
    struct series *series = find(key);
    struct marks *marks = series != NULL ? series->marks : NULL;
    for (; marks != NULL && at >= count; marks = marks->next) {
        at -= count;
        count *= 2;
    }
    int64_t offset = marks != NULL ? marks->offsets[at] : 0;
    pthread_mutex_unlock(&lock);
    return offset;
}

bool registry_recent(enum series_kind kind, const struct series_key *key,
                     struct recent recent[PERIOD_LENGTHS]) {
    CRK_ASSERT(has_history(kind));
    uint64_t now_ms = clock_monotonic_ms();
    pthread_mutex_lock(&lock);
    const struct history *history = &families[kind].history;
    if (key != NULL) {
        const struct series *series = find(key);
        history = series != NULL ? series->history : NULL;
    }
    for (enum period_length length = 0; history != NULL && length < PERIOD_LENGTHS; length++)
        recent[length] = history_recent(history, length, now_ms);
    pthread_mutex_unlock(&lock);
    return history != NULL;
}

struct series_list registry_list(enum series_kind kind) {
    const struct family *family = &families[kind];
    pthread_mutex_lock(&lock);
    struct series_list list = {.count = family->labelled_count, .overflow = family->overflow};
    list.items = mem_alloc(list.count * sizeof *list.items + family->name_bytes + 1);
    uint8_t *room = (uint8_t *)(list.items + list.count);
    const struct list *link = family->labelled.next;
    for (size_t i = 0; i < list.count; i++, link = link->next) {
        const struct series *series = CONTAINER_OF(link, struct series, of_kind);
        list.items[i] = (struct series_copy){series->key, series->total};
        slice_relocate(&list.items[i].key.topic, &room);
        slice_relocate(&list.items[i].key.group, &room);
    }
    pthread_mutex_unlock(&lock);
    return list;
}

static void withdraw(struct series *series) {
    uint8_t room[KEY_SIZE_MAX];
    struct family *family = &families[series->key.kind];
    table_remove(&by_key, pack(&series->key, room));
    index_remove(&by_topic, series->key.topic, &series->of_topic);
    index_remove(&by_group, series->key.group, &series->of_group);
    if (!series->labelled) return;
    list_remove(&series->of_kind);
    family->labelled_count--;
    family->name_bytes -= series->key.topic.size + series->key.group.size;
}

struct series *registry_take(struct slice topic, struct slice group) {
    pthread_mutex_lock(&lock);
    struct list *head = topic.size > 0 ? table_get(&by_topic, topic) : table_get(&by_group, group);
    struct series *series = NULL;
    if (head != NULL) {
        series = topic.size > 0 ? CONTAINER_OF(head->next, struct series, of_topic)
                                : CONTAINER_OF(head->next, struct series, of_group);
        withdraw(series);
    }
    pthread_mutex_unlock(&lock);
    return series;
}

void series_free(struct series *series) {
    for (struct marks *marks = series->marks, *next; marks != NULL; marks = next) {
        next = marks->next;
        free(marks);
    }
    free(series);
}
