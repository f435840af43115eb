#include "broker/timers/apache_log.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/protocol/properties.h"
#include "common/protocol/record.h"

enum { SEGMENT_SIZE = 100 * MIB, UNIT_SIZE = 52, BLANK_SIZE = 16, WRITE_SIZE = 256 * KIB };

static int open_segment(struct timer_log *log, crk_error *err) {
    char *path = mem_printf("%s/%020" PRId64, log->directory, log->written);
    int status = file_make_directories(log->directory, err);
    if (status == CRK_OK) status = file_open(&log->segment, path, FILE_CREATE, err);
    if (status == CRK_OK) status = file_resize(&log->segment, SEGMENT_SIZE, err);
    free(path);
    return status;
}

static int write_out(struct timer_log *log, crk_error *err) {
    int status = log->segment.path == NULL ? open_segment(log, err) : CRK_OK;
    if (status != CRK_OK) return status;
    status =
        file_write(&log->segment, buf_slice(&log->unwritten), log->written % SEGMENT_SIZE, err);
    log->written += (int64_t)log->unwritten.size;
    log->unwritten.size = 0;
    return status;
}

static int close_segment(struct timer_log *log, crk_error *err) {
    int status = write_out(log, err);
    if (status == CRK_OK) status = file_sync(&log->segment, err);
    file_close(&log->segment);
    return status;
}

static int make_room(struct timer_log *log, crk_error *err) {
    int64_t end = log->written + (int64_t)log->unwritten.size;
    int64_t left = SEGMENT_SIZE - end % SEGMENT_SIZE;
    if (left >= UNIT_SIZE + BLANK_SIZE)
        return log->unwritten.size >= WRITE_SIZE ? write_out(log, err) : CRK_OK;
    buf_add_be32(&log->unwritten, (uint32_t)left);
    buf_add_be64(&log->unwritten, 0);
    buf_add_be32(&log->unwritten, RECORD_MAGIC_BLANK);
    int status = close_segment(log, err);
    log->written = end + left;
    return status;
}

int timer_log_add(struct timer_log *log, const struct timer_unit *unit, int64_t *position,
                  crk_error *err) {
    int status = make_room(log, err);
    if (status != CRK_OK) return status;
    struct buf *out = &log->unwritten;
    *position = log->written + (int64_t)out->size;
    buf_add_be32(out, UNIT_SIZE);
    buf_add_be64(out, (uint64_t)unit->previous);
    buf_add_be32(out, unit->kind);
    /* The time of enqueueing and the slot's distance from it, of which only the sum matters. */
    buf_add_be64(out, (uint64_t)unit->slot_ms);
    buf_add_be32(out, 0);
    buf_add_be64(out, (uint64_t)unit->log_offset);
    buf_add_be32(out, unit->size);
    buf_add_be32(out, (uint32_t)java_hash(0, unit->real_topic));
    buf_add_be64(out, 0);
    return CRK_OK;
}

int timer_log_finish(struct timer_log *log, crk_error *err) {
    if (log->unwritten.size == 0) return CRK_OK;
    int status = close_segment(log, err);
    return status != CRK_OK ? status : file_sync_directory(log->directory, err);
}

void timer_log_free(struct timer_log *log) {
    file_close(&log->segment);
    buf_free(&log->unwritten);
}
