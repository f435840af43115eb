/* paths.h: the directories over which the log is spread, and which of them take new segments.
 * Thread: any, once all have been added. */
#ifndef CROCKET_STORE_LOG_PATHS_H
#define CROCKET_STORE_LOG_PATHS_H

#include "common/base/error.h"

#define OPEN_MARKER_NAME "crocket.open"

enum { LOG_DIRECTORIES_MAX = 64 };

/* Zeroed is empty. */
struct log_paths {
    char *items[LOG_DIRECTORIES_MAX];
    size_t count;
    size_t writable_count;                  /* The first so many take new segments. */
    _Atomic bool full[LOG_DIRECTORIES_MAX]; /* These only if no other can. */
};

/* `text` has paths separated by commas. Touches no file. log_paths_free is due even on failure. */
int log_paths_add(struct log_paths *p, const char *text, crk_error *err);
/* After that: directories that get no new segments, even if it was given them. Takes NULL. */
int log_paths_add_read_only(struct log_paths *p, const char *text, crk_error *err);
void log_paths_free(struct log_paths *p);

/* The directory that has the marker, or else the one that is to get it. */
const char *log_paths_marker_directory(const struct log_paths *p);
/* Makes the names in every directory durable. */
int log_paths_sync(const struct log_paths *p, crk_error *err);

#endif
