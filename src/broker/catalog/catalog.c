#include "broker/catalog/catalog.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <uv.h>

#include "common/base/clock.h"
#include "common/base/list.h"
#include "common/base/table.h"

enum { READER_LOCKS = 32, CACHE_LINE_SIZE = 64 };

/* Never changed once it is in the table, apart from `link`. The name and the JSON follow `config`.
 */
struct entry {
    struct catalog_item item;
    atomic_size_t refs; /* One for the table, and one for each view. */
    struct list link;
    uint64_t change; /* Which change put it. */
    uint8_t config[];
};

struct reader_lock {
    uint8_t padding[CACHE_LINE_SIZE];
    uv_mutex_t mutex;
};

/* A place in `by_change`. */
struct bookmark {
    struct list *link;
    size_t index;
};

struct catalog {
    size_t config_size;
    struct table by_name; /* Read under `lock` or any reader lock, and changed under all of them. */
    atomic_size_t count;
    _Atomic uint64_t changes;
    uv_mutex_t lock; /* Guards the next five. */
    struct list by_change;
    struct bookmark page_end; /* Where the last page ended; zeroed by any change. */
    int64_t changed_at_ms;
    void (*changed)(void *context);
    void *context;
    struct reader_lock readers[READER_LOCKS];
};

static void entry_release(void *value) {
    struct entry *entry = value;
    if (entry != NULL && atomic_fetch_sub(&entry->refs, 1) == 1) free(entry);
}

struct catalog *catalog_create(size_t config_size) {
    struct catalog *catalog = mem_alloc(sizeof *catalog);
    catalog->config_size = config_size;
    catalog->changed_at_ms = clock_wall_ms();
    list_init(&catalog->by_change);
    CRK_ASSERT(uv_mutex_init(&catalog->lock) == 0);
    for (size_t i = 0; i < READER_LOCKS; i++)
        CRK_ASSERT(uv_mutex_init(&catalog->readers[i].mutex) == 0);
    return catalog;
}

void catalog_free(struct catalog *catalog) {
    table_free(&catalog->by_name, entry_release);
    for (size_t i = 0; i < READER_LOCKS; i++) uv_mutex_destroy(&catalog->readers[i].mutex);
    uv_mutex_destroy(&catalog->lock);
    free(catalog);
}

/* With `lock` held. A NULL `entry` removes the name. */
static void replace(struct catalog *catalog, struct slice name, struct entry *entry) {
    for (size_t i = 0; i < READER_LOCKS; i++) uv_mutex_lock(&catalog->readers[i].mutex);
    struct entry *old = entry != NULL ? table_put(&catalog->by_name, name, entry)
                                      : table_remove(&catalog->by_name, name);
    for (size_t i = 0; i < READER_LOCKS; i++) uv_mutex_unlock(&catalog->readers[i].mutex);

    catalog->page_end = (struct bookmark){0};
    if (old != NULL) list_remove(&old->link);
    entry_release(old);
    catalog->count = catalog->by_name.count;
    catalog->changed_at_ms = clock_wall_ms();
    catalog->changes++;
    if (entry != NULL) {
        entry->change = catalog->changes;
        list_append(&catalog->by_change, &entry->link);
    }
    if (catalog->changed != NULL) catalog->changed(catalog->context);
}

static struct entry *entry_create(struct slice name, struct slice json, struct slice config) {
    struct entry *entry = mem_alloc(sizeof *entry + config.size + name.size + json.size);
    uint8_t *text = entry->config + config.size;
    memcpy(entry->config, config.data, config.size);
    entry->item.name = slice_of(memcpy(text, name.data, name.size), name.size);
    entry->item.json = slice_of(memcpy(text + name.size, json.data, json.size), json.size);
    entry->refs = 1;
    return entry;
}

void catalog_put(struct catalog *catalog, struct slice name, struct slice json,
                 const void *config) {
    uv_mutex_lock(&catalog->lock);
    const struct entry *old = table_get(&catalog->by_name, name);
    if (old == NULL || !slice_equal(old->item.json, json) ||
        memcmp(old->config, config, catalog->config_size) != 0)
        replace(catalog, name, entry_create(name, json, slice_of(config, catalog->config_size)));
    uv_mutex_unlock(&catalog->lock);
}

void catalog_remove(struct catalog *catalog, struct slice name) {
    uv_mutex_lock(&catalog->lock);
    if (table_get(&catalog->by_name, name) != NULL) replace(catalog, name, NULL);
    uv_mutex_unlock(&catalog->lock);
}

void catalog_watch(struct catalog *catalog, void (*changed)(void *context), void *context) {
    uv_mutex_lock(&catalog->lock);
    catalog->changed = changed;
    catalog->context = context;
    uv_mutex_unlock(&catalog->lock);
}

/* Threads are dealt the locks in turn, at their first look-up. */
static uv_mutex_t *lock_as_reader(struct catalog *catalog) {
    static atomic_size_t threads_seen;
    static _Thread_local size_t thread_number;
    if (thread_number == 0) thread_number = ++threads_seen;
    uv_mutex_t *mutex = &catalog->readers[thread_number % READER_LOCKS].mutex;
    uv_mutex_lock(mutex);
    return mutex;
}

