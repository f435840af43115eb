#include <lz4frame.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "common/protocol/body.h"
#include "unit.h"

enum { MUTATION_ROUNDS = 500 };

enum { PLAIN_SIZE = 100000, NUMBER_LZ4 = 1, NUMBER_ZSTD = 2, CODECS = 4 };

static uint8_t plain[PLAIN_SIZE];

/* Valid until the next call. */
static struct record packed(int codec) {
    static uint8_t room[2 * PLAIN_SIZE];
    for (size_t i = 0; i < sizeof plain; i++) plain[i] = (uint8_t)(i % 251 + i / 9000);
    uLongf size = sizeof room;
    if (codec == NUMBER_LZ4)
        size = LZ4F_compressFrame(room, size, plain, sizeof plain, NULL);
    else if (codec == NUMBER_ZSTD)
        size = ZSTD_compress(room, size, plain, sizeof plain, 3);
    else
        assert_int_equal(compress(room, &size, plain, sizeof plain), Z_OK);
    return (struct record){.sys_flag = SYS_FLAG_COMPRESSED | codec << 8, .body = {room, size}};
}

/* Sets `intact` if the body came out as `plain`. */
static int unpack(const struct record *record, size_t size_max, bool *intact) {
    struct buf scratch = {0};
    struct slice body = SLICE_NONE;
    crk_error err;
    int status = body_unpack(record, size_max, &scratch, &body, &err);
    *intact = status == CRK_OK && slice_equal(body, slice_of(plain, sizeof plain));
    assert_true(scratch.size <= size_max + 1);
    buf_free(&scratch);
    return status;
}

TEST(test_each_codec_expands_up_to_the_limit_and_no_further) {
    for (int codec = 0; codec < CODECS; codec++) {
        struct record record = packed(codec);
        bool intact;
        assert_int_equal(unpack(&record, PLAIN_SIZE, &intact), CRK_OK);
        assert_true(intact);
        assert_int_equal(unpack(&record, PLAIN_SIZE - 1, &intact), CRK_ELIMIT);
        assert_int_equal(unpack(&record, 0, &intact), CRK_ELIMIT);
    }
}

TEST(test_a_body_cut_anywhere_is_damaged) {
    for (int codec = 0; codec < CODECS; codec++) {
        struct record record = packed(codec);
        bool intact;
        for (size_t size = record.body.size - 1; size > 0; size = size * 9 / 10) {
            record.body.size = size;
            assert_int_equal(unpack(&record, PLAIN_SIZE, &intact), CRK_ECORRUPT);
        }
    }
}

TEST(test_the_codec_matters_only_in_a_compressed_body) {
    struct record record = {.sys_flag = SYS_FLAG_CODEC_MASK, .body = {plain, sizeof plain}};
    bool intact;
    assert_int_equal(unpack(&record, PLAIN_SIZE, &intact), CRK_OK);
    assert_true(intact);
    record.sys_flag |= SYS_FLAG_COMPRESSED;
    assert_int_equal(unpack(&record, PLAIN_SIZE, &intact), CRK_ENOTSUP);
}

TEST(test_a_mutated_body_stays_within_the_limit) {
    uint64_t seed = 3;
    for (int codec = 0; codec <= NUMBER_ZSTD; codec++) {
        const struct record original = packed(codec);
        for (int round = 0; round < MUTATION_ROUNDS; round++) {
            struct record record = original;
            uint8_t *mutant = unit_mutate(&seed, original.body, &record.body.size);
            record.body.data = mutant;
            bool intact;
            int status = unpack(&record, PLAIN_SIZE, &intact);
            assert_true(status == CRK_OK || status == CRK_ECORRUPT || status == CRK_ELIMIT);
            free(mutant);
        }
    }
}

TEST(test_a_packed_body_unpacks) {
    packed(0);
    for (enum body_codec codec = CODEC_ZLIB; codec <= CODEC_ZSTD; codec++) {
        struct buf out = {0};
        buf_add_text(&out, "kept");
        struct record record = {.sys_flag = body_pack(codec, slice_of(plain, sizeof plain), &out)};
        assert_int_equal(record.sys_flag, ((int[]){0x301, 0x101, 0x201})[codec]);
        assert_slice_is(slice_of(out.data, 4), "kept");
        record.body = slice_skip(buf_slice(&out), 4);
        bool intact;
        assert_int_equal(unpack(&record, PLAIN_SIZE, &intact), CRK_OK);
        assert_true(intact);
        buf_free(&out);
    }
}

TEST(test_a_body_that_would_not_shrink_is_not_packed) {
    uint64_t seed = 1, noise[1024];
    for (size_t i = 0; i < ARRAY_SIZE(noise); i++) noise[i] = unit_random(&seed);
    for (enum body_codec codec = CODEC_ZLIB; codec <= CODEC_ZSTD; codec++) {
        struct buf out = {0};
        assert_int_equal(body_pack(codec, slice_of(noise, sizeof noise), &out), 0);
        assert_int_equal(out.size, 0);
        buf_free(&out);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_codec_expands_up_to_the_limit_and_no_further),
        cmocka_unit_test(test_a_body_cut_anywhere_is_damaged),
        cmocka_unit_test(test_the_codec_matters_only_in_a_compressed_body),
        cmocka_unit_test(test_a_mutated_body_stays_within_the_limit),
        cmocka_unit_test(test_a_packed_body_unpacks),
        cmocka_unit_test(test_a_body_that_would_not_shrink_is_not_packed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
