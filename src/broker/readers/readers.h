/* readers.h: reading the store without ever making a loop wait for the disk. A read is tried on the
 * loop, and if it fails with CRK_EBUSY it is repeated on one of a few threads that may block.
 * Thread: a loop, apart from create, start, stop and free. */
#ifndef CROCKET_BROKER_READERS_READERS_H
#define CROCKET_BROKER_READERS_READERS_H

#include "common/net/request.h"
#include "store/read.h"

enum {
    COLD_THREADS = 8,
    COLD_READS_MAX = 4096,
    /* A thread waits while so many of its results have yet to reach their loops. A read that is
     * queued holds no messages, so this bounds the memory of them all. */
    COLD_RESULTS_PER_THREAD_MAX = 4,
};

struct readers;

struct readers *readers_create(struct store *store, struct loops *loops);
void readers_start(struct readers *readers);
/* Finishes the reads under way, whose results then reach their loops as tasks. */
void readers_stop(struct readers *readers);
void readers_free(struct readers *readers); /* After loops_free, and before the store closes. */

/* The files that the broker's readers, its services' included, may keep open. Any thread. */
size_t readers_descriptors_max(size_t loop_count);

/* The loop's own reader, which never blocks. Release it before returning to the loop. */
struct store_reader *readers_of_loop(struct readers *readers, const struct loop *loop);

/* Embedded in whatever it reads for, which stays valid until `done` is called. */
struct cold_read {
    /* On another thread. Copies what it needs, as the reader is released afterwards. */
    void (*read)(struct cold_read *cold, struct store_reader *reader);
    void (*done)(struct cold_read *cold); /* Back on the loop that submitted it. */
    /* Private: */
    struct task task;
    struct cold_thread *thread;
    struct loop *loop;
};

/* Fails with RESULT_SYSTEM_BUSY if COLD_READS_MAX are waiting, or after readers_stop. */
int readers_submit(struct readers *readers, struct loop *loop, struct cold_read *cold,
                   crk_error *err);

/* A request whose answer depends only on what it reads. */
struct lookup {
    void *service;
    const struct frame *frame; /* For its fields only: the body is not kept. */
    struct store_reader *reader;
    struct frame_writer *reply;  /* Begun as a success. Takes fields, then frame_body and a body. */
    const struct permit *permit; /* The request's. */
};

/* Runs on any thread, and maybe twice, so it changes nothing. Passes on the reader's CRK_EBUSY. */
typedef int lookup_function(const struct lookup *lookup, crk_error *err);

/* These complete a request_handler. The second is for work that is too long for a loop; it runs
 * `function` only once, so that may change things. */
int readers_look_up(struct readers *readers, struct request *request, lookup_function *function,
                    void *service, crk_error *err);
int readers_look_up_cold(struct readers *readers, struct request *request,
                         lookup_function *function, void *service, crk_error *err);

#endif
