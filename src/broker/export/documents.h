/* documents.h: the one table of the files under config/ that the broker writes and reads.
 * Any other file there is left alone.
 * Thread: `read` runs at the start, before any request; the rest on any thread but a loop. */
#ifndef CROCKET_BROKER_EXPORT_DOCUMENTS_H
#define CROCKET_BROKER_EXPORT_DOCUMENTS_H

#include "common/protocol/json.h"
#include "store/meta.h"

struct delay_cursors;
struct groups;
struct library;
struct modes;
struct offsets;
struct ordered;
struct topics;

/* The features whose state the files hold. */
struct document_owners {
    struct topics *topics;
    struct groups *groups;
    struct offsets *offsets;
    struct delay_cursors *delay_cursors;
    struct modes *modes;
    struct ordered *ordered;
    struct library *scripts;
};

struct document {
    const char *file_name;
    const char *table_key; /* The member without which a file is not this document. */
    const char *content;   /* For messages: "topics". */
    int32_t request_code;  /* Of the request that lists it. */
    uint64_t (*version)(const struct document_owners *owners); /* Differs after a change. */
    void (*write)(const struct document_owners *owners, struct buf *out);
    /* Adds the changes that make the state what the file says. Earlier rows are in effect. */
    int (*read)(const struct document_owners *owners, const struct json *root,
                struct meta_batch *changes, crk_error *err);
};

enum { DOCUMENT_COUNT = 7 };

extern const struct document documents[DOCUMENT_COUNT];

/* `suffix` is "" for the file itself. The caller frees the result. */
char *document_path(const struct document *document, const char *store_root, const char *suffix);

#define DOCUMENT_BACKUP ".bak"

#endif
