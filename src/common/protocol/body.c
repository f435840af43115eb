#include "common/protocol/body.h"

#define ZLIB_CONST
#include <lz4frame.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

enum { STEP_SIZE_MIN = 16 * KIB };

/* One turn of a streaming decoder, which sets the last three. */
struct step {
    struct slice input;
    uint8_t *room;
    size_t room_size;
    size_t read, written;
    bool finished;
};

struct codec {
    const char *name;
    void *(*open)(void);
    const char *(*step)(void *state, struct step *s); /* Returns the fault, or NULL. */
    void (*close)(void *state);
};

static void *zlib_open(void) {
    z_stream *z = mem_alloc(sizeof *z);
    int status = inflateInit(z);
    CRK_ASSERT(status == Z_OK);
    return z;
}

static const char *zlib_step(void *state, struct step *s) {
    z_stream *z = state;
    z->next_in = s->input.data;
    z->avail_in = (uInt)MIN(s->input.size, UINT32_MAX);
    z->next_out = s->room;
    z->avail_out = (uInt)MIN(s->room_size, UINT32_MAX);
    int status = inflate(z, Z_NO_FLUSH);
    s->read = (size_t)(z->next_in - s->input.data);
    s->written = (size_t)(z->next_out - s->room);
    s->finished = status == Z_STREAM_END;
    if (status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR) return NULL;
    return z->msg != NULL ? z->msg : zError(status);
}

static void zlib_close(void *state) {
    inflateEnd(state);
    free(state);
}

static void *lz4_open(void) {
    LZ4F_dctx *context = NULL;
    LZ4F_createDecompressionContext(&context, LZ4F_VERSION);
    return context;
}

static const char *lz4_step(void *state, struct step *s) {
    s->read = s->input.size;
    s->written = s->room_size;
    size_t status = LZ4F_decompress(state, s->room, &s->written, s->input.data, &s->read, NULL);
    s->finished = status == 0 && s->read == s->input.size; /* Another frame may follow. */
    return LZ4F_isError(status) ? LZ4F_getErrorName(status) : NULL;
}

static void lz4_close(void *state) {
    LZ4F_freeDecompressionContext(state);
}

static void *zstd_open(void) {
    return ZSTD_createDCtx();
}

static const char *zstd_step(void *state, struct step *s) {
    ZSTD_inBuffer in = {s->input.data, s->input.size, 0};
    ZSTD_outBuffer out = {s->room, s->room_size, 0};
    size_t status = ZSTD_decompressStream(state, &out, &in);
    s->read = in.pos;
    s->written = out.pos;
    s->finished = status == 0 && s->read == s->input.size; /* Another frame may follow. */
    return ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;
}

static void zstd_close(void *state) {
    ZSTD_freeDCtx(state);
}

/* By the number in sysFlag. Clients that know only zlib leave it 0. */
static const struct codec codecs[] = {
    {"zlib", zlib_open, zlib_step, zlib_close},
    {"LZ4", lz4_open, lz4_step, lz4_close},
    {"zstd", zstd_open, zstd_step, zstd_close},
    {"zlib", zlib_open, zlib_step, zlib_close},
};

static int expand(const struct codec *codec, void *state, struct slice input, size_t size_max,
                  struct buf *out, crk_error *err) {
    for (;;) {
        /* One byte beyond the limit is enough to show that it was passed. */
        size_t room_size = MIN(MAX(out->size, (size_t)STEP_SIZE_MIN), size_max - out->size) + 1;
        struct step s = {.input = input, .room = buf_reserve(out, room_size), room_size};
        const char *fault = codec->step(state, &s);
        if (fault != NULL)
            return crk_fail(err, CRK_ECORRUPT, "the %s body is damaged: %s", codec->name, fault);
        input = slice_skip(input, s.read);
        out->size += s.written;
        if (out->size > size_max)
            return crk_fail(err, CRK_ELIMIT, "the %s body expands to more than %zu bytes",
                            codec->name, size_max);
        if (s.finished) return CRK_OK;
        if (s.read == 0 && s.written == 0)
            return crk_fail(err, CRK_ECORRUPT, "the %s body is cut short", codec->name);
    }
}

int body_unpack(const struct record *record, size_t size_max, struct buf *scratch,
                struct slice *body, crk_error *err) {
    if ((record->sys_flag & SYS_FLAG_COMPRESSED) == 0) {
        *body = record->body;
        return CRK_OK;
    }
    size_t number = (size_t)(record->sys_flag & SYS_FLAG_CODEC_MASK) >> SYS_FLAG_CODEC_SHIFT;
    if (number >= ARRAY_SIZE(codecs))
        return crk_fail(err, CRK_ENOTSUP, "the body is compressed with unknown codec %zu", number);
    const struct codec *codec = &codecs[number];
    void *state = codec->open();
    CRK_ASSERT(state != NULL);
    scratch->size = 0;
    int status = expand(codec, state, record->body, size_max, scratch, err);
    codec->close(state);
    *body = buf_slice(scratch);
    return status;
}
