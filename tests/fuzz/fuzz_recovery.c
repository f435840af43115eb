/* A store's files, damaged or forged. It is refused with a cause, or else it opens, serves only
 * intact messages, takes another, and opens again. An input is a byte of flags, and then files:
 *
 *     place:1  number:8  size:2  used:2  the first `used` bytes; the rest are zeros */
#include <stdio.h>

#include "common/base/checksum.h"
#include "common/base/file.h"
#include "fuzz.h"
#include "scratch_store.h"
#include "store/read.h"
#include "store/recovery/rows.h"

enum { MEND_RECORDS = 1, MEND_CHECKPOINT = 2, SAME_BOOT = 4, CONFIRMING = 8 };
enum { FILES_MAX = 32, BOOT_ID_SIZE = 36, CRC_SIZE = 4 };

/* A file, or with `digits` a directory of numbered files. */
static const struct place {
    const char *path;
    int digits;
    uint8_t mend;
} places[] = {
    {"commitlog", 20, MEND_RECORDS},
    {"commitlog/crocket.open", 0, SAME_BOOT},
    {"crocket/checkpoint", 0, MEND_CHECKPOINT},
    {"crocket/checkpoint.old", 0, MEND_CHECKPOINT},
    {"consumequeue/" SCRATCH_TOPIC "/0", 20, 0},
    {"consumequeue/" SCRATCH_TOPIC "/1", 20, 0},
    {"index", 17, 0},
    {"checkpoint", 0, 0},
    {"abort", 0, 0},
    {"crocket/adopting", 0, 0},
};

/* A start takes time for each message that a checkpoint claims. Only a forger can claim billions,
 * and the harm is a slow start, which would only stall the fuzzer. */
static bool claims_too_much(struct slice checkpoint) {
    enum { HEAD_SIZE = 12, MESSAGES_MAX = 256 };
    struct cursor c = {.rest = checkpoint};
    cursor_take(&c, HEAD_SIZE);
    take_text(&c);
    struct cursor queues = {.rest = take_text(&c)};
    for (struct queue_row row; queue_row_next(&queues, &row);)
        if (row.max - row.min > MESSAGES_MAX) return true;
    return false;
}

static void mend(uint8_t how, uint8_t *bytes, size_t size) {
    if (how == MEND_RECORDS) scratch_reseal(bytes, size);
    if (how == MEND_CHECKPOINT && size >= CRC_SIZE && !claims_too_much(slice_of(bytes, size)))
        store_be32(bytes + size - CRC_SIZE, checksum_crc32(slice_of(bytes, size - CRC_SIZE)));
    if (how == SAME_BOOT && size >= BOOT_ID_SIZE) {
        FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
        CRK_ASSERT(file != NULL && fread(bytes, BOOT_ID_SIZE, 1, file) == 1 && fclose(file) == 0);
    }
}

static void write_file(char *path, struct slice content) {
    struct file file;
    crk_error err;
    char *slash = strrchr(path, '/');
    *slash = '\0';
    CRK_ASSERT(file_make_directories(path, &err) == CRK_OK);
    *slash = '/';
    CRK_ASSERT(file_open(&file, path, FILE_CREATE, &err) == CRK_OK);
    CRK_ASSERT(file_write(&file, content, 0, &err) == CRK_OK);
    file_close(&file);
}

static void unpack_file(const char *root, uint8_t flags, struct cursor *c) {
    const struct place *place = &places[cursor_u8(c) % ARRAY_SIZE(places)];
    uintmax_t number = cursor_be64(c);
    size_t size = cursor_be16(c);
    struct slice used = cursor_take(c, cursor_be16(c));
    if (c->failed) return;
    uint8_t *bytes = mem_alloc(size);
    memcpy(bytes, used.data, MIN(size, used.size));
    mend(flags & place->mend, bytes, size);
    char *path = place->digits == 0
                     ? mem_printf("%s/%s", root, place->path)
                     : mem_printf("%s/%s/%0*ju", root, place->path, place->digits, number);
    write_file(path, slice_of(bytes, size));
    free(path);
    free(bytes);
}

