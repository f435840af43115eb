/* hashes.h: what the files under config/ held when the broker last wrote or imported them, which
 * tells an edit from an export. Kept in crocket/exports, a line each: name, size and CRC-32. */
#ifndef CROCKET_BROKER_EXPORT_HASHES_H
#define CROCKET_BROKER_EXPORT_HASHES_H

#include "broker/export/documents.h"

/* Zeroed is unknown: no document is empty. */
struct file_hash {
    int64_t size, crc;
};

struct hashes {
    struct file_hash of[DOCUMENT_COUNT]; /* In the order of `documents`. */
};

struct file_hash file_hash_of(struct slice content);
bool file_hash_matches(struct file_hash hash, struct slice content);

/* What is missing or garbled is unknown. */
int hashes_load(struct hashes *hashes, const char *store_root, crk_error *err);
int hashes_save(const struct hashes *hashes, const char *store_root, crk_error *err);

#endif
