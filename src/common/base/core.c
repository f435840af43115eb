#include "common/base/core.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void core_abort(const char *what, const char *file, int line) {
    fprintf(stderr, "fatal: %s:%d: %s\n", file, line, what);
    abort();
}

static void *allocated(void *block) {
    if (block == NULL) core_abort("out of memory", __FILE__, __LINE__);
    return block;
}

void *mem_alloc(size_t size) {
    return allocated(calloc(1, MAX(size, 1)));
}

void *mem_resize(void *block, size_t count, size_t size) {
    return allocated(reallocarray(block, MAX(count, 1), MAX(size, 1)));
}

char *mem_strdup(const char *text) {
    return allocated(strdup(text));
}

char *mem_printf(const char *format, ...) {
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int size = vasprintf(&text, format, args);
    va_end(args);
    return allocated(size < 0 ? NULL : text);
}
