#include "fuzz.h"

#include <stdio.h>

#include "common/base/log.h"
#include "common/base/utf8.h"

void fuzz_seed(struct slice input) {
    static int count;
    const char *directory = getenv("CROCKET_FUZZ_SEEDS");
    if (directory == NULL) {
        uint8_t *copy = fuzz_copy(input);
        fuzz_one(slice_of(copy, input.size));
        free(copy);
        return;
    }
    char *path = mem_printf("%s/seed-%d", directory, count++);
    FILE *file = fopen(path, "wbe");
    CRK_ASSERT(file != NULL);
    CRK_ASSERT(fwrite(input.data, 1, input.size, file) == input.size);
    CRK_ASSERT(fclose(file) == 0);
    free(path);
}

void fuzz_seed_buf(struct buf *input) {
    fuzz_seed(buf_slice(input));
    buf_free(input);
}

uint8_t *fuzz_copy(struct slice bytes) {
    uint8_t *copy = mem_resize(NULL, bytes.size, 1);
    return bytes.size > 0 ? memcpy(copy, bytes.data, bytes.size) : copy;
}

bool fuzz_within(struct slice part, struct slice whole) {
    uintptr_t offset = (uintptr_t)part.data - (uintptr_t)whole.data;
    return part.size == 0 || (offset <= whole.size && part.size <= whole.size - offset);
}

bool fuzz_is_utf8(struct slice text) {
    while (text.size > 0)
        if (utf8_take(&text) == UTF8_REPLACEMENT) return false;
    return true;
}

bool fuzz_ok(int status, const crk_error *err) {
    CRK_ASSERT(status == CRK_OK || (err->code == status && err->message[0] != '\0'));
    return status == CRK_OK;
}

static void check_log_line(enum log_level level, const char *message) {
    (void)level;
    CRK_ASSERT(strpbrk(message, "\r\n") == NULL);
}

int LLVMFuzzerInitialize(const int *argc, char ***argv) {
    (void)argc;
    (void)argv;
    log_divert(LOG_LEVEL_INFO, check_log_line);
    fuzz_seeds();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_one(slice_of(data, size));
    return 0;
}
