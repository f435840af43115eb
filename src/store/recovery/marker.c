#include "store/recovery/marker.h"

#include <stdio.h>
#include <stdlib.h>

#include "store/log/segments.h"

/* The marker holds the boot id, a line feed, and one letter for the state of the log. In a
 * store that was adopted, a third line says where our records begin. After the place of that
 * line comes one that says how far the log is synced. */
enum {
    BOOT_ID_SIZE = 36,
    STATE_AT = BOOT_ID_SIZE + 1,
    MARKER_SIZE = STATE_AT + 2,
    OFFSET_DIGITS = 20,
    SYNCED_AT = MARKER_SIZE + OFFSET_DIGITS + 1,
    MARKER_SIZE_MAX = 4096
};
enum { STATE_OPEN = 'o', STATE_SYNC_FAILED = 'f' };

/* False if the boot id is unknown: every unclean stop then counts as a power cut. */
static bool current_text(char text[MARKER_SIZE]) {
    FILE *source = fopen("/proc/sys/kernel/random/boot_id", "re");
    bool known = source != NULL && fread(text, 1, BOOT_ID_SIZE, source) == BOOT_ID_SIZE;
    if (source != NULL) fclose(source);
    if (!known) memset(text, '?', BOOT_ID_SIZE);
    text[BOOT_ID_SIZE] = text[STATE_AT + 1] = '\n';
    text[STATE_AT] = STATE_OPEN;
    return known;
}

static char *marker_path(const char *directory) {
    return mem_printf("%s/" OPEN_MARKER_NAME, directory);
}

int marker_read(const char *directory, enum last_stop *stop, int64_t *sealed_from, crk_error *err) {
    char *path = marker_path(directory), now[MARKER_SIZE];
    struct buf text = {0};
    int status = file_load(path, MARKER_SIZE_MAX, &text, err);
    /* An empty one was being made when the process died, before anything was written. */
    if (status != CRK_OK || text.size == 0)
        *stop = STOP_CLEAN;
    else if (!current_text(now) || text.size < MARKER_SIZE ||
             memcmp(text.data, now, BOOT_ID_SIZE) != 0)
        *stop = STOP_POWER_CUT;
    else
        *stop = text.data[STATE_AT] == STATE_OPEN ? STOP_KILLED : STOP_SYNC_FAILED;
    int64_t noted;
    if (text.size >= SYNCED_AT &&
        slice_to_i64(slice_of(text.data + MARKER_SIZE, OFFSET_DIGITS), &noted))
        *sealed_from = noted;
    buf_free(&text);
    free(path);
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}

int marker_renew(const struct file *marker, crk_error *err) {
    char text[MARKER_SIZE];
    current_text(text);
    return file_write(marker, slice_of(text, sizeof text), 0, err);
}

int marker_place(const char *directory, struct file *marker, crk_error *err) {
    char *path = marker_path(directory);
    int64_t size = 0;
    int status = file_open(marker, path, FILE_CREATE, err);
    free(path);
    if (status == CRK_OK) status = file_size(marker, &size, err);
    if (status == CRK_OK && size == 0) status = marker_renew(marker, err);
    if (status == CRK_OK) status = file_sync(marker, err);
    return status != CRK_OK ? status : file_sync_directory(directory, err);
}

int marker_note_sealed_from(const struct file *marker, int64_t sealed_from, crk_error *err) {
    char *line = mem_printf("%020jd\n", (intmax_t)sealed_from);
    int status = file_write(marker, slice_text(line), MARKER_SIZE, err);
    free(line);
    return status != CRK_OK ? status : file_sync(marker, err);
}

/* The page cache is enough: after a reboot there is nothing left to rewrite. */
void marker_note_failed_sync(const struct file *marker) {
    file_write(marker, slice_of(&(char){STATE_SYNC_FAILED}, 1), STATE_AT, &(crk_error){0});
}

/* If this fails, the older offset only has more of the log written again. */
void marker_note_synced(const struct file *marker, int64_t log_offset) {
    char line[OFFSET_DIGITS + sizeof "\n"];
    snprintf(line, sizeof line, "%0*jd\n", OFFSET_DIGITS, (intmax_t)log_offset);
    file_write(marker, slice_text(line), SYNCED_AT, &(crk_error){0});
}

int64_t marker_synced(const struct file *marker) {
    char digits[OFFSET_DIGITS];
    int64_t log_offset = 0;
    bool known = file_read(marker, digits, sizeof digits, SYNCED_AT, &(crk_error){0}) == CRK_OK &&
                 slice_to_i64(slice_of(digits, sizeof digits), &log_offset);
    return known ? log_offset : 0;
}

int marker_remove(const char *directory, struct file *marker, crk_error *err) {
    int status = file_remove(marker->path, err);
    return status != CRK_OK ? status : file_sync_directory(directory, err);
}
