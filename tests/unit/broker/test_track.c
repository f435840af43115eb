#include <stdlib.h>

#include "broker/bitmaps/track.h"
#include "unit.h"

enum { SPAN = 6 * WINDOW_ENTRIES, ROUNDS = 40, MUTATIONS = 2000 };

/* A track beside the plain array that it must agree with. */
struct model {
    struct track track;
    bool rejected[SPAN];
};

static void extend(struct model *m, uint64_t *seed) {
    size_t room = WINDOW_ENTRIES - CHAR_BIT;
    int64_t count = (int64_t)unit_random_below(seed, unit_random(seed) % 2 ? 12 : room);
    int64_t end = MIN(m->track.end + count, SPAN);
    struct window w;
    window_clear(&w, m->track.end);
    for (int64_t offset = m->track.end; offset < end; offset++) {
        m->rejected[offset] = unit_random(seed) % 4 != 0;
        if (m->rejected[offset]) window_set(&w, offset);
    }
    track_extend(&m->track, &w, end);
}

static void drop(struct model *m, int64_t offset) {
    struct track rest = track_from(&m->track, offset);
    assert_true(rest.first <= MAX(offset, m->track.first));
    buf_free(&m->track.bits);
    m->track = rest;
    memset(m->rejected, 0, (size_t)rest.first);
}

static void save_and_load(struct model *m) {
    struct buf bytes = {0};
    track_encode(&m->track, &bytes);
    buf_free(&m->track.bits);
    m->track = (struct track){0};
    struct cursor c = {buf_slice(&bytes), false};
    track_decode(&m->track, &c);
    assert_true(!c.failed && c.rest.size == 0);
    buf_free(&bytes);
}

static void compare(const struct model *m, int64_t from) {
    struct window w;
    window_clear(&w, from);
    track_copy(&m->track, &w);
    for (int64_t offset = from; window_covers(&w, offset); offset++)
        assert_true(window_get(&w, offset) == (offset < SPAN && m->rejected[offset]));
}

TEST(a_track_gives_back_exactly_the_bits_that_it_was_given) {
    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t seed = round;
        struct model *m = mem_alloc(sizeof *m);
        track_restart(&m->track, (int64_t)unit_random_below(&seed, WINDOW_ENTRIES));
        while (m->track.end < SPAN) {
            extend(m, &seed);
            if (unit_random(&seed) % 8 == 0) drop(m, (int64_t)unit_random_below(&seed, SPAN));
            if (unit_random(&seed) % 4 == 0) save_and_load(m);
            compare(m, (int64_t)unit_random_below(&seed, SPAN));
        }
        buf_free(&m->track.bits);
        free(m);
    }
}

TEST(damaged_bytes_never_give_a_track_more_offsets_than_bits) {
    struct track good = {0};
    struct window w;
    struct buf bytes = {0};
    track_restart(&good, 13);
    window_clear(&w, good.end);
    track_extend(&good, &w, 200);
    track_encode(&good, &bytes);
    for (uint64_t seed = 1, i = 0; i < MUTATIONS; i++) {
        size_t size;
        uint8_t *damaged = unit_mutate(&seed, buf_slice(&bytes), &size);
        struct track t = {0};
        track_decode(&t, &(struct cursor){slice_of(damaged, size), false});
        assert_in_range(t.end - t.first, 0, t.bits.size * CHAR_BIT);
        buf_free(&t.bits);
        free(damaged);
    }
    buf_free(&bytes);
    buf_free(&good.bits);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_track_gives_back_exactly_the_bits_that_it_was_given),
        cmocka_unit_test(damaged_bytes_never_give_a_track_more_offsets_than_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
