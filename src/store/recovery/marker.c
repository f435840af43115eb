#include "store/recovery/marker.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/base/checksum.h"
#include "store/log/segments.h"

/* The marker holds the boot id, a line feed, and one letter for the state of the log. In a
 * store that was adopted, a third line says where our records begin. After the place of that
 * line come two notes, each of numbers and their CRC-32, one to a line. The first has how far the
 * log is synced and confirmed, and 1 under SYNC_FLUSH; the second the ends of a cut under way. */
enum {
    BOOT_ID_SIZE = 36,
    STATE_AT = BOOT_ID_SIZE + 1,
    MARKER_SIZE = STATE_AT + 2,
    OFFSET_DIGITS = 20,
    LINE_SIZE = OFFSET_DIGITS + 1,
    PROGRESS_AT = MARKER_SIZE + LINE_SIZE,
    PROGRESS_LINES = 3,
    CUT_AT = PROGRESS_AT + (PROGRESS_LINES + 1) * LINE_SIZE,
    MARKER_SIZE_MAX = 4096
};
enum { STATE_OPEN = 'o', STATE_SYNC_FAILED = 'f', STATE_PARKED = 'p' };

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
    else if (text.size >= MARKER_SIZE && text.data[STATE_AT] == STATE_PARKED)
        *stop = STOP_PARKED;
    else if (!current_text(now) || text.size < MARKER_SIZE ||
             memcmp(text.data, now, BOOT_ID_SIZE) != 0)
        *stop = STOP_POWER_CUT;
    else
        *stop = text.data[STATE_AT] == STATE_OPEN ? STOP_KILLED : STOP_SYNC_FAILED;
    int64_t noted;
    if (text.size >= PROGRESS_AT &&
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

int marker_park(const struct file *marker, crk_error *err) {
    int status = file_write(marker, slice_of(&(char){STATE_PARKED}, 1), STATE_AT, err);
    return status != CRK_OK ? status : file_sync(marker, err);
}

static void put_line(char *line, int64_t number) {
    snprintf(line, LINE_SIZE + 1, "%0*jd\n", OFFSET_DIGITS, (intmax_t)number);
}

static int write_note(const struct file *marker, int64_t at, const int64_t *numbers, size_t count,
                      crk_error *err) {
    char text[(PROGRESS_LINES + 1) * LINE_SIZE + 1];
    CRK_ASSERT(count <= PROGRESS_LINES);
    size_t size = count * LINE_SIZE;
    for (size_t i = 0; i < count; i++) put_line(text + i * LINE_SIZE, numbers[i]);
    put_line(text + size, checksum_crc32(slice_of(text, size)));
    return file_write(marker, slice_of(text, size + LINE_SIZE), at, err);
}

static bool take_line(struct cursor *c, int64_t *number) {
    struct slice line = cursor_take(c, LINE_SIZE);
    return !c->failed && slice_to_i64(slice_of(line.data, OFFSET_DIGITS), number);
}

/* A note that was never written, or not whole, gives zeros. */
static int read_note(const struct file *marker, size_t at, int64_t *numbers, size_t count,
                     crk_error *err) {
    struct buf text = {0};
    int status = file_load(marker->path, MARKER_SIZE_MAX, &text, err);
    struct cursor c = {buf_slice(&text), status != CRK_OK};
    cursor_take(&c, at);
    bool whole = true;
    for (size_t i = 0; i < count; i++) whole = whole && take_line(&c, &numbers[i]);
    int64_t checksum;
    if (!whole || !take_line(&c, &checksum) ||
        checksum != checksum_crc32(slice_of(text.data + at, count * LINE_SIZE)))
        memset(numbers, 0, count * sizeof *numbers);
    buf_free(&text);
    return status;
}

int marker_note_progress(const struct file *marker, const struct marker_progress *progress,
                         crk_error *err) {
    const int64_t numbers[PROGRESS_LINES] = {progress->synced, progress->confirmed,
                                             progress->sync_flush};
    return write_note(marker, PROGRESS_AT, numbers, ARRAY_SIZE(numbers), err);
}

struct marker_progress marker_progress(const struct file *marker) {
    int64_t numbers[PROGRESS_LINES];
    read_note(marker, PROGRESS_AT, numbers, ARRAY_SIZE(numbers), &(crk_error){0});
    return (struct marker_progress){numbers[0], numbers[1], numbers[2] == 1};
}

int marker_note_cut(const struct file *marker, struct marker_cut cut, crk_error *err) {
    const int64_t numbers[] = {cut.from, cut.to};
    int status = write_note(marker, CUT_AT, numbers, ARRAY_SIZE(numbers), err);
    return status != CRK_OK ? status : file_sync(marker, err);
}

int marker_read_cut(const struct file *marker, struct marker_cut *cut, crk_error *err) {
    int64_t numbers[2];
    int status = read_note(marker, CUT_AT, numbers, ARRAY_SIZE(numbers), err);
    *cut = (struct marker_cut){numbers[0], numbers[1]};
    return status;
}

int marker_remove(const char *directory, struct file *marker, crk_error *err) {
    int status = file_remove(marker->path, err);
    return status != CRK_OK ? status : file_sync_directory(directory, err);
}
