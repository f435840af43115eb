#include "output.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { ASCII_DELETE = 0x7F };

static void write_bytes(FILE *to, struct slice bytes) {
    if (bytes.size == 0) return;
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
    write_bytes(stdout, bytes);
}

void print(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_formatted(stdout, format, arguments);
    va_end(arguments);
}

void print_problem(const char *format, ...) {
    fflush(stdout);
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
    return false;
}

int failures_verdict(const struct failures *failures, const char *subjects, crk_error *err) {
    if (failures->count == 0) return CRK_OK;
    return crk_fail(err, CRK_EIO, "failed for %zu of %zu %s", failures->count, failures->attempts,
                    subjects);
}
