/* catalog.h: a table of named configs that is read all the time and seldom changed. Each config is
 * kept both as a small struct, for look-ups, and as Apache's JSON, for listings.
 * Readers on different threads take different locks; a change takes them all.
 * Thread: any. */
#ifndef CROCKET_BROKER_CATALOG_CATALOG_H
#define CROCKET_BROKER_CATALOG_CATALOG_H

#include "common/protocol/json.h"
#include "common/protocol/json_writer.h"

struct catalog;

struct catalog *catalog_create(size_t config_size);
void catalog_free(struct catalog *catalog);

/* Copies its arguments. Putting what is already there is no change. */
void catalog_put(struct catalog *catalog, struct slice name, struct slice json, const void *config);
void catalog_remove(struct catalog *catalog, struct slice name);

/* Sets the one function that hears of each change; NULL removes it. It runs with the catalog
 * locked, so it only passes the news on. */
void catalog_watch(struct catalog *catalog, void (*changed)(void *context), void *context);

/* Copies the struct, unless `config` is NULL. */
bool catalog_find(struct catalog *catalog, struct slice name, void *config);
bool catalog_find_json(struct catalog *catalog, struct slice name, struct buf *out); /* Appends. */
size_t catalog_count(const struct catalog *catalog);
uint64_t catalog_changes(const struct catalog *catalog); /* How many there have been. */

/* Apache's dataVersion. The time makes it differ across restarts. */
struct data_version {
    uint64_t counter;
    int64_t timestamp_ms;
    int64_t state_version; /* In a failover group's registrations, the master's epoch. */
};

void data_version_write(const struct data_version *version, struct json_writer *w);

struct catalog_item {
    struct slice name, json;
};

/* Items as they were at one moment, least recently changed first. Zeroed is empty. */
struct catalog_view {
    const struct catalog_item **items;
    size_t count;
    struct data_version version; /* Its counter is catalog_changes. */
};

/* The items that were put after the first `changes` changes, so 0 gives them all. The cost is in
 * proportion to their number, and look-ups go on meanwhile. */
struct catalog_view catalog_view_since(struct catalog *catalog, uint64_t changes);

struct catalog_page {
    size_t first, count_max, bytes_max; /* It may have one item more than these allow. */
    size_t total;                       /* Set to the number of all items. */
};

/* A part of all items, or all if `page` is NULL. Taking page after page costs what one view of
 * them all does. */
struct catalog_view catalog_view_page(struct catalog *catalog, struct catalog_page *page);

void catalog_view_write(const struct catalog_view *view, struct json_writer *w, const char *key);
/* For names of the form "a@b": writes {"a":{"b":...}}. Reorders the view. */
void catalog_view_write_pairs(struct catalog_view *view, struct json_writer *w, const char *key);
void catalog_view_free(struct catalog_view *view); /* Leaves it empty. */

#endif
