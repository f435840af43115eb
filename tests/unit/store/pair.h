/* pair.h: a fixture's store and a copy of it. */
#ifndef CROCKET_TESTS_STORE_PAIR_H
#define CROCKET_TESTS_STORE_PAIR_H

#include "fixture.h"
#include "store/copy.h"
#include "store/feed.h"

/* Defines a test that receives an open store `f`, and an open, empty copy `c`. */
#define PAIR_TEST(name)                                                                            \
    static void name##_body(struct fixture *f, struct fixture *c);                                 \
    static void name(void **state) {                                                               \
        name##_body(((void **)*state)[0], ((void **)*state)[1]);                                   \
    }                                                                                              \
    static void name##_body(struct fixture *f, struct fixture *c)
#define WITH_PAIR(name) cmocka_unit_test_setup_teardown(name, pair_setup, pair_teardown)

/* For a call that takes `&err`, which this declares. */
#define MUST(call)                                                                                 \
    do {                                                                                           \
        crk_error err;                                                                             \
        assert_ok((call), &err);                                                                   \
    } while (0)

int pair_setup(void **state);
int pair_teardown(void **state);

void seed_from(struct fixture *from, struct fixture *to);
/* Copies in small pieces until `to` has reached `end`, or all there is, and flushes it. */
void copy_until(struct fixture *from, struct fixture *to, int64_t end);
void copy_all(struct fixture *from, struct fixture *to);
/* Deletes every segment but the last. */
void expire_all(struct fixture *f);
/* As "value@generation", or "none". Valid until the next call but one. */
const char *meta_of(struct fixture *f, enum meta_kind kind, const char *key);

#endif
