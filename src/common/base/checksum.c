#include "common/base/checksum.h"

#ifdef CROCKET_HAVE_ISAL
#include <isa-l/crc.h>

uint32_t checksum_crc32(struct slice bytes) {
    return crc32_gzip_refl(0, bytes.data, bytes.size);
}
#else
#include <zlib.h>

uint32_t checksum_crc32(struct slice bytes) {
    return (uint32_t)crc32_z(0, bytes.data, bytes.size);
}
#endif