static void check_kept(struct store *store, int64_t offset) {
    struct store_reader *reader = store_reader_create(store, true);
    struct queue *queue = store_find_queue(store, SLICE(SCRATCH_TOPIC), 0);
    struct record r;
    crk_error err;
    int status = store_read_one(reader, queue, offset, &r, &err);
    CRK_ASSERT(status == CRK_OK && slice_is(r.body, "after recovery"));
    store_reader_free(reader);
}

void fuzz_one(struct slice input) {
    struct store_options options = scratch_reset();
    struct cursor c = {.rest = input};
    uint8_t flags = cursor_u8(&c);
    for (int i = 0; i < FILES_MAX && !c.failed; i++) unpack_file(options.root, flags, &c);
    options.confirming = (flags & CONFIRMING) != 0;

    struct store *store;
    crk_error err;
    if (!fuzz_ok(store_open(&options, &store, &err), &err)) return;
    scratch_check(store);
    int64_t offset = scratch_append(store, 0, SLICE("after recovery"));
    if (!fuzz_ok(store_close(store, &err), &err)) return;
    CRK_ASSERT(store_open(&options, &store, &err) == CRK_OK);
    if (offset >= 0) check_kept(store, offset);
    fuzz_ok(store_close(store, &err), &err);
}

struct packing {
    struct buf *out;
    uint8_t place;
    const char *path;
};

static int pack_file(void *context, const char *name, crk_error *err) {
    const struct packing *p = context;
    int64_t number = 0;
    if (name != NULL && !slice_to_i64(slice_text(name), &number)) return CRK_OK;
    char *path = name != NULL ? mem_printf("%s/%s", p->path, name) : mem_strdup(p->path);
    struct buf bytes = {0};
    if (file_load(path, UINT16_MAX, &bytes, err) == CRK_OK) {
        buf_add_u8(p->out, p->place);
        buf_add_be64(p->out, (uint64_t)number);
        buf_add_be16(p->out, (uint16_t)bytes.size);
        while (bytes.size > 0 && bytes.data[bytes.size - 1] == 0) bytes.size--;
        buf_add_be16(p->out, (uint16_t)bytes.size);
        buf_add(p->out, buf_slice(&bytes));
    }
    buf_free(&bytes);
    free(path);
    return CRK_OK;
}

/* Packs the places that are not among the bits of `left_out`. */
static struct buf pack(const char *root, unsigned left_out) {
    struct buf out = {0};
    buf_add_u8(&out, 0);
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        if ((left_out >> i & 1) != 0) continue;
        char *path = mem_printf("%s/%s", root, places[i].path);
        struct packing packing = {&out, (uint8_t)i, path};
        if (places[i].digits > 0)
            file_list(path, pack_file, &packing, &(crk_error){0});
        else
            pack_file(&packing, NULL, &(crk_error){0});
        free(path);
    }
    return out;
}

void fuzz_seeds(void) {
    enum { CHECKPOINTS = 0xC, MEND_ALL = MEND_RECORDS | MEND_CHECKPOINT };
    static const uint8_t flags[] = {0, MEND_ALL, MEND_ALL | SAME_BOOT, MEND_ALL | CONFIRMING};
    struct store_options options = scratch_reset();
    struct store *store;
    crk_error err;
    CRK_ASSERT(store_open(&options, &store, &err) == CRK_OK);
    scratch_fill(store, 5);
    CRK_ASSERT(store_close(store, &err) == CRK_OK);
    struct buf seeds[4] = {pack(options.root, 0), pack(options.root, CHECKPOINTS)}; /* Apache's. */
    CRK_ASSERT(store_open(&options, &store, &err) == CRK_OK);
    scratch_fill(store, 4);
    seeds[2] = pack(options.root, 0); /* As a crash leaves it. */
    seeds[3] = pack(options.root, CHECKPOINTS);
    CRK_ASSERT(store_close(store, &err) == CRK_OK);
    for (size_t i = 0; i < ARRAY_SIZE(seeds); i++) {
        for (size_t j = 0; j < ARRAY_SIZE(flags); j++) {
            seeds[i].data[0] = flags[j];
            fuzz_seed(buf_slice(&seeds[i]));
        }
        buf_free(&seeds[i]);
    }
}
