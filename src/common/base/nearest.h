/* nearest.h: finds the known name that a misspelt one most likely meant. Allocates nothing.
 *     struct nearest n = {.typed = word};
 *     for (...) nearest_offer(&n, slice_text(names[i]));
 *     if (n.best.data != NULL) ... */
#ifndef CROCKET_COMMON_BASE_NEAREST_H
#define CROCKET_COMMON_BASE_NEAREST_H

#include "common/base/slice.h"

enum { NEAREST_NAME_MAX = 96 }; /* Longer names match nothing. */

struct nearest {
    struct slice typed;
    struct slice best; /* SLICE_NONE until a name is close enough to suggest. */
    size_t distance;
};

/* Letter case is ignored, and of equally near names the first is kept. */
void nearest_offer(struct nearest *n, struct slice name);

#endif
