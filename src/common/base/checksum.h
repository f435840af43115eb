/* checksum.h: the IEEE CRC-32, by ISA-L where the build found it. */
#ifndef CROCKET_COMMON_BASE_CHECKSUM_H
#define CROCKET_COMMON_BASE_CHECKSUM_H

#include "common/base/slice.h"

uint32_t checksum_crc32(struct slice bytes);
/* Of the bytes that gave `crc`, followed by these. */
uint32_t checksum_extend(uint32_t crc, struct slice bytes);

/* The form that RocketMQ stores and sends: the top bit is cleared. */
static inline uint32_t checksum_masked(struct slice bytes) {
    return checksum_crc32(bytes) & INT32_MAX;
}

#endif
