/* ordered_internal.h: what ordered.c and ordered_stored.c share. */
#ifndef CROCKET_BROKER_POP_ORDERED_INTERNAL_H
#define CROCKET_BROKER_POP_ORDERED_INTERNAL_H

#include "broker/pop/ordered_batch.h"
#include "common/base/table.h"
#include "common/protocol/names.h"

enum { ORDERED_STAMPS = 4096, ORDERED_SAVE_DELAY_MS = 1000 };

/* "topic@group@queue", in memory and in the metadata. */
struct ordered_name {
    char text[RETRY_TOPIC_NAME_MAX + GROUP_NAME_MAX + sizeof "@@-2147483648"];
    struct slice slice;
};

struct ordered_entry {
    struct ordered_batch batch;
    int64_t topic_generation;
    int64_t committed; /* The consumer offset when last seen. A lower one means a reset. */
};

struct ordered {
    struct ordered_needs needs;
    struct chore *saver;
    uint64_t swept_ms;    /* The saver's. */
    struct table stored;  /* The saver's: the set of names that the metadata may hold. */
    uv_mutex_t lock;      /* Guards the rest. Never held while appending. */
    struct table entries; /* By name. */
    struct table unsaved; /* A set of names. */
    uint64_t version;
    /* Changes by the hash of the name, as an entry may come and go during one pop's read. */
    uint64_t stamps[ORDERED_STAMPS];
};

void ordered_name_of(const struct offset_key *key, struct ordered_name *name);
/* Under the lock. `name` may be the entry's own key. */
void ordered_remove(struct ordered *ordered, struct slice name);

#endif
