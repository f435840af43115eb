#include "common/base/checksum.h"

#ifdef CROCKET_HAVE_ISAL
#include <isa-l/crc.h>

uint32_t checksum_extend(uint32_t crc, struct slice bytes) {
    return crc32_gzip_refl(crc, bytes.data, bytes.size);
}
#else
#include <zlib.h>

uint32_t checksum_extend(uint32_t crc, struct slice bytes) {
    /* Given NULL, zlib would start again. */
    return bytes.size == 0 ? crc : (uint32_t)crc32_z(crc, bytes.data, bytes.size);
}
#endif

uint32_t checksum_crc32(struct slice bytes) {
    return checksum_extend(0, bytes);
}
