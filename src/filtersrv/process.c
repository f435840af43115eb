#include "filtersrv/process.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "common/base/utf8.h"
#include "common/net/stream.h"
#include "filtersrv/spawn.h"

struct process {
    struct stream stream;
    struct spawned child;
    struct budget budget;
    void (*news)(void *context, const struct script_answer *answer, bool alive);
    void *context;
    struct timer deadline;
    size_t count; /* Of the batch under way. */
    bool asked, overdue;
};

/* A script chooses its error's bytes, which end up in JSON, logs and terminals. */
static void add_printable(struct buf *out, struct slice text) {
    while (text.size > 0) {
        uint32_t code_point = utf8_take(&text);
        bool is_control = code_point < 0x20 || (code_point >= 0x7F && code_point < 0xA0);
        uint8_t *room = buf_reserve(out, UTF8_SIZE_MAX);
        out->size += (size_t)(utf8_put(room, is_control ? ' ' : code_point) - room);
    }
}

static void answer_with(struct process *p, enum script_outcome outcome, struct slice cause,
                        bool alive) {
    uint8_t verdicts[SCRIPT_BATCH_COUNT_MAX];
    size_t count = atomic_load(&p->child.page->count);
    count = MIN(count, p->count);
    for (size_t i = 0; i < count; i++) verdicts[i] = p->child.page->verdicts[i] != 0;
    if (count > 0 && count == p->count) outcome = SCRIPT_ANSWERED; /* Even if it died since. */
    struct buf text = {0};
    if (outcome != SCRIPT_ANSWERED) add_printable(&text, cause);
    p->asked = false;
    timer_stop(&p->deadline);
    p->news(p->context,
            &(struct script_answer){outcome, slice_of(verdicts, count), buf_slice(&text)}, alive);
    buf_free(&text);
}

static size_t on_received(struct stream *stream, uint8_t *bytes, size_t size) {
    (void)bytes;
    struct process *p = CONTAINER_OF(stream, struct process, stream);
    if (p->news == NULL || p->overdue) return size;
    if (!p->asked) {
        kill(p->child.pid, SIGKILL);
        return size;
    }
    crk_error report = p->child.page->report;
    bool known = report.code == SCRIPT_ANSWERED || report.code == SCRIPT_INVALID ||
                 report.code == SCRIPT_EXHAUSTED;
    struct slice cause = slice_of(report.message, strnlen(report.message, sizeof report.message));
    answer_with(p, known ? (enum script_outcome)report.code : SCRIPT_FAILED, cause, true);
    return size;
}

static char *describe_death(const struct process *p, int status) {
    if (p->overdue)
        return mem_printf("its worker gave no answer in %d ms, and was killed",
                          PROCESS_DEADLINE_MS);
    if (!WIFSIGNALED(status))
        return mem_printf("its worker died with exit status %d", WEXITSTATUS(status));
    if (WTERMSIG(status) == SIGPROF) return mem_printf(BUDGET_OUT_OF_TIME, p->budget.timeout_ms);
    return mem_printf("its worker died of signal %d (%s)", WTERMSIG(status),
                      sigdescr_np(WTERMSIG(status)));
}

/* Workers are ended by a signal and not by closing the channel. So, short of a shutdown, the
 * process has all but gone by now, and the wait is brief. */
static void on_closed(struct stream *stream) {
    struct process *p = CONTAINER_OF(stream, struct process, stream);
    int status = 0;
    timer_stop(&p->deadline);
    kill(p->child.pid, SIGKILL);
    waitpid(p->child.pid, &status, 0);
    if (p->news == NULL) return;
    if (!p->asked) {
        p->news(p->context, NULL, false);
        return;
    }
    char *cause = describe_death(p, status);
    answer_with(p, SCRIPT_EXHAUSTED, slice_text(cause), false);
    free(cause);
}

static void on_release(struct stream *stream) {
    struct process *p = CONTAINER_OF(stream, struct process, stream);
    munmap(p->child.page, sizeof *p->child.page);
    free(p);
}

static void on_deadline(struct timer *timer) {
    struct process *p = CONTAINER_OF(timer, struct process, deadline);
    p->overdue = true;
    kill(p->child.pid, SIGKILL);
}

static void send_block(struct process *p, struct slice bytes) {
    struct buf *out = stream_output(&p->stream);
    buf_add_be32(out, (uint32_t)bytes.size);
    buf_add(out, bytes);
}

int process_start(struct loop *loop, const struct process_options *options,
                  struct process **process, crk_error *err) {
    static const struct stream_handlers handlers = {on_received, on_closed, on_release, NULL};
    struct spawned child;
    int status = spawn_worker(options->name, &options->budget, &child, err);
    if (status != CRK_OK) return status;
    struct process *p = mem_alloc(sizeof *p);
    *p = (struct process){.child = child,
                          .budget = options->budget,
                          .news = options->news,
                          .context = options->context,
                          .deadline.fire = on_deadline};
    stream_init(&p->stream, loop, &handlers, &(struct stream_limits){0});
    stream_attach(&p->stream, transport_plain(child.fd));
    send_block(p, options->source);
    *process = p;
    return CRK_OK;
}

void process_ask(struct process *p, struct slice batch, size_t count) {
    CRK_ASSERT(!p->asked && count <= SCRIPT_BATCH_COUNT_MAX);
    p->asked = true;
    p->count = count;
    atomic_store(&p->child.page->count, 0);
    send_block(p, batch);
    timer_start(&p->deadline, p->stream.loop, PROCESS_DEADLINE_MS);
}

void process_end(struct process *p) {
    if (p == NULL) return;
    p->news = NULL;
    timer_stop(&p->deadline);
    kill(p->child.pid, SIGKILL);
}
