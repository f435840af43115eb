#include "broker/export/hashes.h"

#include <stdlib.h>

#include "common/base/checksum.h"
#include "common/base/file.h"

#define HASHES_PATH "%s/crocket/exports"

enum { HASHES_SIZE_MAX = 64 * KIB };

struct file_hash file_hash_of(struct slice content) {
    return (struct file_hash){(int64_t)content.size, checksum_crc32(content)};
}

bool file_hash_matches(struct file_hash hash, struct slice content) {
    return hash.size > 0 && hash.size == (int64_t)content.size &&
           hash.crc == checksum_crc32(content);
}

static void read_line(struct hashes *hashes, struct slice line) {
    struct slice name, size;
    struct file_hash hash;
    if (!slice_split(&line, ' ', &name) || !slice_split(&line, ' ', &size) ||
        !slice_to_i64(size, &hash.size) || !slice_to_i64(line, &hash.crc))
        return;
    for (size_t i = 0; i < DOCUMENT_COUNT; i++)
        if (slice_is(name, documents[i].file_name)) hashes->of[i] = hash;
}

int hashes_load(struct hashes *hashes, const char *store_root, crk_error *err) {
    *hashes = (struct hashes){0};
    char *path = mem_printf(HASHES_PATH, store_root);
    struct buf text = {0};
    int status = file_load(path, HASHES_SIZE_MAX, &text, err);
    struct slice rest = buf_slice(&text), line;
    while (slice_split(&rest, '\n', &line)) read_line(hashes, line);
    buf_free(&text);
    free(path);
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}

int hashes_save(const struct hashes *hashes, const char *store_root, crk_error *err) {
    struct buf text = {0};
    for (size_t i = 0; i < DOCUMENT_COUNT; i++)
        buf_printf(&text, "%s %jd %jd\n", documents[i].file_name, (intmax_t)hashes->of[i].size,
                   (intmax_t)hashes->of[i].crc);
    char *path = mem_printf(HASHES_PATH, store_root);
    int status = file_replace(path, buf_slice(&text), NULL, err);
    free(path);
    buf_free(&text);
    return status;
}
