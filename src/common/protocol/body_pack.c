#include <lz4frame.h>
#include <zlib.h>
#include <zstd.h>

#include "common/protocol/body.h"

enum { LEVEL = 5 }; /* The Java client's, for zlib and zstd. */

/* Each writes behind the end of `out`, and returns how much, or 0 for a failure. */

static size_t pack_zlib(struct slice body, struct buf *out) {
    uLongf size = compressBound(body.size);
    uint8_t *room = buf_reserve(out, size);
    return compress2(room, &size, body.data, body.size, LEVEL) == Z_OK ? size : 0;
}

static size_t pack_lz4(struct slice body, struct buf *out) {
    /* Java cannot read the linked blocks that are this library's default. */
    LZ4F_preferences_t wishes = {.frameInfo.blockMode = LZ4F_blockIndependent};
    size_t bound = LZ4F_compressFrameBound(body.size, &wishes);
    size_t size = LZ4F_compressFrame(buf_reserve(out, bound), bound, body.data, body.size, &wishes);
    return LZ4F_isError(size) ? 0 : size;
}

static size_t pack_zstd(struct slice body, struct buf *out) {
    size_t bound = ZSTD_compressBound(body.size);
    size_t size = ZSTD_compress(buf_reserve(out, bound), bound, body.data, body.size, LEVEL);
    return ZSTD_isError(size) ? 0 : size;
}

static const struct {
    size_t (*pack)(struct slice body, struct buf *out);
    int32_t number; /* In sysFlag. */
} packers[] = {
    [CODEC_ZLIB] = {pack_zlib, 3},
    [CODEC_LZ4] = {pack_lz4, 1},
    [CODEC_ZSTD] = {pack_zstd, 2},
};

int32_t body_pack(enum body_codec codec, struct slice body, struct buf *out) {
    size_t size = packers[codec].pack(body, out);
    if (size == 0 || size >= body.size) return 0;
    out->size += size;
    return SYS_FLAG_COMPRESSED | packers[codec].number << SYS_FLAG_CODEC_SHIFT;
}
