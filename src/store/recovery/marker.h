/* marker.h: `crocket.open`, which lies among the log's segments from a start until a clean stop.
 * Apache recovers a store before it takes the lock, deleting files as it goes, but a stray file
 * there makes it give up first. The marker also tells the next start how this run ended. */
#ifndef CROCKET_STORE_RECOVERY_MARKER_H
#define CROCKET_STORE_RECOVERY_MARKER_H

#include "common/base/file.h"

enum last_stop {
    STOP_CLEAN,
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
/* A process can die between a failed sync and the note of it, so after any stop within one boot
 * the log beyond this offset is written again. The offset is 0 if none was noted. */
void marker_note_synced(const struct file *marker, int64_t log_offset);
int64_t marker_synced(const struct file *marker);
int marker_remove(const char *directory, struct file *marker, crk_error *err);

#endif
