/* versions.h: the names of Apache's releases, which peers give by ordinal. */
#ifndef CROCKET_ADMIN_VERSIONS_H
#define CROCKET_ADMIN_VERSIONS_H

#include <stdint.h>

struct version_name {
    char text[48];
};

struct version_name version_name(int32_t ordinal); /* Such as "V4_9_5". */

#endif
