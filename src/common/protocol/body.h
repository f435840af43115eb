/* body.h: a message's body as its producer gave it. Producers compress large bodies with zlib, LZ4
 * or zstd, and brokers store them so. Thread: any. */
#ifndef CROCKET_COMMON_PROTOCOL_BODY_H
#define CROCKET_COMMON_PROTOCOL_BODY_H

#include "common/protocol/record.h"

enum { BODY_SIZE_MAX_DEFAULT = 64 * MIB };

/* `*body` borrows from the record or, if that is compressed, from `scratch`, which is overwritten.
 * CRK_ELIMIT if it expands beyond `size_max`, CRK_ECORRUPT if it is damaged or cut short, and
 * CRK_ENOTSUP for an unknown codec. */
int body_unpack(const struct record *record, size_t size_max, struct buf *scratch,
                struct slice *body, crk_error *err);

enum body_codec { CODEC_ZLIB, CODEC_LZ4, CODEC_ZSTD };

/* Appends `body`, compressed as Apache's Java client would, and returns the bits for sysFlag. If
 * that would not make it smaller, it appends nothing and returns 0. */
int32_t body_pack(enum body_codec codec, struct slice body, struct buf *out);

#endif
