/* list.h: an intrusive, circular, doubly linked list. Heads and links are the same struct, and
 * both start with list_init. Allocates nothing and takes no lock. */
#ifndef CROCKET_COMMON_BASE_LIST_H
#define CROCKET_COMMON_BASE_LIST_H

#include "common/base/core.h"

struct list {
    struct list *next, *previous;
};

/* The body may remove `link`, and no other. */
#define LIST_FOR_EACH(link, head)                                                                  \
    for (struct list *link = (head)->next, *link##_next = link->next; link != (head);              \
         link = link##_next, link##_next = link->next)

static inline void list_init(struct list *l) {
    l->next = l->previous = l;
}

/* For a link: whether it is in no list. */
static inline bool list_is_empty(const struct list *head) {
    return head->next == head;
}

/* Adds `link` at the end. Given another link in place of the head, adds it before that one. */
static inline void list_append(struct list *head, struct list *link) {
    *link = (struct list){head, head->previous};
    head->previous->next = link;
    head->previous = link;
}

/* Harmless on a link that is in no list. */
static inline void list_remove(struct list *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}

#endif
