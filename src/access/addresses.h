/* addresses.h: sets of source addresses. A zeroed struct is the empty set. Thread: any. */
#ifndef CROCKET_ACCESS_ADDRESSES_H
#define CROCKET_ACCESS_ADDRESSES_H

#include "common/protocol/record.h"

enum { ADDRESS_RANGES_MAX = 4096 };

struct addresses {
    char **patterns; /* As they were written. */
    size_t pattern_count;
    struct address_range *ranges;
    size_t range_count;
};

/* Takes `*`, an address, a CIDR block, `a,b`, `10.0.0.{1,2}`, `10.0.1-9.*`, and the same in IPv6.
 * A blank pattern adds nothing. After an error the set is only fit to be freed. */
int addresses_add(struct addresses *set, struct slice pattern, crk_error *err);
bool addresses_contain(const struct addresses *set, const struct host *host);
void addresses_copy(struct addresses *empty, const struct addresses *from);
void addresses_free(struct addresses *set);

#endif
