#include "filtersrv/worker/channel.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "filtersrv/worker/confine.h"
#include "filtersrv/worker/sandbox.h"

/* After so long a batch is answered as far as it has got, so that a slow script's consumers take
 * turns. */
enum { TURN_MS = 50 };

static bool read_fully(uint8_t *into, size_t size) {
    while (size > 0) {
        ssize_t count = read(CHANNEL_SOCKET_FD, into, size);
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return false;
        into += count;
        size -= (size_t)count;
    }
    return true;
}

static bool read_block(struct buf *block) {
    uint8_t prefix[4];
    if (!read_fully(prefix, sizeof prefix)) return false;
    size_t size = load_be32(prefix);
    block->size = 0;
    return read_fully(buf_extend(block, size), size);
}

static int judge_batch(struct sandbox *sandbox, struct slice batch, struct channel_page *page) {
    if (batch.size == 0) return sandbox_check(sandbox, &page->report);
    uint64_t until_ms = clock_monotonic_ms() + TURN_MS;
    uint32_t count = 0;
    do {
        struct record record;
        bool matches = false, whole = script_batch_next(&batch, &record);
        CRK_ASSERT(whole && count < SCRIPT_BATCH_COUNT_MAX); /* The daemon has checked. */
        int outcome = sandbox_judge(sandbox, &record, &matches, &page->report);
        if (outcome != SCRIPT_ANSWERED) return outcome;
        page->verdicts[count++] = matches;
        atomic_store_explicit(&page->count, count, memory_order_release);
    } while (batch.size > 0 && clock_monotonic_ms() < until_ms);
    return SCRIPT_ANSWERED;
}

static void serve_batches(struct sandbox *sandbox, struct channel_page *page) {
    struct buf batch = {0};
    while (read_block(&batch)) {
        /* The budget is only looked at between instructions, and a pattern match is just one. */
        confine_cpu(TURN_MS + 2 * page->budget.timeout_ms);
        page->report.code = judge_batch(sandbox, buf_slice(&batch), page);
        confine_cpu(0);
        if (batch.size > SCRIPT_BATCH_SIZE_MAX) buf_free(&batch);
        if (write(CHANNEL_SOCKET_FD, "", 1) != 1) break;
    }
    buf_free(&batch);
}

int channel_serve(const char *name) {
    struct channel_page *page =
        mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, CHANNEL_PAGE_FD, 0);
    if (page == MAP_FAILED) return EXIT_FAILURE;
    close(CHANNEL_PAGE_FD);
    confine_process(page->budget.memory_max);
    struct buf source = {0};
    if (read_block(&source)) {
        struct sandbox *sandbox = sandbox_create(name, buf_slice(&source), &page->budget);
        serve_batches(sandbox, page);
        sandbox_free(sandbox);
    }
    buf_free(&source);
    return EXIT_SUCCESS;
}
