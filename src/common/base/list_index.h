/* list_index.h: a table whose values are the heads of lists, and which holds no empty list. It
 * finds all items that share a key. table_free(index, free) frees it. Takes no lock. */
#ifndef CROCKET_COMMON_BASE_LIST_INDEX_H
#define CROCKET_COMMON_BASE_LIST_INDEX_H

#include <stdlib.h>

#include "common/base/list.h"
#include "common/base/table.h"

/* The key's list, which is made if there is none. The caller must add to it. */
static inline struct list *list_index_ensure(struct table *index, struct slice key) {
    struct list *head = table_get(index, key);
    if (head != NULL) return head;
    head = mem_alloc(sizeof *head);
    list_init(head);
    table_put(index, key, head);
    return head;
}

/* For a link that is in a list. */
static inline bool list_index_is_alone(const struct list *link) {
    return link->next == link->previous;
}

/* `link` is in the key's list, whose head is freed with its last link. */
static inline void list_index_remove(struct table *index, struct slice key, struct list *link) {
    bool was_alone = list_index_is_alone(link);
    list_remove(link);
    if (was_alone) free(table_remove(index, key));
}

#endif
