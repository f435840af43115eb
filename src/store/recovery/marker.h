/* marker.h: `crocket.open`, which lies among the log's segments from a start until a clean stop.
 * Apache recovers a store before it takes the lock, deleting files as it goes, but a stray file
 * there makes it give up first. The marker also tells the next start how this run ended. */
#ifndef CROCKET_STORE_RECOVERY_MARKER_H
#define CROCKET_STORE_RECOVERY_MARKER_H

#include "common/base/file.h"

enum last_stop {
    STOP_CLEAN,
    STOP_PARKED,      /* Clean too, but the store was not left for Apache. */
    STOP_KILLED,      /* The kernel lived on, so every write is there. */
    STOP_SYNC_FAILED, /* Likewise, but some may be in the page cache alone. */
    STOP_POWER_CUT,   /* Any write after the last sync may be missing. */
};

/* Leaves `sealed_from` as it is unless the marker has it. */
int marker_read(const char *directory, enum last_stop *stop, int64_t *sealed_from, crk_error *err);
/* Makes sure that the marker is on disk, and opens it. What it says of the last stop is kept. */
int marker_place(const char *directory, struct file *marker, crk_error *err);
/* Once recovery is done with the last stop. */
int marker_renew(const struct file *marker, crk_error *err);
/* So that a start without any snapshot does not take Apache's records for damage. */
int marker_note_sealed_from(const struct file *marker, int64_t sealed_from, crk_error *err);
void marker_note_failed_sync(const struct file *marker);
/* Durably, in place of marker_remove. After the next marker_renew a sync is due. */
int marker_park(const struct file *marker, crk_error *err);

/* Each offset was true when it was noted, and is 0 if none was. */
struct marker_progress {
    /* A process can die between a failed sync and the note of it, so after any stop within one boot
     * the log beyond this offset is written again. */
    int64_t synced;
    int64_t confirmed; /* And synced. */
    bool sync_flush;
};

int marker_note_progress(const struct file *marker, const struct marker_progress *progress,
                         crk_error *err); /* Not synced. */
struct marker_progress marker_progress(const struct file *marker);

/* A range of the log that is to be zeroed. */
struct marker_cut {
    int64_t from, to;
};

#define MARKER_NO_CUT ((struct marker_cut){0, 0})

int marker_note_cut(const struct file *marker, struct marker_cut cut, crk_error *err); /* Synced. */
int marker_read_cut(const struct file *marker, struct marker_cut *cut, crk_error *err);

int marker_remove(const char *directory, struct file *marker, crk_error *err);

#endif