bool catalog_find(struct catalog *catalog, struct slice name, void *config) {
    uv_mutex_t *mutex = lock_as_reader(catalog);
    const struct entry *entry = table_get(&catalog->by_name, name);
    if (entry != NULL && config != NULL) memcpy(config, entry->config, catalog->config_size);
    uv_mutex_unlock(mutex);
    return entry != NULL;
}

bool catalog_find_json(struct catalog *catalog, struct slice name, struct buf *out) {
    uv_mutex_t *mutex = lock_as_reader(catalog);
    const struct entry *entry = table_get(&catalog->by_name, name);
    if (entry != NULL) buf_add(out, entry->item.json);
    uv_mutex_unlock(mutex);
    return entry != NULL;
}

size_t catalog_count(const struct catalog *catalog) {
    return catalog->count;
}

uint64_t catalog_changes(const struct catalog *catalog) {
    return catalog->changes;
}

void data_version_write(const struct data_version *version, struct json_writer *w) {
    json_begin_object(w, "dataVersion");
    json_add_int(w, "counter", (int64_t)(version->counter & INT32_MAX)); /* Go reads an int32. */
    json_add_int(w, "stateVersion", version->state_version);
    json_add_int(w, "timestamp", version->timestamp_ms);
    json_end_object(w);
}

struct catalog_view catalog_view_since(struct catalog *catalog, uint64_t changes) {
    uv_mutex_lock(&catalog->lock);
    struct catalog_view view = {.version = {catalog->changes, catalog->changed_at_ms}};
    size_t room = MIN(catalog->by_name.count, catalog->changes - changes);
    view.items = mem_alloc((room + 1) * sizeof *view.items);
    size_t first = room;
    for (struct list *link = catalog->by_change.previous; first > 0; link = link->previous) {
        struct entry *entry = CONTAINER_OF(link, struct entry, link);
        if (entry->change <= changes) break;
        entry->refs++;
        view.items[--first] = &entry->item;
    }
    uv_mutex_unlock(&catalog->lock);
    view.count = room - first;
    memmove(view.items, view.items + first, view.count * sizeof *view.items);
    return view;
}

/* With `lock` held. The count of items gives the list's head. */
static struct list *seek(struct catalog *catalog, size_t index) {
    struct bookmark at = catalog->page_end;
    if (at.link == NULL || index < at.index / 2) at = (struct bookmark){catalog->by_change.next, 0};
    for (; at.index < index; at.index++) at.link = at.link->next;
    for (; at.index > index; at.index--) at.link = at.link->previous;
    return at.link;
}

struct catalog_view catalog_view_page(struct catalog *catalog, struct catalog_page *page) {
    if (page == NULL) return catalog_view_since(catalog, 0);
    uv_mutex_lock(&catalog->lock);
    struct catalog_view view = {.version = {catalog->changes, catalog->changed_at_ms}};
    page->total = catalog->by_name.count;
    size_t first = MIN(page->first, page->total), left = page->total - first;
    view.items = mem_resize(NULL, MIN(left, page->count_max) + 1, sizeof *view.items);
    struct list *link = seek(catalog, first);
    for (size_t bytes = 0; left > 0; left--, link = link->next) {
        /* Apache's client stops one short of the total, so the last item never has its own page. */
        if (left > 1 && (view.count == page->count_max || bytes >= page->bytes_max)) break;
        struct entry *entry = CONTAINER_OF(link, struct entry, link);
        entry->refs++;
        view.items[view.count++] = &entry->item;
        bytes += entry->item.json.size;
    }
    catalog->page_end = (struct bookmark){link, first + view.count};
    uv_mutex_unlock(&catalog->lock);
    return view;
}

void catalog_view_write(const struct catalog_view *view, struct json_writer *w, const char *key) {
    json_begin_object(w, key);
    for (size_t i = 0; i < view->count; i++) {
        json_key(w, view->items[i]->name);
        json_add_raw(w, NULL, view->items[i]->json);
    }
    json_end_object(w);
}

static int compare_names(const void *a, const void *b) {
    const struct catalog_item *const *first = a, *const *second = b;
    return slice_compare((*first)->name, (*second)->name);
}

void catalog_view_write_pairs(struct catalog_view *view, struct json_writer *w, const char *key) {
    if (view->count > 0) qsort(view->items, view->count, sizeof *view->items, compare_names);
    json_begin_object(w, key);
    struct slice open = SLICE_NONE;
    for (size_t i = 0; i < view->count; i++) {
        struct slice outer = SLICE_NONE, inner = view->items[i]->name;
        slice_split(&inner, '@', &outer);
        if (i == 0 || !slice_equal(outer, open)) {
            if (i > 0) json_end_object(w);
            json_key(w, outer);
            json_begin_object(w, NULL);
            open = outer;
        }
        json_key(w, inner);
        json_add_raw(w, NULL, view->items[i]->json);
    }
    if (view->count > 0) json_end_object(w);
    json_end_object(w);
}

void catalog_view_free(struct catalog_view *view) {
    for (size_t i = 0; i < view->count; i++)
        entry_release((void *)(uintptr_t)view->items[i]); /* The item begins its entry. */
    free(view->items);
    *view = (struct catalog_view){0};
}
