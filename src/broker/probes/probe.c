#include "broker/probes/probe.h"

#include <stdlib.h>

#include "access/gate.h"

enum { HELD_BYTES_MAX = 64 * MIB };

struct probes *probes_create(const struct probe_needs *needs) {
    struct probes *probes = mem_alloc(sizeof *probes);
    probes->needs = *needs;
    return probes;
}

void probes_free(struct probes *probes) {
    free(probes);
}

static size_t size_of(const struct frame *frame) {
    size_t size = sizeof *frame + frame->remark.size + frame->body.size;
    for (size_t i = 0; i < frame->field_count; i++)
        size += frame->fields[i].key.size + frame->fields[i].value.size;
    return size;
}

int probe_hold(struct probe *probe, size_t bytes, crk_error *err) {
    if (atomic_fetch_add(&probe->probes->held_bytes, bytes) + bytes > HELD_BYTES_MAX) {
        probe->probes->held_bytes -= bytes;
        return crk_fail(err, RESULT_SYSTEM_BUSY, "questions to consumers take up %d MiB already",
                        HELD_BYTES_MAX / MIB);
    }
    probe->held_bytes += bytes;
    return CRK_OK;
}

void probe_free(struct probe *probe) {
    probe->probes->held_bytes -= probe->held_bytes;
    for (size_t i = 0; probe->questions != NULL && i < probe->count; i++)
        free(probe->questions[i].answer);
    buf_free(&probe->record);
    free(probe->questions);
    free(probe->clients);
    free(probe->request);
    permit_free(probe->permit);
    free(probe);
}

static int fail_offline(struct slice group, struct slice client_id, crk_error *err) {
    if (client_id.size == 0)
        return crk_fail(err, RESULT_SYSTEM_ERROR, "no consumer of group %.*s is online",
                        SLICE_ARG(group));
    return crk_fail(err, RESULT_SYSTEM_ERROR, "consumer %.*s of group %.*s is not online",
                    SLICE_ARG(client_id), SLICE_ARG(group));
}

int probe_create(struct probes *probes, const struct probe_kind *kind,
                 const struct request *request, struct slice group, struct slice client_id,
                 struct probe **probe, crk_error *err) {
    struct frame header = *request->frame;
    header.body = SLICE_NONE;
    struct probe *p = mem_alloc(sizeof *p);
    p->probes = probes;
    p->kind = kind;
    p->reply_to = request->reply_to;
    p->clients = clients_name_consumers(probes->needs.clients, group, client_id, &p->count);
    size_t each = sizeof *p->clients + sizeof *p->questions + size_of(&header);
    int status = p->count == 0 ? fail_offline(group, client_id, err)
                               : probe_hold(p, sizeof *p + p->count * each, err);
    if (status != CRK_OK) {
        probe_free(p);
        return status;
    }
    p->request = frame_clone(&header);
    p->questions = mem_alloc(p->count * sizeof *p->questions);
    *probe = p;
    return CRK_OK;
}

static void conclude(struct probe *probe) {
    struct buf out = {0};
    crk_error err;
    int status = probe->kind->conclude(probe, &out, &err);
    if (status == CRK_OK && out.size > FRAME_SIZE_MAX)
        status = crk_fail(&err, RESULT_SYSTEM_ERROR, "the answer is larger than a frame");
    if (status != CRK_OK) {
        struct frame_writer w;
        buf_free(&out);
        reply_begin_in(&w, &out, &probe->reply_to, status > 0 ? status : RESULT_SYSTEM_ERROR,
                       err.message);
        frame_end(&w, 0);
    }
    if (!probe->reply_to.oneway) conn_post(probe->probes->needs.loops, probe->reply_to.conn, &out);
    buf_free(&out);
    probe_free(probe);
}

static void on_answer(void *context, const struct frame *reply, const crk_error *err) {
    struct question *question = context;
    struct probe *probe = question->probe;
    if (err != NULL)
        question->failure = *err;
    else if (probe_hold(probe, size_of(reply), &question->failure) == CRK_OK)
        question->answer = frame_clone(reply);
    if (atomic_fetch_sub(&probe->unanswered, 1) == 1) conclude(probe);
}

static void ask(struct task *task) {
    struct question *question = CONTAINER_OF(task, struct question, task);
    const struct probe *probe = question->probe;
    conn_id id = question->client->link.conn;
    struct conn *conn = conn_find(conn_id_loop(probe->probes->needs.loops, id), id);
    if (conn == NULL) {
        on_answer(question, NULL, &(crk_error){CRK_ENET, "it has disconnected"});
        return;
    }
    struct frame_writer w;
    conn_call(conn, &w, probe->kind->code, probe->kind->timeout_ms, on_answer, question);
    probe->kind->ask(probe, &w);
    frame_end(&w, 0);
}

void probe_launch(struct probe *probe) {
    struct loops *loops = probe->probes->needs.loops;
    size_t count = probe->count; /* The probe may be gone as soon as the last is posted. */
    probe->unanswered = count;
    for (size_t i = 0; i < count; i++) {
        struct question *question = &probe->questions[i];
        *question = (struct question){.task.run = ask, .probe = probe, &probe->clients[i]};
        loop_post(conn_id_loop(loops, question->client->link.conn), &question->task);
    }
}
