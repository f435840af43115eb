/* kv.h: the KV config: text by namespace and key, kept in a file of Apache's format,
 * {"configTable":{"namespace":{"key":"value"}}}. A change shows only once it is on the disk.
 * Thread: reads on any; changes, which block, on one at a time. */
#ifndef CROCKET_NAMESRV_KV_H
#define CROCKET_NAMESRV_KV_H

#include "common/base/buf.h"
#include "common/base/error.h"

enum {
    KV_ENTRY_SIZE_MAX = 256 * KIB, /* Namespace, key and value together. */
    KV_FILE_SIZE_MAX = 15 * MIB,   /* So that any namespace fits one reply. */
};

struct kv;

struct kv_change {
    struct slice space, key;
    struct slice value; /* SLICE_NONE deletes the key. */
};

/* A missing file is an empty config. A damaged one is an error, so that it is not overwritten. */
int kv_open(const char *path, struct kv **kv, crk_error *err);
void kv_free(struct kv *kv); /* Takes NULL too. */

int kv_apply(struct kv *kv, const struct kv_change *change, crk_error *err);

/* These append to `out`, or return false if there is no such key or namespace. */
bool kv_get(struct kv *kv, struct slice space, struct slice key, struct buf *out);
bool kv_list(struct kv *kv, struct slice space, struct buf *out); /* {"table":{"key":"value"}} */

#endif
