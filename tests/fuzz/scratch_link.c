#include "scratch_link.h"

#include <sys/socket.h>
#include <unistd.h>

#include "common/base/checksum.h"

enum { CHECKSUM_AT = 8, INPUT_MAX = 64 * KIB, TIMEOUT_MS = 100 };

void scratch_mend_frames(uint8_t *bytes, size_t size, void (*mend)(uint8_t *bulk, size_t size)) {
    while (size >= WIRE_HEADER_SIZE) {
        size_t fields = load_be32(bytes) & UINT16_MAX, bulk = load_be32(bytes + 4);
        if (fields + bulk > size - WIRE_HEADER_SIZE) return;
        uint8_t *content = bytes + WIRE_HEADER_SIZE;
        if (mend != NULL) mend(content + fields, bulk);
        uint32_t crc = checksum_crc32(slice_of(bytes, CHECKSUM_AT));
        store_be32(bytes + CHECKSUM_AT, checksum_extend(crc, slice_of(content, fields + bulk)));
        bytes = content + fields + bulk;
        size -= WIRE_HEADER_SIZE + fields + bulk;
    }
}

int scratch_link(struct link *link, struct slice input) {
    int ends[2];
    size_t size = MIN(input.size, INPUT_MAX);
    CRK_ASSERT(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0);
    CRK_ASSERT(write(ends[1], input.data, size) == (ssize_t)size);
    CRK_ASSERT(shutdown(ends[1], SHUT_WR) == 0);
    link_adopt(link, transport_plain(ends[0]), &(struct host){0}, TIMEOUT_MS);
    return ends[1];
}
