#include "access/audit.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/worker.h"
#include "common/net/request.h"

enum { SECOND_MS = 1000, TIME_TEXT_SIZE = 32 };

struct unanswered {
    uint32_t ticket; /* 0 in a free place. */
    struct buf details;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct audit {
    char *path; /* NULL for the daemon's log. */
    struct chore *writer;
    /* Under the lock: */
    struct buf backlog;
    uint64_t second, denials; /* How many that second has had. */
    uint64_t left_out;
    uint32_t last_ticket;
    struct unanswered *unanswered;
} audit;

void audit_add(struct buf *details, const char *key, struct slice value) {
    buf_printf(details, " %s=\"", key);
    for (size_t i = 0; i < MIN(value.size, (size_t)AUDIT_VALUE_MAX); i++) {
        uint8_t byte = value.data[i];
        if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
            buf_printf(details, "\\x%02x", byte);
        else
            buf_add_u8(details, byte);
    }
    buf_add_u8(details, '"');
}

static void begin_line(struct buf *out) {
    if (audit.path != NULL) {
        int64_t now_ms = clock_wall_ms();
        time_t seconds = now_ms / SECOND_MS;
        struct tm utc;
        char text[TIME_TEXT_SIZE];
        strftime(text, sizeof text, "%FT%T", gmtime_r(&seconds, &utc));
        buf_printf(out, "%s.%03dZ ", text, (int)(now_ms % SECOND_MS));
    }
    buf_add_text(out, "audit ");
}

static void leave_out(void) {
    if (audit.left_out++ == 0) chore_request(audit.writer, SECOND_MS);
}

static void add_line(const char *outcome, struct slice details) {
    if (audit.backlog.size > AUDIT_BACKLOG_MAX) {
        leave_out();
        return;
    }
    if (audit.backlog.size == 0) chore_request(audit.writer, 0);
    begin_line(&audit.backlog);
    buf_printf(&audit.backlog, "outcome=%s%.*s\n", outcome, SLICE_ARG(details));
}

void audit_denial(struct slice details) {
    uint64_t second = clock_monotonic_ms() / SECOND_MS;
    pthread_mutex_lock(&lock);
    if (second != audit.second) audit.denials = 0;
    audit.second = second;
    if (audit.denials++ < AUDIT_DENIALS_PER_SECOND)
        add_line("denied", details);
    else
        leave_out();
    pthread_mutex_unlock(&lock);
}

static void conclude(struct unanswered *change, const char *outcome) {
    if (change->ticket != 0) add_line(outcome, buf_slice(&change->details));
    buf_free(&change->details);
    *change = (struct unanswered){0};
}

uint32_t audit_change(struct slice details) {
    pthread_mutex_lock(&lock);
    if (++audit.last_ticket == 0) audit.last_ticket++;
    uint32_t ticket = audit.last_ticket;
    struct unanswered *change = &audit.unanswered[ticket % AUDIT_UNANSWERED_MAX];
    conclude(change, "unknown");
    change->ticket = ticket;
    buf_add(&change->details, details);
    pthread_mutex_unlock(&lock);
    return ticket;
}

/* The remark is left out, as it may repeat a value that was refused. */
static void on_reply(uint32_t ticket, int32_t result) {
    char failure[sizeof "failed result=-2147483648"];
    snprintf(failure, sizeof failure, "failed result=%d", result);
    pthread_mutex_lock(&lock);
    struct unanswered *change = &audit.unanswered[ticket % AUDIT_UNANSWERED_MAX];
    if (change->ticket == ticket) conclude(change, result == RESULT_OK ? "done" : failure);
    pthread_mutex_unlock(&lock);
}

/* Opened each time, so that the file can be rotated by renaming it. */
static int append_to_file(const char *path, struct slice lines, crk_error *err) {
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    int cause = fd < 0 ? errno : 0;
    while (cause == 0 && lines.size > 0) {
        ssize_t written = write(fd, lines.data, lines.size);
        if (written >= 0)
            lines = slice_skip(lines, (size_t)written);
        else if (errno != EINTR)
            cause = errno;
    }
    if (fd >= 0) close(fd);
    if (cause == 0) return CRK_OK;
    return crk_fail(err, CRK_EIO, "cannot write to auditLogFile %s: %s", path, strerror(cause));
}

static void write_lines(struct slice lines) {
    crk_error err;
    if (audit.path != NULL) {
        if (append_to_file(audit.path, lines, &err) == CRK_OK) return;
        log_limited(LOG_LEVEL_ERROR, "%s", err.message);
    }
    for (struct slice line; slice_split(&lines, '\n', &line);) log_notice("%.*s", SLICE_ARG(line));
}

static uint64_t write_backlog(void *context) {
    (void)context;
    pthread_mutex_lock(&lock);
    struct buf lines = audit.backlog;
    uint64_t left_out = audit.left_out;
    audit.backlog = (struct buf){0};
    audit.left_out = 0;
    pthread_mutex_unlock(&lock);
    if (left_out > 0) {
        begin_line(&lines);
        buf_printf(&lines, "left_out=%ju\n", (uintmax_t)left_out);
    }
    if (lines.size > 0) write_lines(buf_slice(&lines));
    buf_free(&lines);
    return CHORE_IDLE;
}

int audit_open(const char *path, crk_error *err) {
    CRK_ASSERT(audit.writer == NULL);
    if (path[0] != '\0' && append_to_file(path, SLICE_NONE, err) != CRK_OK) return err->code;
    audit.path = path[0] != '\0' ? mem_strdup(path) : NULL;
    audit.unanswered = mem_alloc(AUDIT_UNANSWERED_MAX * sizeof *audit.unanswered);
    audit.writer = chore_start("audit", write_backlog, NULL);
    reply_set_witness(on_reply);
    return CRK_OK;
}

void audit_close(void) {
    chore_stop(audit.writer);
    for (size_t i = 0; i < AUDIT_UNANSWERED_MAX; i++) conclude(&audit.unanswered[i], "unknown");
    write_backlog(NULL);
    chore_free(audit.writer);
    free(audit.unanswered);
    free(audit.path);
    audit = (struct audit){0};
}
