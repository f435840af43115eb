#include "output.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "common/base/clock.h"

enum { ASCII_DELETE = 0x7F, PROGRESS_TERMINAL_MS = 250, PROGRESS_LOG_MS = 5000 };

static struct {
    bool is_json;
    struct buf members, failures; /* Each without its outer brackets. */
    struct json_writer members_writer, failures_writer;
    uint64_t progress_due_ms; /* 0 until the first step. */
    bool progress_on_screen;
} output = {.members_writer.out = &output.members, .failures_writer.out = &output.failures};

static void erase_progress(void) {
    if (output.progress_on_screen) fputs("\r\033[K", stderr);
    output.progress_on_screen = false;
}

void print_progress(int64_t done, int64_t total, const char *what) {
    uint64_t now_ms = clock_monotonic_ms();
    if (now_ms < output.progress_due_ms) return;
    bool first = output.progress_due_ms == 0, terminal = isatty(STDERR_FILENO);
    output.progress_due_ms = now_ms + (terminal ? PROGRESS_TERMINAL_MS : PROGRESS_LOG_MS);
    if (first) return;
    erase_progress();
    fprintf(stderr, "%jd", (intmax_t)done);
    if (total >= 0) fprintf(stderr, " of %jd", (intmax_t)total);
    fprintf(stderr, " %s%s", what, terminal ? "" : "\n");
    output.progress_on_screen = terminal;
}

void output_choose_json(bool json) {
    output.is_json = json;
}

bool output_is_json(void) {
    return output.is_json;
}

struct json_writer *json_out(void) {
    if (!output.is_json) output.members.size = 0; /* Nobody will read it. */
    return &output.members_writer;
}

static void close_containers(struct buf *json) {
    struct buf closers = {0};
    bool in_string = false;
    for (size_t i = 0; i < json->size; i++) {
        uint8_t c = json->data[i];
        if (c == '\\') i++;
        if (c == '"') in_string = !in_string;
        if (in_string) continue;
        if (c == '{' || c == '[') buf_add_u8(&closers, c == '{' ? '}' : ']');
        if (c == '}' || c == ']') {
            CRK_ASSERT(closers.size > 0);
            closers.size--;
        }
    }
    if (json->size > 0 && json->data[json->size - 1] == ':') buf_add_text(json, "null");
    while (closers.size > 0) buf_add_u8(json, closers.data[--closers.size]);
    buf_free(&closers);
}

static void write_result(const crk_error *failure) {
    struct buf head = {0};
    struct json_writer w = {.out = &head};
    json_begin_object(&w, NULL);
    json_add_bool(&w, "ok", failure == NULL);
    if (failure != NULL) json_add_text(&w, "error", failure->message);
    if (output.failures.size > 0) {
        json_begin_array(&w, "failures");
        json_add_raw(&w, NULL, buf_slice(&output.failures));
        json_end_array(&w);
    }
    close_containers(&output.members);
    printf("%s%s%s}\n", buf_text(&head), output.members.size > 0 ? "," : "",
           buf_text(&output.members));
    buf_free(&head);
}

void output_finish(const crk_error *failure) {
    erase_progress();
    if (output.is_json) write_result(failure);
    buf_free(&output.members);
    buf_free(&output.failures);
    output.members_writer.needs_comma = output.failures_writer.needs_comma = false;
}

static void write_bytes(FILE *to, struct slice bytes) {
    if (bytes.size == 0) return;
    erase_progress();
    if (!isatty(fileno(to))) {
        fwrite(bytes.data, 1, bytes.size, to);
        return;
    }
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t byte = bytes.data[i];
        if ((byte < ' ' && byte != '\n' && byte != '\t') || byte == ASCII_DELETE)
            fprintf(to, "\\x%02x", byte);
        else
            putc(byte, to);
    }
}

CRK_PRINTF(2, 0) static void write_formatted(FILE *to, const char *format, va_list arguments) {
    char *text;
    int size = vasprintf(&text, format, arguments);
    if (size < 0) core_abort("out of memory", __FILE__, __LINE__);
    write_bytes(to, slice_of(text, (size_t)size));
    free(text);
}

void print_bytes(struct slice bytes) {
    if (!output.is_json) write_bytes(stdout, bytes);
}

void print(const char *format, ...) {
    if (output.is_json) return;
    va_list arguments;
    va_start(arguments, format);
    write_formatted(stdout, format, arguments);
    va_end(arguments);
}

struct time_text time_text(int64_t wall_ms) {
    struct time_text result = {""};
    struct tm parts;
    time_t seconds = wall_ms / 1000;
    if (wall_ms <= 0 || localtime_r(&seconds, &parts) == NULL) return result;
    size_t size = strftime(result.text, sizeof result.text, "%Y-%m-%d %H:%M:%S", &parts);
    snprintf(result.text + size, sizeof result.text - size, ",%03d", (int)(wall_ms % 1000));
    return result;
}

void print_problem(const char *format, ...) {
    fflush(stdout);
    erase_progress();
    fputs("mqadmin: ", stderr);
    va_list arguments;
    va_start(arguments, format);
    write_formatted(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

bool failures_note(struct failures *failures, int status, const char *subject,
                   const crk_error *err) {
    failures->attempts++;
    if (status == CRK_OK) return true;
    failures->count++;
    print_problem("%s: %s", subject, err->message);
    struct json_writer *w = &output.failures_writer;
    json_begin_object(w, NULL);
    json_add_text(w, "subject", subject);
    json_add_text(w, "error", err->message);
    json_end_object(w);
    return false;
}

int failures_verdict(const struct failures *failures, const char *subjects, crk_error *err) {
    if (failures->count == 0) return CRK_OK;
    return crk_fail(err, CRK_EIO, "failed for %zu of %zu %s", failures->count, failures->attempts,
                    subjects);
}
